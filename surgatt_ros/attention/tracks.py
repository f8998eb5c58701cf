"""Each instrument while it stays in the picture: its identity, its type, and whether it moves."""

import math
from collections.abc import Callable, Sequence
from itertools import count, product
from typing import Any

import numpy as np

from surgatt_ros.attention.detections import Detection
from surgatt_ros.attention.flow import Shift
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument

STAY = 0.7
"""The share of a threshold down to which a verdict stands, so that it does not flicker."""
MOVING = 0.015
"""In widths a second. A slower instrument only holds."""
_PLACE_S = 0.04  # Time constants: of the box, which is one frame;
_CONFIDENCE_S = 0.2  # of the confidence, which is a flash of glare;
_SPEED_S = 0.4  # of the speed, which is the turn of a stroke;
_LASTING_S = 4.0  # of the lasting speed, which is one manoeuvre;
_TYPE_S = 1.5  # and of the type, which a passing pose may disguise.
_KEPT_S = 1.0  # While it is hidden. Beyond that, the planner's scene remembers it.
_REACH = 0.1  # In widths: how far a box may hop on one instrument.
_REACH_A_SECOND = 0.25  # In widths: a quick stroke.
_TURN = 0.06  # What a right angle between two shafts counts for, in widths.
_SPAN_S = 0.19  # Shifts are summed for so long. In less time, slow work is lost in their noise.
_MIN_POINTS = 3  # Of a box, that were followed for that long.
_PARALLAX = 0.2  # An instrument is nearer than the background, so it seems to move by this more.
_FASTEST = 0.15  # In widths a second. What is faster is no more surely at work.
_SWIFT_PAN = 0.1  # In widths a second. Beyond it, blur and parallax drown an instrument's motion.


def widths_apart(a: Sequence[float], b: Sequence[float], aspect: float) -> float:
    """The distance between two places that are given in fractions of the picture."""
    return math.hypot(a[0] - b[0], (a[1] - b[1]) / aspect)


def smoothed(old: float, new: float, elapsed_s: float, constant_s: float) -> float:
    """One step of a first-order lag."""
    return new + (old - new) * math.exp(-elapsed_s / constant_s)


