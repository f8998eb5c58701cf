"""When a pan starts, how fast it goes, and when it is over."""

from typing import NamedTuple

from surgatt_ros.control.scene.view import Field, Place, stretch, unit

_GAIN_HZ, _FEED_FORWARD = 1.6, 0.4
_AHEAD_S, _URGENT_S = 0.4, 0.7
_OUTER, _NEAR_EDGE, _LAST_MOMENT = 0.55, 0.88, 0.8  # Where 1 is the picture's edge.
_WORTH, _NEAR, _ENOUGH, _EXACT = 0.05, 0.08, 0.025, 0.01  # Image widths.
_AVERAGE_S, _COAST_S = 0.5, 0.6  # Of what is left of the way, and from its end until the rest.
_SLOW = 0.035  # Image widths a second.
_CREEP_M_S = 0.0009


class Subject(NamedTuple):
    """A tip in the picture. Its speeds are its own, without the scope's."""

    place: Place
    body: Place
    """From there to the middle of the working end, which perception needs to see too."""
    velocity: Place
    drift: Place

    def after(self, time_s: float) -> Place:
        """A stroke of the work soon turns back, so it counts by half."""
        return self.place + (self.velocity + self.drift) / 2 * time_s

    def edge(self, field: Field, place: Place) -> float:
        """How near it would be to being lost, with its tip there. 1 is the picture's edge."""
        return max(field.edge(place), field.edge(place + self.body))


class Pan:
    """One pan lasts for the whole of a move, however the instrument's speed wavers."""

    def __init__(self, dead_zone: tuple[float, float], dwell_s: float) -> None:
        self._dead_zone, self._dwell_s = dead_zone, dwell_s
        self.is_on = False
        self.is_exact = False
        """The surgeon chose the goal, so a pan that overshoots it comes back."""
        self._outside_s, self._left = 0.0, 0j

    @property
    def is_dwelling(self) -> bool:
        return self._outside_s > 0

    def stop(self) -> None:
        self.is_on, self._outside_s = False, 0.0

    def is_inside(self, error: Place) -> bool:
        return stretch(error, self._dead_zone) < 1

    def consider(
        self,
        work: Subject,
        goal: Place,
        field: Field,
        *,
        is_called_for: bool,
        is_pressing: bool,
        is_doubtful: bool,
        elapsed_s: float,
    ) -> None:
        """Start if the work strays from its `goal`, or if something else calls for a pan.

        A call that `is_pressing` has no dwell. If it `is_doubtful` whether the instrument will
        stay, wait for the last moment.
        """
        error, edge = work.place - goal, max(_NEAR_EDGE, work.edge(field, goal) + 0.1)
        now, soon = (stretch(e, self._dead_zone) for e in (error, work.after(_AHEAD_S) - goal))
        is_urgent = work.edge(field, work.after(_URGENT_S)) > edge and soon > now
        is_urgent &= work.edge(field, work.place) > _OUTER
        has_strayed = (soon > 1 and now > 0.8) or work.edge(field, work.place) > edge
        is_off = (has_strayed or is_urgent or is_called_for) and abs(error) > _WORTH
        self._outside_s = self._outside_s + elapsed_s if is_off else 0.0
        if is_doubtful and not is_urgent and work.edge(field, work.place) < _LAST_MOMENT:
            return
        if is_off and (is_urgent or is_pressing or self._outside_s > self._dwell_s):
            self.is_on, self._outside_s, self._left = True, 0.0, error

    def velocity(
        self, work: Subject, goal: Place, going: complex, m_a_width: float, frame_s: float
    ) -> complex:
        """The wanted velocity of the scope's tip, which now has the velocity `going`."""
        error, heading = work.place - goal, unit(going)
        self._left += (error - self._left) * min(frame_s / _AVERAGE_S, 1.0)
        self._left *= min(1.0, _NEAR / (abs(self._left) + 1e-9))
        if self.is_exact:
            has_arrived = abs(self._left) < _EXACT and abs(error) < 2 * _EXACT
        else:
            coast = _CREEP_M_S / m_a_width * _COAST_S + _ENOUGH
            has_arrived = (self._left * heading.conjugate()).real < coast and abs(error) < _NEAR
            has_arrived &= bool(heading)
        if has_arrived and (work.drift * heading.conjugate()).real < _SLOW:
            self.stop()
            return 0j
        gain = min(_GAIN_HZ, 0.5 / frame_s)
        wanted = (error * gain + work.velocity * _FEED_FORWARD) * m_a_width
        # Rather creep on than stop and start, or hunt to and fro.
        if abs(error) < _NEAR and not self.is_exact:
            wanted += heading * max(_CREEP_M_S - (wanted * heading.conjugate()).real, 0.0)
        return wanted
