"""Attention data sets: `images/<split>/<video>/*_<n>.jpg`, mirrored by YOLO files in `labels/`."""

import hashlib
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import Row, name_key, read_table, table_writer
from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.frames.images import numbered_files
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.yolo import as_fraction, read_boxes
from surgatt_ros.errors import InputError

_NO_LABELS = ("classes.txt", "train.txt", "labels.txt")  # Lists that annotation tools add.
_TOOL_COLUMNS = ("image", "tool", "x1", "y1", "x2", "y2")
_TIP_COLUMNS, _SHAFT_COLUMNS = ("tip_x", "tip_y"), ("shaft_x", "shaft_y", "shaft_width")
_UNKNOWN_TOOL = "unknown"


@dataclass(frozen=True)
class LabelledFrame:
    """An image and its attention box, which is None where nothing is being worked on."""

    image: Path
    video: str
    frame: int
    box: Box | None


@dataclass(frozen=True)
class TrainingSet:
    train: list[LabelledFrame]
    val: list[LabelledFrame]
    """Empty if there is no such split."""
    tools: dict[Path, list[Tool]]
    fps: float

    def tools_in(self, frame: LabelledFrame) -> list[Tool]:
        return self.tools.get(frame.image.resolve(), [])

    def mask_of(self, frame: LabelledFrame) -> Path:
        """Where its mask would be: a PNG in which n marks the image's nth line of `tools.csv`."""
        root = frame.image.parents[3]
        return root / "masks" / frame.image.relative_to(root / "images").with_suffix(".png")


def read_training_set(root: Path, fps: float) -> TrainingSet:
    train = read_split(root, "train")
    if not any(frame.box for frame in train):
        raise InputError(f"No training frame in {root} has an attention box.")
    val = read_split(root, "val") if (root / "images" / "val").is_dir() else []
    return TrainingSet(train, val, tools_of(root), fps)


def tools_of(root: Path) -> dict[Path, list[Tool]]:
    """A data set's `tools.csv`, which it need not have."""
    return read_tools(path) if (path := root / "tools.csv").exists() else {}


def write_box(path: Path, box: Box | None) -> None:
    write_text(path, "" if box is None else "0 " + " ".join(f"{v:.5f}" for v in box) + "\n")


def read_split(root: Path, split: str) -> list[LabelledFrame]:
    """Return a split's frames by video and time. Raises InputError if a patient leaks."""
    folder = root / "images" / split
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. The layout is images/<split>/<video>/.")
    _refuse_leaks(root)
    labels = root / "labels" / split
    files = (path for place in (labels, *labels.glob("*/")) for path in place.rglob("[!.]*.txt"))
    unused = {path for path in files if path.name not in _NO_LABELS}
    frames = []
    for video in _subfolders(folder):
        for number, image in numbered_files(video).items():
            names = _label_names(labels / video.name, image, number)
            frames.append(LabelledFrame(image, video.name, number, _label_in(names)))
            unused -= set(names)
    if unused:
        logging.getLogger(__name__).warning(
            "warning: %d label files match no image in %s, and are not used. The first is %s.",
            *(len(unused), folder, min(unused)),
        )
    if not frames:
        raise InputError(f"{folder} holds no frames. The layout is images/<split>/<video>/.")
    return frames


def read_tools(path: Path) -> dict[Path, list[Tool]]:
    """Every instrument in each image, by the image's resolved path."""
    tools = defaultdict(list)
    for row in read_table(path, _TOOL_COLUMNS).rows:
        tools[row.file("image")].append(_tool_in(row))
    return dict(tools)


def _tool_in(row: Row) -> Tool:
    edges = [e for c in _TOOL_COLUMNS[2:] if (e := as_fraction(row.number(c))) is not None]
    if len(edges) < 4 or edges[0] >= edges[2] or edges[1] >= edges[3]:
        raise row.error("the corners must be fractions of the image, with x1<x2 and y1<y2.")
    name = row.text("tool").casefold()
    tool = Tool("" if name == _UNKNOWN_TOOL else name, Box.from_corners(*edges))
    if any(map(row.has, _TIP_COLUMNS)):
        x, y = map(row.number, _TIP_COLUMNS)
        if max(abs(x - 0.5), abs(y - 0.5)) > 1:  # A tip may lie just outside the image.
            raise row.error("the tip must be in fractions of the image, not in pixels.")
        tool = tool._replace(tip=(x, y))
    if any(map(row.has, _SHAFT_COLUMNS)):
        x, y, width = map(row.number, _SHAFT_COLUMNS)
        if not (length := math.hypot(x, y)) or not 0 < width <= 1:
            raise row.error("a shaft needs a direction, and a width as a fraction of the image's.")
        tool = tool._replace(shaft=(x / length, y / length), shaft_width=width)
    return tool


