"""Instruments come and go through their ports. The view neither sees them out nor meets them."""

import math

from surgatt_ros.control.scene.scene import Leaving, Scene, SceneInstrument

_ENTERING_S = 0.4  # It takes so long to tell whether a new instrument is still on its way in,
_ENTERING_M_S = 0.004  # at this speed or more.


class Comings:
    """Judges the working instrument, frame by frame."""

    def __init__(self) -> None:
        self.is_doubtful = False
        """It may be leaving, and no pan is committed to it."""
        self.is_new = False
        """It has come in place of one that left, and the view has yet to take it up."""
        self._last: SceneInstrument | None = None
        self._left_s = math.inf  # When the work was last seen on its way out.

    def is_passing(self, work: SceneInstrument, scene: Scene, is_in_place: bool) -> bool:
        """Whether it is on its way out or in. A pan that began in doubt is readily given up."""
        is_uncommitted = self.is_doubtful or not scene.is_panning
        self.is_doubtful = bool(work.leaving) and is_uncommitted
        last, self._last = self._last, work
        if last and last.id == work.id and last.since_s != work.since_s:  # Through the same port.
            self._left_s = last.seen_s
        self.is_new = (self.is_new or self._left_s <= work.since_s) and not is_in_place
        if work.leaving:
            self._left_s = work.seen_s
            return work.leaving is Leaving.SURELY or (
                work.leaving is Leaving.LIKELY and is_uncommitted
            )
        is_young = work.seen_s - work.since_s < _ENTERING_S
        is_entering = is_young or _inwards_m_s(work) > _ENTERING_M_S
        if work.since_s < self._left_s or is_in_place or not is_entering:
            self._left_s = math.inf
        return math.isfinite(self._left_s)


def _inwards_m_s(one: SceneInstrument) -> float:
    if one.port_m is None:
        return 0.0
    return float(one.velocity_m_s.dot(one.tip_m - one.port_m)) / math.dist(one.tip_m, one.port_m)
