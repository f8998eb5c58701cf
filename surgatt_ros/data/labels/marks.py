"""Marks: where a user says that each instrument is, in a few frames of a video."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from surgatt_ros.data.files.tables import Row, read_table
from surgatt_ros.data.instruments import UNKNOWN
from surgatt_ros.errors import InputError

_MAX_INSTRUMENTS = 254  # A mask has a grey level for each, and one for doubt.

Place = tuple[float, float]


class Mark(NamedTuple):
    """One instrument in one frame. Its places are fractions of the image."""

    frame: int
    instrument: str
    """Its type, and perhaps a number that tells it from another: `hook`, `grasper 2`."""
    tip: Place
    shaft: Place | None = None
    """A place further up the same instrument."""
    working: bool | None = None
    """Whether it starts or stops working here. None changes nothing."""


def tool_name(instrument: str) -> str:
    """Its type, which is empty if that is unknown."""
    name = re.sub(r"[\s_-]*\d+$", "", instrument)
    return "" if name == UNKNOWN else name


def read_marks(path: Path) -> list[Mark]:
    """In the order of their frames, and then of the file."""
    marks: dict[tuple[int, str], Mark] = {}
    for row in read_table(path, ("frame", "x", "y")).rows:
        frame = row.number("frame")
        if frame < 0 or frame % 1:
            raise row.error("frame must be a whole number, counted from 0.")
        mark = Mark(
            int(frame),
            row.text("instrument").casefold() if row.has("instrument") else UNKNOWN,
            _place(row, "x", "y"),
            _place(row, "shaft_x", "shaft_y") if row.has("shaft_x") or row.has("shaft_y") else None,
            row.flag("working") if row.has("working") else None,
        )
        if mark[:2] in marks:
            raise row.error(
                f"{mark.instrument!r} is marked twice in frame {mark.frame}. "
                "Give each instrument a name of its own, such as `grasper 1` and `grasper 2`."
            )
        if mark.working and any(one.working and one.frame == frame for one in marks.values()):
            raise row.error(f"two instruments work in frame {mark.frame}. Keep the primary one.")
        marks[mark.frame, mark.instrument] = mark
    if not 0 < len(names := {name for _, name in marks}) <= _MAX_INSTRUMENTS:
        raise InputError(f"{path} marks {len(names)} instruments. Mark 1 to {_MAX_INSTRUMENTS}.")
    return sorted(marks.values(), key=lambda mark: mark.frame)


def working_at(marks: Sequence[Mark], frame: int) -> str | None:
    """The first that is said to work also does before that. If none is, the first marked does."""
    candidates = [mark for mark in marks if mark.working] or [
        mark for mark in marks if mark.working is None
    ]
    working = candidates[0].instrument if candidates else None
    for mark in marks:
        if mark.frame <= frame and mark.working:
            working = mark.instrument
        elif mark.frame <= frame and mark.working is False and mark.instrument == working:
            working = None
    return working


def _place(row: Row, x_column: str, y_column: str) -> Place:
    x, y = row.fractions(x_column, y_column)
    return x, y
