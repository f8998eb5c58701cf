"""Labels for the frames of a recording, matched by number, time or stamp."""

import bisect
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import Row, name_key, read_table
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.data.frames.video import SAME_TIME_S
from surgatt_ros.errors import InputError

_KEYS = ("stamp", "stamp_ns", "frame", "time_s")  # The first that a table fills is used.
_BOX = ("box_x", "box_y", "box_width", "box_height")


class FrameLabel(NamedTuple):
    """What a table says of one frame."""

    place: float
    """A frame's number, or seconds."""
    box: Box | None
    intention: str


@dataclass(frozen=True)
class FrameLabels:
    """One video's labels, whose places come from the column `key`."""

    key: str
    has_boxes: bool
    """If so, a label without a box says that nothing is being worked on."""
    labels: list[FrameLabel]
    """In order of place."""

    def near(self, frame: Frame, fps: float) -> list[tuple[FrameLabel, float]]:
        """The labels within half a frame of this one, each with its distance."""
        place, reach = frame.stamp_ns / 1e9, 0.5 / fps + SAME_TIME_S
        if self.key == "frame":
            place, reach = frame.number, 0.0
        elif self.key == "time_s":
            place = frame.time_s
        first = bisect.bisect_left(self.labels, place - reach, key=lambda label: label.place)
        last = bisect.bisect_right(self.labels, place + reach, key=lambda label: label.place)
        return [(label, abs(label.place - place)) for label in self.labels[first:last]]


def read_frame_labels(path: Path) -> dict[str, FrameLabels]:
    """By the `video` column, or under "" without one."""
    table = read_table(path, (), one_of=_KEYS)
    columns = {name_key(name) for name in table.columns}
    keys, has_boxes = [key for key in _KEYS if key in columns], bool(columns & set(_BOX))
    # Our own tables of a video have stamps that are all blank, or all 0.
    filled = (key for key in keys if any(row.has(key) and row.number(key) for row in table.rows))
    key = next(filled, keys[-1])
    if not (columns >= set(_BOX) if has_boxes else "intention" in columns):
        raise InputError(f"{path} needs the columns {', '.join(_BOX)}, or intention, or all five.")
    if not table.rows:
        raise InputError(f"{path} has no labels under its header.")
    videos: dict[str, dict[float, FrameLabel]] = {}
    for row in table.rows:
        place = row.number(key) / (1e9 if key == "stamp_ns" else 1)
        if key == "frame" and not place.is_integer():
            raise row.error(f"frame {row.text(key)} is not a whole number.")
        labels = videos.setdefault(row.text("video") if "video" in columns else "", {})
        if place in labels:
            rounded = " A spreadsheet may have rounded the stamps." * key.startswith("stamp")
            raise row.error(f"{key} {row.text(key)} appears twice.{rounded}")
        intention = name_key(row.text("intention")) if row.has("intention") else ""
        labels[place] = FrameLabel(place, _box(row), intention)
    return {
        video: FrameLabels(key, has_boxes, [labels[place] for place in sorted(labels)])
        for video, labels in videos.items()
    }


def _box(row: Row) -> Box | None:
    if not any(map(row.has, _BOX)):
        return None
    box = Box(*row.fractions(*_BOX))
    if not (box.width and box.height):
        raise row.error("the box has no area. Leave its cells blank if there is no instrument.")
    return box
