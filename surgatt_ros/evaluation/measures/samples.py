"""What a run is made of: a few kinds of sample in order of time, and the measures' base class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from surgatt_ros.data.observation import Observation
from surgatt_ros.evaluation.measures.streaming import Picture, Timeline, WorstMoments

Figures = dict[str, Any]
"""By their keys in `summary.json` and `results.json`. None if there is nothing to take one from."""
Sample = TypeVar("Sample")


class Target(NamedTuple):
    """What perception found in a frame, and a way to get that frame for a report."""

    seen: Observation
    picture: Picture = lambda: None


class Intention(NamedTuple):
    """The decoded step of the operation."""

    label: str


class Status(NamedTuple):
    """The planner's state and its reason, by their names."""

    state: str
    reason: str


class Command(NamedTuple):
    """The tip's velocity as the planner commands it, in the base frame."""

    linear_m_s: Sequence[float]
    angular_rad_s: Sequence[float]


class HolderStatus(NamedTuple):
    """The holder's state and reason, by their names, and how far the tip is from its setpoint."""

    state: str
    reason: str
    following_error_m: float


class Pedal(NamedTuple):
    """The enabling pedal."""

    is_down: bool


class RcmError(NamedTuple):
    """From the trocar to the shaft, as the planner reports it while it has the arm."""

    metres: float


class Latency(NamedTuple):
    """The time that one stage took on the way from an image to the arm."""

    stage: str
    ms: float


@dataclass
class Measure(Generic[Sample]):
    """Sums up one kind of sample in constant memory, and may add to the report's two charts."""

    reads: ClassVar[type]
    timeline: Timeline
    worst: WorstMoments

    def hold(self, sample: Sample, for_s: float) -> None:
        """The last sample stood for this long. This comes before the next one's `add`."""

    def add(self, time_s: float, sample: Sample) -> None:
        """A new sample has come."""

    def figures(self) -> Figures:
        """Of the run so far."""
        raise NotImplementedError
