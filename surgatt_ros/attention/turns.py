"""Whose turn it is: the instrument that works on tissue, else the one that makes the manoeuvre.

The network picks among hooks, clippers, scissors and their like by how they look. Motion decides
the rest, since one frame cannot tell a grasper that works from one that holds. How motion tells is
a conditional logit, which scripts/bundled/working_hand.py fits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from surgatt_ros.attention.tracks import MOVING, Track

PAUSE_S = 4.0
"""For which a hook or its like may hold still, and outrank a grasper that moves."""
_SURELY_WORKING = 0.85  # Below this chance of its type, it competes by motion, as a grasper does.
MOTION_WEIGHTS = (1.63, 0.75)
"""Of `motion`, in the log odds that an instrument is the one that works."""
_NOISE = 0.005  # In widths a second: the speed that a still instrument seems to have.
_LIKELIER = 2.0  # The odds at which the turn changes hands.


class Turn(NamedTuple):
    """Who has the attention, or had it until it was hidden a moment ago."""

    holder: Track | None = None
    by_motion: bool = False


def next_turn(turn: Turn, tracks: Sequence[Track], lead: Track | None) -> Turn:
    """In a video. `lead` is the network's choice, if it is sure of one."""
    holder = turn.holder
    if holder is None or holder not in tracks or (holder.passive and not holder.has_moved):
        turn, holder = Turn(), None
    if lead and not lead.passive:
        outranks = holder and lead.is_clear and _is_at_work(lead) > _is_at_work(holder)
        if outranks or not (holder and turn.by_motion and holder.is_sure):
            turn, holder = Turn(lead), lead

    rivals = [track for track in tracks if track.speed > MOVING and _may_contend(track, holder)]
    if holder:
        presence = 1 if holder.is_sure or holder is lead else holder.confidence
        rivals = [
            track
            for track in rivals
            if track is not holder and _odds(track) > _LIKELIER * _odds(holder) * presence
            if _is_at_work(track) >= _is_at_work(holder)
        ]
    return Turn(max(rivals, key=_odds), by_motion=True) if rivals else turn


def clearest(tracks: Sequence[Track]) -> Track | None:
    """Where motion cannot be told. A hook or its like counts double."""
    clear = (track for track in tracks if track.is_clear)
    return max(clear, key=lambda track: track.confidence * (1 + track.working), default=None)


def motion(track: Track) -> tuple[float, float]:
    """The logs of how fast it moves now, and of how much it has moved lately."""
    return math.log(_NOISE + track.speed), math.log(_NOISE + track.lasting_speed)


def _odds(track: Track) -> float:
    """That it works. Only the ratio of two instruments' odds has a meaning."""
    return math.exp(sum(w * x for w, x in zip(MOTION_WEIGHTS, motion(track), strict=True)))


def _may_contend(track: Track, holder: Track | None) -> bool:
    """Between graspers less will do, since the one that works is half hidden by what it holds."""
    if holder and holder.passive:
        return track.is_sure and not track.unseen_s
    return track.is_clear


def _is_at_work(track: Track) -> bool:
    return track.working > _SURELY_WORKING and track.still_s <= PAUSE_S