class Track:
    """One instrument. Its speeds are its own, in widths a second."""

    def __init__(self, identity: int, seen: Detection, confidence: float) -> None:
        self.id, self.seen, self.box, self.confidence = identity, seen, seen.box, confidence
        self.working = seen.working
        """The lasting chance that its type outranks a grasper."""
        self.speed = self.lasting_speed = self.still_s = self.unseen_s = 0.0
        self.is_sure = self.moving = self.has_moved = False
        self.is_clear = False
        """It is in this very frame, and so sure that it can make a target valid by itself."""
        self._votes = {seen.type: seen.score}
        self._own: Any = 0j
        self._camera, self._span_s = 0j, 0.0

    def see(self, seen: Detection, confidence: float, elapsed_s: float) -> None:
        """It is in this frame."""
        sides = zip(self.box, seen.box, strict=True)
        self.box = Box(*(smoothed(a, b, elapsed_s + self.unseen_s, _PLACE_S) for a, b in sides))
        self.confidence = smoothed(self.confidence, confidence, elapsed_s, _CONFIDENCE_S)
        votes = {kind: smoothed(vote, 0, elapsed_s, _TYPE_S) for kind, vote in self._votes.items()}
        votes[seen.type] = votes.get(seen.type, 0) + seen.score
        self.working += (seen.working - self.working) * seen.score / sum(votes.values())
        self._votes, self.seen, self.unseen_s = votes, seen, 0.0

    def miss(self, elapsed_s: float) -> None:
        """It is not in this frame."""
        self.confidence = smoothed(self.confidence, 0, elapsed_s, _CONFIDENCE_S)
        self.unseen_s += elapsed_s

    def move(self, shift: Shift, elapsed_s: float) -> None:
        """Add one frame's shift, and judge the speed once they span enough time."""
        self._own += shift.own
        self._camera += shift.camera
        self._span_s += elapsed_s
        if self._span_s < _SPAN_S:
            return
        speeds = np.sort(np.abs(self._own[np.isfinite(self._own)])) / self._span_s
        pan = abs(self._camera) / self._span_s
        evidence_s = self._span_s / (1 + (pan / _SWIFT_PAN) ** 4)
        self._own, self._camera, self._span_s = 0j, 0j, 0.0
        if len(speeds) < _MIN_POINTS:
            return
        # A box holds background too, so its faster points speak for the instrument.
        speed = min(max(float(speeds[len(speeds) * 2 // 3] - _PARALLAX * pan), 0), _FASTEST)
        self.speed = smoothed(self.speed, speed, evidence_s, _SPEED_S)
        self.lasting_speed = smoothed(self.lasting_speed, speed, evidence_s, _LASTING_S)
        self.moving = self.speed > MOVING * (STAY if self.moving else 1)
        self.has_moved |= self.moving
        self.still_s = 0.0 if self.moving else self.still_s + evidence_s

    @property
    def passive(self) -> bool:
        """Whether it is more likely a grasper or a bag than a hook or its like."""
        return self.working < 0.5

    def instrument(self) -> Instrument:
        """What is published of it."""
        place = self.seen.tip, self.seen.shaft, self.seen.shaft_width
        kind = max(self._votes, key=self._votes.__getitem__)
        return Instrument(
            self.id, self.box, self.confidence, *place, self.passive, self.moving, kind
        )


class Tracks:
    """Matches each frame's detections to the instruments so far. An id is never given twice."""

    def __init__(self, confidence_of: Callable[[float], float], threshold: float) -> None:
        self._confidence_of, self._threshold, self._ids = confidence_of, threshold, count(1)
        self.all: list[Track] = []

    def update(
        self, detections: Sequence[Detection], aspect: float, elapsed_s: float, is_still: bool
    ) -> None:
        """In a still, an instrument that appears is believed at once."""

        def cost(pair: tuple[Track, Detection]) -> float:
            track, seen = pair
            turn = math.dist(track.seen.shaft, seen.shaft) ** 2 / 2
            reach = _REACH + _REACH_A_SECOND * (elapsed_s + track.unseen_s)
            # A box's length is uncertain where the jaws merge into the shaft, and its tip is not.
            places = (track.box, seen.box), (track.seen.tip, seen.tip)
            gap = min(widths_apart(a, b, aspect) for a, b in places) + _TURN * turn
            # The sure ones pair first, or a faint double of an instrument would take its id.
            return gap + _REACH * (1 - track.confidence * seen.score) if gap < reach else math.inf

        tracks, new = list(self.all), list(detections)
        for track, seen in sorted(product(tracks, new), key=cost):
            if track in tracks and seen in new and cost((track, seen)) < math.inf:
                track.see(seen, self._confidence_of(seen.score), elapsed_s)
                tracks.remove(track)
                new.remove(seen)
        for track in tracks:
            track.miss(elapsed_s)
        self.all = [track for track in self.all if track.unseen_s <= _KEPT_S]
        belief = 1.0 if is_still else smoothed(0, 1, elapsed_s, _CONFIDENCE_S)
        self.all += [Track(next(self._ids), s, self._confidence_of(s.score) * belief) for s in new]
        for track in self.all:
            track.is_sure = track.confidence >= self._threshold * (STAY if track.is_sure else 1)
            # The network has not chosen it, so the doubt about it counts twice.
            track.is_clear = not track.unseen_s and track.confidence**2 >= self._threshold

    def at(self, box: Box) -> Track | None:
        """The instrument that `box` is on."""
        near = (track for track in self.all if box.is_on(track.box))
        return max(near, key=lambda track: track.box.iou(box) * track.confidence, default=None)
