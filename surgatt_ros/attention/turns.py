"""Whose turn it is: the instrument that works on tissue, else the one that makes the manoeuvre.

The network picks among hooks, clippers, scissors and their like by how they look. Motion decides
the rest, since one frame cannot tell a grasper that works from one that holds.
"""

import math
from collections.abc import Sequence

from surgatt_ros.attention.tracks import MOVING, Track

WAIT_S = 8.0
"""For which graspers get no turn once a hook or its like has left, as it does for an exchange."""
PAUSE_S = 4.0
"""For which a hook or its like may hold still, and outrank a grasper that moves."""
_WAIT_EARNED = 5.0  # For each second of work, so that a glimpse of a false hook stops nothing.
_SURELY_WORKING, _SURELY_THERE = 0.85, 0.7
_FASTER, _LASTING_S = 1.6, 0.18


def _is_at_work(track: Track) -> bool:
    """An instrument of doubtful type competes by its motion alone, as a grasper does."""
    return track.working > _SURELY_WORKING and track.still_s <= PAUSE_S


class Turns:
    def __init__(self) -> None:
        self._holder: Track | None = None
        self._rival: Track | None = None
        self._by_motion = False
        self._rival_s, self._wait_until_s, self._time_s = 0.0, -math.inf, math.inf

    def choose(self, tracks: Sequence[Track], lead: Track | None, time_s: float) -> Track | None:
        """In a video. `lead` is the network's choice, if it is sure of one."""
        holder = self._holder
        if holder not in tracks or (holder and holder.passive and not holder.has_moved):
            holder, self._by_motion = None, False
        if lead and not lead.passive:
            is_clear = lead.confidence > _SURELY_THERE
            outranks = holder and is_clear and _is_at_work(lead) > _is_at_work(holder)
            if outranks or not (holder and self._by_motion and holder.is_sure):
                holder, self._by_motion = lead, False

        is_there = holder is not None and (holder.is_sure or holder is lead)
        self._note(holder if is_there else None, time_s)
        waiting = _is_at_work(holder) if holder and is_there else self._is_waiting(time_s)
        held = holder.speed * (1 if is_there else holder.confidence) if holder else 0.0
        pace = max(MOVING, _FASTER * held)
        rivals = (
            track
            for track in tracks
            if track.is_sure and track.speed > pace
            if track is not holder and _is_at_work(track) >= waiting
        )
        rival = max(rivals, key=lambda track: track.speed, default=None)
        if rival is not self._rival:
            self._rival, self._rival_s = rival, time_s
        if rival and (holder is None or time_s - self._rival_s >= _LASTING_S):
            holder, self._by_motion, is_there = rival, True, True
        self._holder = holder
        return holder if is_there else None

    def choose_in_still(
        self, tracks: Sequence[Track], lead: Track | None, time_s: float
    ) -> Track | None:
        """Where motion cannot be told, it is the clearest instrument, unless a hook is awaited."""
        self._holder, self._by_motion = lead, False
        self._note(lead, time_s)
        if lead:
            return lead
        sure = [t for t in tracks if t.is_sure and not (t.passive and self._is_waiting(time_s))]
        return max(sure, key=lambda track: track.confidence * (1 + track.working), default=None)

    def _note(self, holder: Track | None, time_s: float) -> None:
        elapsed_s, self._time_s = max(0.0, time_s - self._time_s), time_s
        if holder:
            earned_s = max(self._wait_until_s, time_s) + _WAIT_EARNED * elapsed_s
            is_hook = holder.working > _SURELY_WORKING
            self._wait_until_s = min(earned_s, time_s + WAIT_S) if is_hook else -math.inf

    def _is_waiting(self, time_s: float) -> bool:
        return time_s < self._wait_until_s
