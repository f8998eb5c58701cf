"""What the surgeon has shown with a jog: where the work belongs in the picture."""

from typing import NamedTuple

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import CameraPose, Place

_SETTLE_S = 0.3  # After a jog, until the arm rests.
_LATEST_S = 2.0  # A frame that is later than this no longer shows what the jog chose.
_MAX_EDGE = 0.85  # Where 1 is the picture's edge. Further out, the work would be lost.


class Correction(NamedTuple):
    """How the surgeon last left the view."""

    place: Place = 0j
    """Of the working tip."""
    distance_m: float | None = None
    """To the working tip, if a jog has changed the insertion."""
    horizon_rad: float = 0.0
    """The roll of the picture, clockwise from level."""


class EndedJog(NamedTuple):
    """A jog whose result is yet to be seen."""

    time_s: float
    has_rolled: bool
    has_zoomed: bool

    def is_shown(self, frame_s: float) -> bool:
        """Whether a frame of this time shows the scope at rest after it, or time has jumped."""
        return not -_LATEST_S < frame_s - self.time_s < _SETTLE_S

    def result(
        self, last: Correction, camera: CameraPose, up: Array, work_m: Array | None, frame_s: float
    ) -> Correction:
        """`work_m` is the working tip in that frame, if there is one."""
        if self.has_rolled:
            last = last._replace(horizon_rad=camera.roll_rad(up))
        if work_m is None or abs(frame_s - self.time_s) >= _LATEST_S:
            return last
        place, depth_m = camera.project(work_m)
        return last._replace(
            place=place * _MAX_EDGE / max(camera.field.edge(place), _MAX_EDGE),
            distance_m=depth_m if self.has_zoomed else last.distance_m,
        )
