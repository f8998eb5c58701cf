"""Writes `intent.csv`, for every command that has it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.intent.instruments import Workflow

_COLUMNS = (
    *("frame", "time_s", "intention", "confidence", "raw_intention", "grammatical"),
    *("next_intention", "next_confidence", "unexpected", "phase", "phase_confidence"),
)


@contextmanager
def intent_writer(folder: Path) -> Iterator[Callable[[int, float, Workflow], None]]:
    """Yield `write(frame, time_s, workflow)`."""
    with table_writer(folder / "intent.csv", _COLUMNS) as write_row:

        def write(frame: int, time_s: float, workflow: Workflow) -> None:
            step, phase = workflow
            now = step.label, round(step.confidence, 5), step.raw_label, int(step.grammatical)
            coming = step.next_label, round(step.next_confidence, 5), int(step.unexpected)
            stage = phase.label, round(phase.confidence, 5)
            write_row([frame, round(time_s, 6), *now, *coming, *stage])

        yield write
