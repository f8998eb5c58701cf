"""Where the bundled models, robots and configuration are, and where caches go."""

import os
from functools import cache
from pathlib import Path

from surgatt_ros.errors import InputError, SettingError


@cache
def share() -> Path:
    """The folder with `models/`, `config/` and `urdf/`: a checkout, or an install's share."""
    for parent in Path(__file__).parents:
        for folder in (parent, parent / "share" / "surgatt_ros"):
            if (folder / "package.xml").is_file() and (folder / "urdf").is_dir():
                return folder
    raise InputError("share/surgatt_ros is missing from this installation. Install it again.")


def bundled_model(name: str) -> Path:
    """The folder of a model that comes with the package. No `intent` classifier does."""
    return share() / "models" / name


def find_model(kind: str, name: str | Path | None) -> Path:
    """The folder that `name` is, or the bundled model if it is empty or `bundled`."""
    is_bundled = str(name) == "bundled" and not Path("bundled", "manifest.json").exists()
    return bundled_model(kind) if not name or is_bundled else Path(name)


def bundled_configs(kind: str) -> list[str]:
    """The names of the bundled files of a kind, such as `robot` or `scenario`."""
    return sorted(path.stem for path in (share() / "config" / f"{kind}s").glob("*.yaml"))


def find_config(kind: str, name: str) -> Path:
    """A bundled file by its name, or any other by its path."""
    if name in bundled_configs(kind):
        return share() / "config" / f"{kind}s" / f"{name}.yaml"
    if not Path(name).is_file():
        known = ", ".join(bundled_configs(kind))
        raise SettingError(f"{kind} is {name!r}: give {known} or a YAML file.")
    return Path(name)


def find_parameters(name: str, folder: Path = Path()) -> Path:
    """A parameter file by its path from `folder`, or a bundled one by name, such as `assistant`."""
    path, bundled = folder / Path(name).expanduser(), share() / "config" / f"{name}.yaml"
    return bundled if name == path.stem and not path.is_file() and bundled.is_file() else path


def cache_folder(name: str) -> Path:
    """A folder under the user's cache, made if need be."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "surgatt_ros" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
