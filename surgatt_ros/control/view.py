"""What a policy asks of the follower."""

from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import Protocol

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import Place
from surgatt_ros.control.scene.scene import Scene, SceneInstrument

CALM_GAIN_HZ = 1.6
"""The rate at which a calm pan takes out the last of its error."""
PROMPT_GAIN_HZ = 3.0
"""That of a pan which the surgeon is waiting for."""
CALM_SPEED = 0.9
"""The share of the speed limits that leaves the solver no need to cut a smooth move."""


class Urgency(IntEnum):
    """When a pan should start."""

    RELUCTANT = 0
    """Only once the point is near the picture's edge, however fast it goes there."""
    USUAL = 1
    """When it has dwelt outside the dead zone, or is about to leave the picture."""
    CALLED_FOR = 2
    """After the dwell, even from inside the dead zone."""
    PRESSING = 3
    """At once."""


@dataclass(frozen=True)
class View:
    """Where to look. With a point alone, the scope centres it calmly."""

    point_m: Array
    """In the base frame."""
    distance_m: float | None = None
    """To see it from. The scope retracts for it, and inserts if auto_zoom is on. None: neither."""
    _: KW_ONLY
    least_distance_m: float = 0.0
    """From any nearer, something that matters is out of view. A pan retracts for it at once."""
    place: Place = 0j
    """Where in the picture the point belongs."""
    horizon_rad: float = 0.0
    """The roll of the picture, clockwise from level."""
    instrument: SceneInstrument | None = None
    """The one whose tip the point is. A pan then anticipates it, and keeps its jaws in view."""
    urgency: Urgency = Urgency.USUAL
    dead_zone: tuple[float, float] | None = None
    """How far the point may stray across and down, in image widths, if not the parameter's."""
    tolerance: float | None = None
    """How near its place a pan must bring the point, in widths. With None, it never turns back."""
    gain_hz: float = CALM_GAIN_HZ
    """The rate at which the last of the error decays. The whole move quickens with it."""
    speed: float = CALM_SPEED
    """The share of the speed limits to use."""


class Policy(Protocol):
    """Says where to look. The planner calls it for each frame that shows the field."""

    def view(self, scene: Scene) -> View | None:
        """None keeps the scope where it is."""
