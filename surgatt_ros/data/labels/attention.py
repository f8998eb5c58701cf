"""Attention data sets: numbered frames in `images/`, mirrored by YOLO files in `labels/`."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import Row, name_key, read_table, table_writer
from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.frames.names import original_stems
from surgatt_ros.data.instruments import UNKNOWN, Tool
from surgatt_ros.data.labels.data_yaml import SPLITS, split_name
from surgatt_ros.data.labels.layout import Layout, Video, label_folder, mask_folder, root_of
from surgatt_ros.data.labels.yolo import read_boxes
from surgatt_ros.errors import InputError, warn

DOUBTFUL = 255
"""In a mask: this may be an instrument that is not listed, so nothing is learnt from it."""
_NO_LABELS = ("classes.txt", "train.txt", "labels.txt")  # Lists that annotation tools add.
_TOOL_COLUMNS = ("image", "tool", "x1", "y1", "x2", "y2")
_TIP_COLUMNS, _SHAFT_COLUMNS = ("tip_x", "tip_y"), ("shaft_x", "shaft_y", "shaft_width")


@dataclass(frozen=True)
class LabelledFrame:
    """An image and its attention box, which is None where nothing is being worked on."""

    image: Path
    video: str
    frame: int
    box: Box | None


@dataclass(frozen=True)
class TrainingSet:
    """What a model learns from and is checked on. Its frame numbers count `fps` a second."""

    train: list[LabelledFrame]
    val: list[LabelledFrame]
    """Empty if there is no such split."""
    tools: dict[Path, list[Tool]]
    fps: float

    def tools_in(self, frame: LabelledFrame) -> list[Tool]:
        """The instruments that `tools.csv` lists for this frame."""
        return self.tools.get(frame.image.resolve(), [])

    def mask_of(self, frame: LabelledFrame) -> Path:
        """Where its mask would be: a PNG in which n marks the image's nth line of `tools.csv`."""
        return mask_folder(frame.image.parent) / f"{frame.image.stem}.png"


def read_training_set(root: Path, fps: float) -> TrainingSet:
    """A video that an export has dealt out to both `train` and `val` is trained on whole."""
    layout = Layout(root)
    trained, checked = (layout.splits.get(split, {}) for split in ("train", "val"))
    for name in sorted(trained.keys() & checked.keys()):
        if not (trained[name].has_folder or checked[name].has_folder):
            warn(
                f"{checked[name].folder} has frames of {name}, which is trained on. "
                "They would flatter the model, so they are trained on too."
            )
            trained[name].images += checked.pop(name).images
    _check_leaks(layout)
    train = _frames(layout, "train")
    if not any(frame.box for frame in train):
        raise InputError(f"No training frame in {root} has an attention box.")
    if not checked and (others := sorted(layout.splits.keys() - set(SPLITS))):
        warn(f"{root} has no val split, and {others[0]} is not used. To use it, name it val.")
    return TrainingSet(train, _frames(layout, "val") if checked else [], tools_of(root), fps)


def tools_of(root: Path) -> dict[Path, list[Tool]]:
    """A data set's `tools.csv`, which it need not have."""
    return read_tools(path) if (path := root_of(root) / "tools.csv").exists() else {}


def write_box(path: Path, box: Sequence[float] | None) -> None:
    """Write a YOLO label file of a box's centre and size, or an empty one without a box."""
    write_text(path, "" if box is None else "0 " + " ".join(f"{v:.5f}" for v in box) + "\n")


def read_split(root: Path, split: str, required: bool = True) -> list[LabelledFrame]:
    """Return a split's frames by video and time. Raises InputError if a patient leaks.

    `root` is the data set's folder, or its YAML file. A split that is not `required` may be absent.
    """
    layout, split = Layout(root), split_name(split)
    if not required and split not in layout.splits:
        return []
    _check_leaks(layout)
    return _frames(layout, split)


def _frames(layout: Layout, split: str) -> list[LabelledFrame]:
    if split not in layout.splits:
        advice = "The layout is images/<split>/<video>/, or <split>/images/."
        if layout.splits:
            advice = f"It has {', '.join(sorted(layout.splits)[:8])}."
        raise InputError(f"{layout.root} has no {split} split with frames in it. {advice}")
    files, frames = _LabelFiles(layout, split), []
    for name, video in sorted(layout.splits[split].items()):
        for number, image in video.numbered().items():
            box = _label_in(files.take(image, number), layout.key_point_values)
            frames.append(LabelledFrame(image, name, number, box))
    if files.unused:
        warn(
            f"{len(files.unused)} label files match no image of {split}, and are not used. "
            f"The first is {min(files.unused)}."
        )
    return frames


