"""Whose turn it is: the instrument that works on tissue, else the one that makes the manoeuvre.

The network picks among hooks, clippers, scissors and their like by how they look. Motion decides
the rest, since one frame cannot tell a grasper that works from one that holds.
"""

from collections.abc import Sequence
from typing import NamedTuple

from surgatt_ros.attention.tracks import MOVING, Track

PAUSE_S = 4.0
"""For which a hook or its like may hold still, and outrank a grasper that moves."""
_SURELY_WORKING = 0.85  # Below this chance of its type, it competes by motion, as a grasper does.
_SURELY_THERE = 0.7  # The confidence that it needs to take the turn.
_FASTER = 1.6  # The ratio of speeds at which the turn changes hands.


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
        outranks = holder and _is_clear(lead) and _is_at_work(lead) > _is_at_work(holder)
        if outranks or not (holder and turn.by_motion and holder.is_sure):
            turn, holder = Turn(lead), lead

    rivals = [track for track in tracks if track.speed > MOVING and _is_clear(track)]
    if holder:
        presence = 1 if holder.is_sure or holder is lead else holder.confidence
        rivals = [
            track
            for track in rivals
            if track is not holder and track.speed > _FASTER * holder.speed * presence
            if _is_at_work(track) >= _is_at_work(holder)
        ]
    return Turn(max(rivals, key=lambda track: track.speed), by_motion=True) if rivals else turn


def clearest(tracks: Sequence[Track]) -> Track | None:
    """Where motion cannot be told. A hook or its like counts double."""
    sure = (track for track in tracks if track.is_sure)
    return max(sure, key=lambda track: track.confidence * (1 + track.working), default=None)


def _is_clear(track: Track) -> bool:
    """Whether it is in this very frame, and has been for long enough."""
    return track.is_sure and not track.unseen_s and track.confidence > _SURELY_THERE


def _is_at_work(track: Track) -> bool:
    return track.working > _SURELY_WORKING and track.still_s <= PAUSE_S
