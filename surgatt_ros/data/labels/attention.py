"""Attention data sets: `images/<split>/<video>/*_<n>.jpg`, mirrored by YOLO files in `labels/`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import name_key, read_table, table_writer
from surgatt_ros.data.files.text import read_text
from surgatt_ros.data.frames.images import numbered_files
from surgatt_ros.errors import InputError

_MAX_LABEL_BYTES = 2**20
_TOOL_COLUMNS = ("image", "tool", "x1", "y1", "x2", "y2")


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
    tools: dict[Path, list[tuple[str, Box]]]
    fps: float


def read_training_set(root: Path, fps: float) -> TrainingSet:
    train = read_split(root, "train")
    if not any(frame.box for frame in train):
        raise InputError(f"No training frame in {root} has an attention box.")
    val = read_split(root, "val") if (root / "images" / "val").is_dir() else []
    tools = read_tools(root / "tools.csv") if (root / "tools.csv").exists() else {}
    return TrainingSet(train, val, tools, fps)


def read_boxes(path: Path) -> list[Box]:
    """Read a YOLO label file: `class x y width height` on each line. The class is ignored."""
    boxes = []
    for number, line in enumerate(read_text(path, _MAX_LABEL_BYTES).splitlines(), start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        place = f"{path}, line {number}"
        try:
            _, x, y, width, height = (float(word.replace(",", ".")) for word in words)
        except ValueError as error:
            raise InputError(
                f"{place}: expected the five numbers `class x y width height`, not {line[:60]!r}."
            ) from error
        box = Box(x, y, width, height)
        for name, value in box._asdict().items():
            if not 0 <= value <= 1:
                raise InputError(
                    f"{place}: {name} {value:g} is not in 0..1. "
                    "YOLO labels are fractions of the image."
                )
        if width == 0 or height == 0:
            raise InputError(f"{place}: the box has no area. Delete the line.")
        boxes.append(box)
    return boxes


def write_box(path: Path, box: Box | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("" if box is None else "0 " + " ".join(f"{v:.5f}" for v in box) + "\n")


def read_split(root: Path, split: str) -> list[LabelledFrame]:
    """Return a split's frames by video and time. Raises InputError if a patient leaks."""
    folder = root / "images" / split
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. The layout is images/<split>/<video>/.")
    _refuse_leaks(root)
    frames = [
        LabelledFrame(image, video.name, number, _label_of(root, image))
        for video in _subfolders(folder)
        for number, image in numbered_files(video).items()
    ]
    if not frames:
        raise InputError(f"{folder} holds no frames. The layout is images/<split>/<video>/.")
    return frames


def read_tools(path: Path) -> dict[Path, list[tuple[str, Box]]]:
    """Every instrument's name and box in each image, by the image's resolved path."""
    tools = defaultdict(list)
    for row in read_table(path, _TOOL_COLUMNS).rows:
        left, top, right, bottom = map(row.number, _TOOL_COLUMNS[2:])
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise row.error("the corners must be fractions of the image, with x1<x2 and y1<y2.")
        box = Box.from_corners(left, top, right, bottom)
        tools[row.file("image")].append((row.text("tool").casefold(), box))
    return dict(tools)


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


def record_tools(root: Path, folder: str, tools: Mapping[str, Mapping[str, Box]]) -> None:
    """Replace the lines of `tools.csv` for one folder's images. Paths are relative to `root`."""
    with _editing(root / "tools.csv", _TOOL_COLUMNS) as rows:
        rows[:] = [row for row in rows if not row.get("image", "").startswith(f"{folder}/")]
        for image, boxes in tools.items():
            for name, box in boxes.items():
                cells = (image, name, *(f"{edge:.4f}" for edge in box.corners))
                rows.append(dict(zip(_TOOL_COLUMNS, cells, strict=True)))


@contextmanager
def _editing(path: Path, needed: Sequence[str]) -> Iterator[list[dict[str, str]]]:
    """A table's rows, which are then written back with any other columns that it has."""
    columns, rows = list(needed), []
    if path.exists():
        table = read_table(path, needed)
        columns, rows = table.columns, [row.cells for row in table.rows]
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


def _label_of(root: Path, image: Path) -> Box | None:
    path = (root / "labels" / image.relative_to(root / "images")).with_suffix(".txt")
    if not path.exists():
        raise InputError(f"{path} is missing. A frame with no attention box needs an empty file.")
    boxes = read_boxes(path)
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