def read_tools(path: Path) -> dict[Path, list[Tool]]:
    """Every instrument in each image, by the image's resolved path."""
    tools = defaultdict(list)
    for row in read_table(path, _TOOL_COLUMNS).rows:
        tools[row.file("image")].append(_tool_in(row))
    return dict(tools)


def _tool_in(row: Row) -> Tool:
    box = Box.from_corners(*row.fractions("x1", "y1", "x2", "y2"))
    if box.width <= 0 or box.height <= 0:
        raise row.error("the corners must be fractions of the image, with x1<x2 and y1<y2.")
    name = row.text("tool").casefold()
    tool = Tool("" if name == UNKNOWN else name, box)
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
    for its_split, videos in Layout(root).splits.items():
        for name, other in videos.items():
            if its_split != split and (name == video or patients.get(name, name) == patient):
                raise InputError(f"{other} is the same patient, so use --split {its_split}.")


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
                rows.append({"image": image, "tool": tool.name or UNKNOWN, **cells})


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


class _LabelFiles:
    """A split's label files. One that is not named exactly as an image may still be an image's."""

    def __init__(self, layout: Layout, split: str) -> None:
        videos = layout.splits[split].values()
        images = [image for video in videos for image in video.images]
        self._stems = dict(zip(images, original_stems(images), strict=True))
        self._videos_in = Counter(video.folder for video in videos)
        places = {v.folder.parent if v.has_folder else v.folder for v in videos}
        folders = set(map(label_folder, places))
        # A video's folder may be a link, which `rglob` does not follow.
        folders |= {inner for folder in folders for inner in folder.glob("*/")}
        self.unused = {path for folder in folders for path in folder.rglob("[!.]*.txt")}
        self.unused -= {path for path in self.unused if path.name in _NO_LABELS}
        for its_videos in layout.splits.values():  # Splits that are lists share their folders.
            self.unused -= {_own_label(i) for video in its_videos.values() for i in video.images}
        self._by_stem = defaultdict(list)
        spare = sorted(self.unused)
        for path, stem in zip(spare, original_stems(spare), strict=True):
            is_unpacked = path.parent.name == "obj_train_data"  # From CVAT's archive.
            self._by_stem[path.parents[is_unpacked], stem].append(path)

    def take(self, image: Path, number: int) -> list[Path]:
        """The image's own name, that with another hash, and CVAT's for a video's frame."""
        own, stems = _own_label(image), {self._stems[image]}
        if self._videos_in[image.parent] == 1:
            stems.add(f"frame_{number:06d}")
        others = sorted(path for stem in stems for path in self._by_stem[own.parent, stem])
        self.unused.difference_update(others)
        return [own, *others]


def _own_label(image: Path) -> Path:
    return label_folder(image.parent) / f"{image.stem}.txt"


def _label_in(names: Sequence[Path], key_point_values: int) -> Box | None:
    found = {path: read_boxes(path, key_point_values) for path in names if path.exists()}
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


def _check_leaks(layout: Layout) -> None:
    """A patient is a video's name, unless `patients.csv` groups several of them.

    Where only the images' names suggest that two splits share a video, that gets a warning.
    """
    patients, suspects = _read_patients(layout.root), []
    seen: dict[str, tuple[str, Video]] = {}
    for split, videos in layout.splits.items():
        for name, video in videos.items():
            content = hashlib.sha256()  # A renamed copy of a folder is the same patient too.
            images = list(video.numbered().values())
            for image in images[:: max(1, len(images) // 3)]:
                content.update(image.read_bytes())
            for identity in (patients.get(name, name), content.hexdigest()):
                first_split, first = seen.setdefault(identity, (split, video))
                if first_split == split:
                    continue
                if identity != name or name in patients or first.has_folder or video.has_folder:
                    raise InputError(
                        f"{first} and {video} are the same patient, in two splits. "
                        "Keep each patient in one split."
                    )
                suspects.append(f"{first} and {video}")
    if suspects:
        warn(
            f"{suspects[0]} seem to be one video, in two splits. A model that learns from one "
            "scores too well on the other. Keep each patient in one split."
        )
