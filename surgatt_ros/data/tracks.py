"""Writes `attention.csv` and `instruments.csv`, for every command that has them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.observation import Observation

TABLES = ("attention.csv", "instruments.csv")
_BOX = ("box_x", "box_y", "box_width", "box_height")
_ATTENTION = (
    *("frame", "time_s", "valid", "x", "y", *_BOX, "confidence", "reason"),
    *("content_x", "content_y", "content_radius_x", "content_radius_y", "stamp_ns"),
)
_INSTRUMENTS = (
    *("frame", "time_s", "id", *_BOX, "confidence", "tip_x", "tip_y"),
    *("shaft_x", "shaft_y", "shaft_width", "type"),
)


@contextmanager
def track_writer(folder: Path) -> Iterator[Callable[[int, float, int, Observation], None]]:
    """Yield `write(frame, time_s, stamp_ns, observation)`. A stamp of zero is left blank."""
    with (
        table_writer(folder / TABLES[0], _ATTENTION) as write_attention,
        table_writer(folder / TABLES[1], _INSTRUMENTS) as write_instrument,
    ):

        def write(frame: int, time_s: float, stamp_ns: int, seen: Observation) -> None:
            when = frame, round(time_s, 6)
            target = _rounded(*seen.centroid, *seen.box, seen.confidence)
            circle = _rounded(*seen.centre, *seen.radii)
            write_attention([*when, int(seen.valid), *target, seen.reason, *circle, stamp_ns or ""])
            for one in seen.instruments:
                shape = _rounded(*one.box, one.confidence, *one.tip, *one.shaft, one.shaft_width)
                write_instrument([*when, one.id, *shape, one.type])

        yield write


def _rounded(*values: float) -> list[float]:
    return [round(float(value), 5) for value in values]
