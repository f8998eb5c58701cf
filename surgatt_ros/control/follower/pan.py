"""When a pan starts, how fast it goes, and when it is over. All of it is in image widths."""

from typing import NamedTuple

from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.scene.geometry import (
    CameraPose,
    FieldOfView,
    Place,
    dot,
    ramp,
    stretch,
    unit,
)
from surgatt_ros.control.view import Urgency, View

_FEED_FORWARD = 0.4  # Of the point's velocity. More would follow each stroke of the work.
_AHEAD_S = 0.4  # The dwell starts this long before the point leaves the dead zone,
_ALMOST = 0.8  # but no sooner than at this share of the way.
_URGENT_S = 0.5  # A point that will be at the edge this soon gets no dwell.
_USUAL = 2.0  # A stroke may be this many times as fast as its root mean square.
_BARELY = 0.3  # The dwell passes this fast at the dead zone's rim, and at full pace
_WELL_OUT = 1.4  # from this many times as far out.
_TRIAL_S = 1.0  # For so long, a pan that only anticipates is given up if the point turns back.
_TURNED = 0.02  # In widths a second, outwards.
_OUTER = 0.55  # Where 1 is the picture's edge: no point is urgent further in.
_LAST_MOMENT = 0.8  # A reluctant pan starts here,
_NEAR_EDGE = 0.88  # and any pan here, whatever the dead zone.
_WORTH = 0.05  # Less is not worth a pan from inside the dead zone.
_NEAR = 0.08  # Within this of its place, a pan creeps on rather than turn back,
_ENOUGH = 0.025  # until it would come to rest this short of it.
_AVERAGE = 0.8  # Time constants of the pan, over which what is left of the way is averaged.
_COAST = 0.96  # Time constants, from the end of a pan until the rest.
_SLOW = 0.035  # In widths a second. A point that drifts on faster keeps its pan.


class Subject(NamedTuple):
    """A view's point in the picture. Its speeds are its own, without the scope's."""

    place: Place
    depth_m: float
    body: Place = 0j
    """From there to the middle of the working end, which perception needs to see too."""
    velocity: Place = 0j
    drift: Place = 0j
    stroke: float = 0.0
    """The usual speed of its strokes."""

    @classmethod
    def of(cls, view: View, camera: CameraPose) -> "Subject":
        """As this camera sees it."""
        point, track = view.point_m, view.instrument
        if track is None:
            return cls(*camera.project(point))
        velocity, drift = (camera.flow(point, v) for v in (track.velocity_m_s, track.drift_m_s))
        place, depth_m = camera.project(point)
        stroke = track.stroke_m_s / depth_m * camera.field.focal
        return cls(place, depth_m, track.body, velocity, drift, stroke)

    def after(self, time_s: float) -> Place:
        """Its place so much later. A stroke soon turns back, so only an unusual speed counts."""
        sudden = self.velocity - self.drift
        unusual = unit(sudden) * max(abs(sudden) - _USUAL * self.stroke, 0.0)
        return self.place + (self.drift + unusual) * time_s

    def edge(self, field: FieldOfView, place: Place) -> float:
        """How near it would be to being lost, with its tip there. 1 is the picture's edge."""
        return max(field.edge(place), field.edge(place + self.body))


class Pan:
    """One pan lasts for the whole of a move, however the point's speed wavers."""

    def __init__(self, settings: FollowerSettings) -> None:
        self._settings = settings
        self.is_on = False
        self._outside_s, self._trial_s, self._left = 0.0, 0.0, 0j

    @property
    def is_dwelling(self) -> bool:
        """Whether the point has strayed, and may yet come back."""
        return self._outside_s > 0

    def stop(self) -> None:
        """End the pan, and the dwell."""
        self.is_on, self._outside_s = False, 0.0

    def consider(self, view: View, subject: Subject, field: FieldOfView, frame_s: float) -> None:
        """Start if the point has strayed from its place, or if the view calls for a pan."""
        dead_zone = view.dead_zone or self._settings.dead_zone
        error, ahead = subject.place - view.place, subject.after(_AHEAD_S) - view.place
        now, soon = stretch(error, dead_zone), stretch(ahead, dead_zone)
        edge = subject.edge(field, subject.place)
        limit = max(_NEAR_EDGE, subject.edge(field, view.place) + 0.1)
        is_escaping = subject.edge(field, subject.after(_URGENT_S)) > limit
        is_escaping &= soon > now and edge > _OUTER
        is_needed = is_escaping or edge > limit or view.urgency >= Urgency.CALLED_FOR
        has_strayed = (soon > 1 and now > _ALMOST) or (is_needed and abs(error) > _WORTH)
        pace = 1.0 if is_needed or not view.instrument else max(ramp(soon, 1, _WELL_OUT), _BARELY)
        self._outside_s = self._outside_s + frame_s * pace if has_strayed else 0.0
        is_due = view.urgency is Urgency.PRESSING or self._outside_s > self._settings.dwell_s
        if view.urgency is Urgency.RELUCTANT and edge < _LAST_MOMENT:
            return
        if has_strayed and (is_escaping or is_due):
            self.is_on, self._outside_s, self._left = True, 0.0, error
            self._trial_s = 0.0 if is_due or not view.instrument else _TRIAL_S

    def velocity(
        self, view: View, subject: Subject, heading: Place, creep: float, frame_s: float
    ) -> Place:
        """How fast the view should move over the scene, in widths a second.

        `heading` is the way that it moves now, and `creep` the least speed that counts as motion.
        """
        error, heading = subject.place - view.place, unit(heading)
        self._left += (error - self._left) * min(frame_s * view.gain_hz / _AVERAGE, 1.0)
        self._left *= min(1.0, _NEAR / (abs(self._left) + 1e-9))
        if view.tolerance is None:
            coast = creep * _COAST / view.gain_hz + _ENOUGH
            has_arrived = bool(heading) and dot(self._left, heading) < coast and abs(error) < _NEAR
        else:
            has_arrived = max(abs(error), abs(self._left)) < view.tolerance
        self._trial_s -= frame_s
        has_turned = self._trial_s > 0 and dot(subject.velocity, unit(error)) < _TURNED
        has_turned &= stretch(error, view.dead_zone or self._settings.dead_zone) < 1
        if has_turned or (has_arrived and dot(subject.drift, heading) < _SLOW):
            self.stop()
            return 0j
        wanted = error * min(view.gain_hz, 0.5 / frame_s) + subject.velocity * _FEED_FORWARD
        if view.tolerance is None and abs(error) < _NEAR:
            wanted += heading * max(creep - dot(wanted, heading), 0.0)
        return wanted
