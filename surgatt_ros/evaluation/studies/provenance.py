"""The versions and hashes that a paper needs, and on which a trial's figures depend."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import surgatt_ros
from surgatt_ros.control.policies.own import find_policy
from surgatt_ros.control.policies.settings import split_policy
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.record import digest
from surgatt_ros.data.files.resources import find_config, find_model
from surgatt_ros.evaluation.runs.rerun import Setup

_LIBRARIES = ("numpy", "scipy", "pin", "daqp", "mujoco", "opencv-python", "openvino", "torch")


def software() -> dict[str, str]:
    """The source's hash tells two checkouts of one version apart."""
    root = Path(surgatt_ros.__file__).parent
    source = (path for path in root.rglob("*.py") if path.parent.name != "msg")
    versions = {"surgatt_ros": surgatt_ros.__version__, "source_sha256": _digest_all(source)}
    versions["python"] = platform.python_version()
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def of_setup(setup: Setup, runs_models: bool) -> dict[str, Any]:
    """Its parameters, and the hashes of the files that they name."""
    parameters = setup.parameters
    found = {"robot": setup.robot, "robot_sha256": digest(find_config("robot", setup.robot))}
    if policy := parameters["planner"].get("policy"):
        found["policy_sha256"] = digest(split_policy(find_policy(str(policy)))[0])
    if runs_models:
        model = find_model("attention", parameters["perception"].get("model"))
        found["model_sha256"] = ModelFolder.open(model, "attention").digest()
        for name in ("model", "grammar"):
            if (given := parameters["intent"].get(name)) and Path(given).exists():
                found[f"intent_{name}_sha256"] = of_path(Path(given))
    return {**found, "parameters": {node: dict(values) for node, values in parameters.items()}}


def of_path(path: Path) -> str:
    """A file's SHA-256, or one of those of all the files in a folder."""
    if path.is_dir():
        return _digest_all(file for file in path.rglob("[!.]*") if file.is_file())
    return digest(path)


def _digest_all(files: Iterable[Path]) -> str:
    return hashlib.sha256("".join(map(digest, sorted(files))).encode()).hexdigest()
