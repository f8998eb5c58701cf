"""Where the work should be in the picture, and how wide that must be for a second instrument."""

import math
from typing import NamedTuple

from surgatt_ros.control.scene.tracks import Track
from surgatt_ros.control.scene.view import Eye, Field, Place

ROOMY = 0.72
"""How far out the second working end is put, where 1 is the picture's edge."""
_MAX_SHIFT = 0.42  # Of the way to it. The work stays nearer the centre than it is.
_MAX_ASIDE = 0.45  # Where 1 is the edge. The work needs room to move in.
_MAX_WIDENING = 1.8
_JOIN_S, _JOIN_M_S, _STAY = 0.6, 0.012, 1.25
_UNSEEN_S, _TRAVEL_M_S = 0.3, 0.005


class Shot(NamedTuple):
    place: Place
    """For the working tip."""
    widening: float
    """The least distance that shows both, as a multiple of the present one."""


class Partner:
    """The second instrument: one that has kept near the first, and is not just passing."""

    def __init__(self, near_m: float) -> None:
        self._near_m = near_m
        self._since_s: dict[Track, float] = {}
        self._time_s = 0.0
        self.is_in_step = False
        """It travels along with the work."""
        self.track: Track | None = None

    def choose(self, work: Track, tracks: list[Track], eye: Eye, last_work: Track | None) -> None:
        place, depth_m = eye.project(work.point)
        width_m, time_s = depth_m / eye.field.focal, work.seen_s
        if (other := self.track) and other is not work:
            if other.seen_s == time_s:
                common = float(other.drift.dot(work.drift))
                self.is_in_step = common > max(_TRAVEL_M_S**2, other.drift.dot(other.drift) / 3)
            elif self.is_in_step:  # Out of sight, it is taken to keep up with the work.
                other.point = other.point + work.velocity * (time_s - self._time_s)
        self._time_s = time_s
        gaps = {
            track: abs(eye.project(track.point)[0] - place) * width_m
            for track in tracks
            if track is not work and not track.passage.is_leaving
        }
        if self.track is work:  # The attention has gone to the other hand.
            self.track = last_work
        if self.track is None or gaps.get(self.track, math.inf) > self._near_m * _STAY:
            self.track = None
        self._since_s = {
            track: self._since_s.get(track, time_s)
            for track, gap_m in gaps.items()
            if gap_m < self._near_m
            and time_s - track.seen_s < _UNSEEN_S
            and abs(eye.shift(track.point, track.drift - work.drift)) * width_m < _JOIN_M_S
        }
        settled = [track for track, since_s in self._since_s.items() if time_s - since_s > _JOIN_S]
        self.track = self.track or min(settled, key=gaps.__getitem__, default=None)


def compose(field: Field, home: Place, apart: Place, roomy: float = ROOMY) -> Shot:
    """Shift from `home` just enough for a second end that is so far `apart` from the first."""

    def fits(share: float) -> bool:
        return field.edge(home + apart * share) <= roomy

    # The greatest share of the way that fits. What is left of it, the shift must make up.
    low, high = 0.0, 1.0
    for _ in range(8):
        low, high = ((low + high) / 2, high) if fits((low + high) / 2) else (low, (low + high) / 2)
    share = 1.0 if fits(1.0) else low
    widening = min((1 - _MAX_SHIFT) / max(share, 1e-3), _MAX_WIDENING)
    if share == 1.0:
        widening = (1 - _MAX_SHIFT) * field.edge(apart) / roomy
    place = home - apart * min(1 - share, _MAX_SHIFT)
    most = max(_MAX_ASIDE, field.edge(home))
    return Shot(place * min(1.0, most / max(field.edge(place), 1e-9)), widening)
