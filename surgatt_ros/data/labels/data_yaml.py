"""An ultralytics data set's `data.yaml`: where its splits are, and its labels' key points.

ultralytics' own reader is not used: it runs the file's `download` script, and fetches a font.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from surgatt_ros.data.files.text import load_yaml, read_text
from surgatt_ros.errors import InputError

SPLITS = ("train", "val", "test")
_SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def split_name(name: str) -> str:
    """One of SPLITS if `name` is a way to write it, and otherwise `name`."""
    usual = _SYNONYMS.get(name.casefold(), name.casefold())
    return usual if usual in SPLITS else name


@dataclass(frozen=True)
class DataYaml:
    """What the file says. Without a file, it says nothing."""

    path: Path
    entries: dict[str, list[str]] = field(default_factory=dict)
    """For each split: folders of images, and text files that list images."""
    base: str = ""
    """Its `path`, from which the entries count."""
    key_point_values: int = 0
    """How many numbers follow the box in a pose label."""

    def locate(self, entry: str, folder: Path | None = None) -> Path | None:
        """What an entry, or a line of a list in `folder`, names here. None if nothing.

        CVAT writes `data/` before each image, and a data set that was moved still has the paths
        of its old place. So the entry's end is tried too, down to a folder and its parent.
        """
        root, written = self.path.parent, entry.replace("\\", "/")
        parts = [part for part in PureWindowsPath(entry).parts if part != ".."]
        starts = range(1, len(parts) - (not entry.endswith(".txt")))
        places = [
            (folder or root) / written,
            root / self.base / written,
            *(root.joinpath(*parts[start:]) for start in starts),
        ]
        return next((Path(os.path.normpath(p)) for p in places if p.exists()), None)


def read_data_yaml(data: Path) -> DataYaml:
    """`data` is the file, or a data set's folder, which need not have one."""
    path = data if data.is_file() else _find(data)
    if path is None:
        return DataYaml(data / "data.yaml")
    document = load_yaml(path) or {}
    if not isinstance(document, dict):
        raise InputError(f"{path} does not describe a data set. It needs lines like `train: PATH`.")
    entries: dict[str, list[str]] = {}
    for key, value in document.items():
        if value and (split := split_name(str(key))) in SPLITS:
            listed = value if isinstance(value, list) else [value]
            if not all(isinstance(entry, str) for entry in listed):
                raise InputError(f"{path}: {key} must be a path, or a list of paths.")
            entries.setdefault(split, []).extend(listed)
    # Roboflow writes `../train/images` for a folder beside the file.
    inside = {split: [e.removeprefix("../") for e in own] for split, own in entries.items()}
    if any((path.parent / entry).exists() for own in inside.values() for entry in own):
        entries = inside
    base = document.get("path")
    return DataYaml(
        path,
        entries,
        base.replace("\\", "/") if isinstance(base, str) else "",
        _key_point_values(path, document.get("kpt_shape")),
    )


def _find(root: Path) -> Path | None:
    """The one with a usual name, or else the one that lists classes."""
    paths = sorted(path for suffix in ("yaml", "yml") for path in root.glob(f"[!.]*.{suffix}"))
    found = [path for path in paths if path.stem in ("data", "dataset")] or [
        path for path in paths if re.search(r"^\W*(names|nc)\W*:", read_text(path), re.MULTILINE)
    ]
    if len(found) > 1:
        raise InputError(
            f"{found[0]} and {found[1].name} both describe the data set. "
            "Give one of them in place of the folder."
        )
    return found[0] if found else None


def _key_point_values(path: Path, shape: Any) -> int:
    match shape:
        case None:
            return 0
        case [int(points), int(values)] if points > 0 and values in (2, 3):
            return points * values
    raise InputError(f"{path}: kpt_shape must be the number of key points and 2 or 3, like [1, 3].")