def check_new_video(root: Path, split: str, video: str, patient: str | None) -> None:
    """Raise InputError if adding this video would put its patient in two splits."""
    patients = _read_patients(root)
    patient = patient or patients.get(video, video)
    for other in sorted(root.glob("images/*/*/")):
        same = other.name == video or patients.get(other.name, other.name) == patient
        if same and other.parent.name != split:
            raise InputError(f"{other} is the same patient, so use --split {other.parent.name}.")


def record_patient(root: Path, video: str, patient: str) -> None:
    """Set one video's line in `patients.csv`."""
    with _editing(root / "patients.csv", ("video", "patient")) as rows:
        own = next((row for row in rows if row.get("video") == video), None)
        if own is None:
            rows.append(own := {"video": video})
        own["patient"] = patient


def record_tools(root: Path, folder: str, tools: Mapping[str, Sequence[Tool]]) -> None:
    """Replace the lines of `tools.csv` for one folder's images. Paths are relative to `root`."""
    optional = _TIP_COLUMNS + _SHAFT_COLUMNS
    with _editing(root / "tools.csv", _TOOL_COLUMNS, optional) as rows:
        rows[:] = [row for row in rows if not row.get("image", "").startswith(f"{folder}/")]
        for image, its_tools in tools.items():
            for tool in its_tools:
                numbers = dict(zip(_TOOL_COLUMNS[2:], tool.box.corners, strict=True))
                numbers |= zip(_TIP_COLUMNS, tool.tip or (), strict=False)
                if tool.shaft_width:
                    numbers |= zip(_SHAFT_COLUMNS, (*tool.shaft, tool.shaft_width), strict=True)
                cells = {column: f"{value:.4f}" for column, value in numbers.items()}
                rows.append({"image": image, "tool": tool.name or _UNKNOWN_TOOL, **cells})


@contextmanager
def _editing(
    path: Path, needed: Sequence[str], added: Sequence[str] = ()
) -> Iterator[list[dict[str, str]]]:
    """A table's rows, which are then written back with any other columns that it has."""
    columns, rows = list(needed), []
    if path.exists():
        table = read_table(path, needed)
        columns, rows = table.columns, [row.cells for row in table.rows]
    columns += [name for name in added if name not in map(name_key, columns)]
    yield rows
    with table_writer(path, columns) as write:
        for row in rows:
            write(row.get(name_key(column), "") for column in columns)


def _read_patients(root: Path) -> dict[str, str]:
    path = root / "patients.csv"
    rows = read_table(path, ("video", "patient")).rows if path.exists() else []
    return {row.text("video"): row.text("patient") for row in rows}


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def _label_names(folder: Path, image: Path, number: int) -> list[Path]:
    """The image's own name, and CVAT's for a video's frame; also as its archive unpacks."""
    names = (f"{image.stem}.txt", f"frame_{number:06d}.txt")
    return [place / name for place in (folder, folder / "obj_train_data") for name in names]


def _label_in(names: Sequence[Path]) -> Box | None:
    found = {path: read_boxes(path) for path in names if path.exists()}
    if not found:
        raise InputError(
            f"{names[0]} is missing. A frame with no attention box needs an empty file."
        )
    (path, boxes), *others = found.items()
    for other, its_boxes in others:
        if its_boxes != boxes:
            raise InputError(f"{path} and {other} differ, and label one frame. Delete the older.")
    if len(boxes) > 1:
        raise InputError(f"{path} has {len(boxes)} boxes. Keep the one of the primary action.")
    return boxes[0] if boxes else None


def _refuse_leaks(root: Path) -> None:
    """A patient is a video folder's name, unless `patients.csv` groups several of them."""
    patients = _read_patients(root)
    seen: dict[str, Path] = {}
    for split in _subfolders(root / "images"):
        for video in _subfolders(split):
            # A renamed copy of a folder is the same patient too.
            content = hashlib.sha256()
            images = list(numbered_files(video).values())
            for image in images[:: max(1, len(images) // 3)]:
                content.update(image.read_bytes())
            patient = patients.get(video.name, video.name)
            for identity in (patient, content.hexdigest()) if images else ():
                first = seen.setdefault(identity, video)
                if first.parent != split:
                    raise InputError(
                        f"{first} and {video} are the same patient, in two splits. "
                        "Keep each patient in one split."
                    )
