"""Each instrument over time: its identity, its type, and whether it moves."""

import math
from collections.abc import Callable, Sequence
from itertools import count, product

from surgatt_ros.attention.sightings import Sighting
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument

STAY = 0.7
"""The share of a threshold down to which a verdict stands, so that it does not flicker."""
MOVING = 0.015
"""In widths a second."""
_CONFIDENCE_S, _TYPE_S, _SPEED_S, _PLACE_S = 0.2, 1.5, 0.4, 0.04
_KEPT_S = 1.0  # While it is hidden.
_REACH, _REACH_A_SECOND = 0.1, 0.25  # In widths.
_TURN = 0.06  # What a right angle between two shafts counts for, in widths.


def widths_apart(a: Sequence[float], b: Sequence[float], aspect: float) -> float:
    return math.hypot(a[0] - b[0], (a[1] - b[1]) / aspect)


def _weight(elapsed_s: float, constant_s: float) -> float:
    return -math.expm1(-elapsed_s / constant_s)


class Track:
    def __init__(self, identity: int, seen: Sighting, confidence: float) -> None:
        self.id, self.seen, self.box, self.confidence = identity, seen, seen.box, confidence
        self.working = seen.working
        """The lasting chance that its type outranks a grasper."""
        self.speed = self.still_s = self.unseen_s = 0.0
        self.is_sure = self.moving = self.has_moved = False
        self._evidence = seen.score

    def see(self, seen: Sighting, confidence: float, elapsed_s: float) -> None:
        share = _weight(elapsed_s + self.unseen_s, _PLACE_S)
        self.box = Box(*(a + (b - a) * share for a, b in zip(self.box, seen.box, strict=True)))
        self.confidence += (confidence - self.confidence) * _weight(elapsed_s, _CONFIDENCE_S)
        self._evidence = self._evidence * math.exp(-elapsed_s / _TYPE_S) + seen.score
        self.working += (seen.working - self.working) * seen.score / self._evidence
        self.seen, self.unseen_s = seen, 0.0

    def miss(self, elapsed_s: float) -> None:
        self.confidence *= math.exp(-elapsed_s / _CONFIDENCE_S)
        self.unseen_s += elapsed_s

    def move(self, speed: float, span_s: float) -> None:
        self.speed += (speed - self.speed) * _weight(span_s, _SPEED_S)
        self.moving = self.speed > MOVING * (STAY if self.moving else 1)
        self.has_moved |= self.moving
        self.still_s = 0.0 if self.moving else self.still_s + span_s

    @property
    def passive(self) -> bool:
        return self.working < 0.5

    def instrument(self) -> Instrument:
        place = self.seen.tip, self.seen.shaft, self.seen.shaft_width
        return Instrument(self.id, self.box, self.confidence, *place, self.passive, self.moving)


class Tracks:
    """An id is never given twice."""

    def __init__(self, calibrated: Callable[[float], float], threshold: float) -> None:
        self._calibrated, self._threshold, self._ids = calibrated, threshold, count(1)
        self.all: list[Track] = []

    def update(
        self, sightings: Sequence[Sighting], aspect: float, elapsed_s: float, is_sparse: bool
    ) -> None:
        """Between sparse frames, an instrument that appears is believed at once."""

        def cost(pair: tuple[Track, Sighting]) -> float:
            track, seen = pair
            turn = math.dist(track.seen.shaft, seen.shaft) ** 2 / 2
            reach = _REACH + _REACH_A_SECOND * (elapsed_s + track.unseen_s)
            # A box's length is uncertain where the jaws merge into the shaft, and its tip is not.
            places = (track.box, seen.box), (track.seen.tip, seen.tip)
            gap = min(widths_apart(a, b, aspect) for a, b in places) + _TURN * turn
            # The sure ones pair first, or a faint double of an instrument would take its id.
            return gap + _REACH * (1 - track.confidence * seen.score) if gap < reach else math.inf

        tracks, new = list(self.all), list(sightings)
        for track, seen in sorted(product(tracks, new), key=cost):
            if track in tracks and seen in new and cost((track, seen)) < math.inf:
                track.see(seen, self._calibrated(seen.score), elapsed_s)
                tracks.remove(track)
                new.remove(seen)
        for track in tracks:
            track.miss(elapsed_s)
        self.all = [track for track in self.all if track.unseen_s <= _KEPT_S]
        belief = 1.0 if is_sparse else _weight(elapsed_s, _CONFIDENCE_S)
        self.all += [Track(next(self._ids), s, self._calibrated(s.score) * belief) for s in new]
        for track in self.all:
            track.is_sure = track.confidence >= self._threshold * (STAY if track.is_sure else 1)

    def at(self, box: Box) -> Track | None:
        """The instrument that `box` is on."""
        near = (track for track in self.all if box.is_on(track.box))
        return max(near, key=lambda track: track.box.iou(box) * track.confidence, default=None)
