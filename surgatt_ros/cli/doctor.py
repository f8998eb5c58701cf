"""Say what is installed, which device and backend will run, and what is missing."""

import importlib
import platform
import re
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from surgatt_ros.errors import SurgattError

_INSTALL = "Run `make install` in the checkout."
_ROS = "Source ROS 2 Jazzy and the workspace, or on x86-64 Linux run `make install`."


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(_: Namespace) -> None:
    checks: list[tuple[str, Callable[[], str], str, bool]] = [
        ("computer", describe_computer, "", True),
        ("libraries", _libraries, _INSTALL, True),
        ("device", _device, _INSTALL, True),
        ("attention", _attention, _INSTALL, True),
        ("intent", _intent, _INSTALL, True),
        ("robots", _robots, _INSTALL, True),
        ("ROS 2", _ros, f"Replay and the nodes need it. {_ROS}", platform.machine() == "x86_64"),
        ("ros2 launch", lambda: _program("ros2"), "The launch files need a full ROS 2.", False),
        (
            "Graphviz",
            lambda: _program("dot"),
            "For `grammar draw`: sudo apt install graphviz",
            False,
        ),
    ]
    failed = []
    for name, check, remedy, required in checks:
        try:
            verdict, finding = "ok", check()
        except (
            Exception
        ) as error:  # A broken library can raise anything, and the rest must still run.
            verdict, finding = (
                "MISSING" if required else "absent",
                f"{str(error).rstrip('.')}. {remedy}",
            )
            failed += [name] * required
        print(f"{verdict:8}{name:13}{finding}", flush=True)
    if failed:
        raise SurgattError(f"Not ready: {', '.join(failed)}.")


def describe_computer() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    processor = f"{names[0]}, {len(names)} cores" if names else platform.machine()
    return f"{processor}; Python {platform.python_version()} at {sys.prefix}"


def _libraries() -> str:
    names = ("torch", "ultralytics", "openvino", "numpy", "av", "rosbags", "pin")
    return ", ".join(f"{name} {metadata.version(name)}" for name in names)


def _device() -> str:
    from surgatt_ros.networks.engines import EngineSettings, choose_backend

    backend, device = choose_backend(EngineSettings())
    unused = device == "cpu" and shutil.which("nvidia-smi")
    hint = ". NVIDIA's driver is installed, but PyTorch cannot use a GPU" if unused else ""
    return f"{backend} on {device}{hint}"


def _attention() -> str:
    from surgatt_ros.attention.tracker import Tracker

    observer = Tracker().observer
    return f"{observer.folder.path} runs on {observer.engine.name}, in {observer.engine.precision}"


def _intent() -> str:
    from surgatt_ros.intent.classifier import Classifier
    from surgatt_ros.intent.grammar_file import bundled_grammar, read_grammar
    from surgatt_ros.networks.engines import EngineSettings

    classifier, rules = Classifier(EngineSettings()), len(read_grammar(bundled_grammar()).rules)
    return f"{len(classifier.labels)} intentions on {classifier.engine.name}; {rules} rules"


def _robots() -> str:
    from surgatt_ros.control.robot import Robot, bundled_robots

    return ", ".join(f"{name} ({len(Robot(name).joint_names)} joints)" for name in bundled_robots())


def _ros() -> str:
    importlib.import_module("surgatt_ros.nodes.base")
    importlib.import_module("surgatt_ros.msg").FovTarget.__class__.__import_type_support__()
    return f"rclpy at {Path(sys.modules['rclpy'].__path__[0]).parent}, with our messages"


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise SurgattError(f"No `{name}` on the PATH")
    return path
