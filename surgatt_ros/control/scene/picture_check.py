"""The picture must answer the arm. This compares the two, and says how far it may be trusted.

On a doubt the scope brakes, and braking is itself the test: a picture that was only late catches
up, and an instrument that kept pace with the scope moves on. A doubt that outlasts it is a fault.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.scene.response import Evidence, Response, jitter
from surgatt_ros.control.scene.scope_motion import ScopeMotion
from surgatt_ros.control.status import FINE, Cause, Reason
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

Steering = Literal["tracking", "recall", "hand"]
"""What moves the scope. A jog counts as a hand."""

_DELAYS_S = np.linspace(-0.5, 0.5, 21)  # Beyond camera_delay_s.
_MAX_GAIN = 3.0  # The most that is learned, so that a wrong fit cannot stop all motion.
_MEMORY_S = 2.5  # Of frames: a whole start of the scope, under the longest delay.
_FRAME_S = 0.025  # Of a quicker camera, not every frame is needed.
_VERDICT_S = 0.8  # The scope has braked by then, and the latest picture has shown it.
_BRAKED_S = 0.4  # The last of that time, in which the scope rests.
_NOISE = 0.005  # In image widths. Less is the sway of tissue, or the jitter of a box.
_SAME_PLACE = 0.04  # In image widths.
_TRAVEL = 0.15  # In image widths. No smear's box goes so far across the picture.
_SMEARS_GAIN = 0.45  # The box on a smear may slide a little with the tissue, or against it.
_SMEAR_MEMORY_S = 5.0  # Wiping the lens takes longer.
_REACTION_S = 0.3  # From a motion until it has been seen, and the scope has stopped.
_TRIAL_RAD = 0.015
"""A turn that shows whether the picture goes the right way."""
_MIN_TRIAL_RAD_S = 0.07  # Any slower, and tissue sways as much as the picture moves.
_ROOM_TO_RETRY = 0.14  # In tangents: twice what a slow trial moves the picture.
_RETRY_MEMORY_S = 10.0  # A second verdict within this time is a fault.
_MAX_UNANSWERED_RAD = math.radians(15)
"""The furthest that the scope turns while its target keeps one place in the picture."""
_SPENT_RAD = 0.002  # So near to that, the scope stops.


class _Point:
    """The recent places of one point of the picture, in tangents, and any doubt about them."""

    def __init__(self, is_instrument: bool) -> None:
        self._is_instrument = is_instrument
        self._frames: deque[tuple[float, complex]] = deque()
        self.doubt = self.fault = FINE
        self._doubted_s = 0.0

    def __bool__(self) -> bool:
        return bool(self._frames)

    def clear(self) -> None:
        self._frames.clear()
        self.doubt = self.fault = FINE

    def acquit(self, since_s: float) -> None:
        """Drop the doubt, and the frames before this time, which raised it."""
        self._frames = deque(frame for frame in self._frames if frame[0] >= since_s)
        self.doubt = self.fault = FINE

    def add(self, time_s: float, place: complex) -> bool:
        """Returns whether it was time for another frame."""
        frames = self._frames
        if frames and 0 <= time_s - frames[-1][0] < _FRAME_S:
            return False
        while frames and not 0 <= time_s - frames[0][0] <= _MEMORY_S:
            frames.popleft()
        frames.append((time_s, place))
        return True

    def time_near(self, place: complex, distance: float) -> float:
        """For how long its latest frames have been this near to a place."""
        near = [*takewhile(lambda frame: abs(frame[1] - place) < distance, reversed(self._frames))]
        return near[0][0] - near[-1][0] if near else 0.0

    def jitter(self) -> float:
        return jitter(np.array([place for _, place in self._frames]))

    def evidence(
        self, motion: ScopeMotion, delays_s: Array, expected: int, gain: float, focal: float
    ) -> Evidence | None:
        """How it has answered the scope, against this gain. None if the scope has rested."""
        if motion.moved_s < self._frames[0][0]:
            return None
        times, places = np.array(self._frames).T
        # The background's places are the way that it has gone past the picture's centre.
        paths = motion.path(times.real - delays_s[:, None], places * self._is_instrument) * gain
        return Evidence(times.real, places, paths, expected, _NOISE / focal, self._is_instrument)

    def judge(self, doubt: Cause, time_s: float) -> None:
        """Take what the frame of this time leaves in doubt."""
        if not self.doubt:
            self._doubted_s = time_s
        self.doubt, self.fault = doubt, doubt if time_s - self._doubted_s > _VERDICT_S else FINE


class _Travels:
    """Which of the instruments in view have crossed a part of the picture, as no smear does."""

    def __init__(self) -> None:
        self.ids: set[int] = set()
        self._first: dict[int, complex] = {}

    def update(self, instruments: Sequence[Instrument], camera: Camera) -> None:
        places = {one.id: complex(*camera.ray(*one.box[:2])) for one in instruments}
        self._first = {key: self._first.get(key, place) for key, place in places.items()}
        self.ids = {
            key
            for key, place in places.items()
            if key in self.ids or abs(place - self._first[key]) > _TRAVEL / camera.focal[0]
        }


class PictureCheck:
    """Give it the scope's pose as it changes, and each frame, stamped with its exposure."""

    def __init__(self, optical: Array, depth_m: float) -> None:
        """`optical` has the camera's axes in the tip's frame. The scene is about `depth_m` away."""
        self._depth_m, self._motion = depth_m, ScopeMotion(optical, depth_m)
        self._background, self._target = _Point(is_instrument=False), _Point(is_instrument=True)
        self._run, self._by_hand_s = 0, -math.inf
        self._delay = len(_DELAYS_S) // 2
        self.gain = 1.0
        """How many times further than expected the picture moves, under a zoom or near tissue."""
        self._suspect, self._smear, self._smeared_s = 0j, 0j, -math.inf
        self._kept: complex | None = None
        """The place that the target has kept,"""
        self._kept_from: list[float] | None = None
        """and the shaft's direction when it came there."""
        self._is_tried = False
        """Whether the picture has seen the scope move by itself in this press,"""
        self._tried_from: list[float] | None = None
        """and the shaft's direction before that."""
        self._room, self._retried_s = 0.0, -math.inf
        self._travels = _Travels()

    @property
    def delay_s(self) -> float:
        """How much later the picture has proved to be than its stamps and camera_delay_s say."""
        return round(float(_DELAYS_S[self._delay]), 2)

    @property
    def is_doubted(self) -> bool:
        """Whether the scope must wait for the picture before it steers itself any further."""
        return bool(self._background.doubt or self._target.doubt) or self._left_rad < _SPENT_RAD

    @property
    def fault(self) -> Cause:
        """A doubt that has lasted. A frozen picture has a frozen target too, so it comes first."""
        return self._background.fault if self._background.doubt else self._target.fault

    def forget_time(self) -> None:
        """The clock has jumped."""
        self._motion.clear()
        self._background.clear()
        self._excuse_target()
        self._smeared_s = self._retried_s = self._by_hand_s = -math.inf

    def restart(self) -> None:
        """The pedal is pressed anew. The camera head may have been turned since the last press."""
        self._is_tried, self._tried_from = False, None
        if self._background.doubt or self._target.doubt:
            self._background.clear()
            self._excuse_target()

    def on_scope(self, tip: Tip, time_s: float, steering: Steering) -> None:
        """Take the scope's pose, some 40 times a second.

        A person may move the scope inside the trocar, whose wall turns with it. So only what the
        scope does by itself is judged, and by the target only if that is what it follows.
        """
        self._motion.add(tip, time_s)
        is_by_hand = steering == "hand" and self._motion.moved_s == time_s
        if is_by_hand:
            self._background.clear()
            self._by_hand_s = time_s
        if is_by_hand or steering == "recall":
            self._excuse_target()
            self._tried_from = None
        self._tried_from = self._tried_from or self._motion.shaft()

    def on_background(self, target: Observation, camera: Camera) -> None:
        """Take the background of a frame, whether its target is valid or not."""
        seen, point = target.background, self._background
        if target.stamp_s - max(self.delay_s, 0) < self._by_hand_s + _REACTION_S:
            return  # The frame still shows a jog, or the braking that ends it.
        if seen is None or seen.run != self._run:
            point.clear()
        if seen is None:
            return
        self._run, (across, down) = seen.run, camera.focal
        if point.add(target.stamp_s, complex(seen.x / across, seen.y / down)):
            point.judge(self._doubt_about_background(across), target.stamp_s)

    def on_target(self, target: Observation, camera: Camera) -> Cause:
        """Take a valid target. Returns why it must not steer, if it is where a smear was found."""
        place, focal = complex(*camera.ray(*target.box[:2])), camera.focal[0]
        time_s, same, point = target.stamp_s, _SAME_PLACE / focal, self._target
        if time_s - self._smeared_s < _SMEAR_MEMORY_S and abs(place - self._smear) < 2 * same:
            self._smeared_s = time_s
            return Cause(Reason.TARGET_ON_LENS)
        self._travels.update(target.instruments, camera)
        shown_s = time_s - max(self.delay_s, 0)
        if self._kept is None or abs(place - self._kept) > same:
            came_s = shown_s - point.time_near(place, same / 2)
            self._kept, self._kept_from = place, self._motion.shaft(came_s) or self._motion.shaft()
        if not self._is_tried:
            needed_rad = _TRIAL_RAD + (0 if self._background else 2 * point.jitter())
            self._is_tried = self._motion.turned_rad(self._tried_from, shown_s) > needed_rad
        self._room = target.room / focal
        if not all(0 < part < 1 for part in target.box[:2]):
            # It lies somewhere beyond the edge, so its place says nothing and it cannot be lost.
            self._room = math.inf
            point.judge(point.doubt, time_s)
        elif point.add(time_s, place):
            point.judge(self._doubt_about_target(place, focal), time_s)
        if time_s - self._retried_s > _RETRY_MEMORY_S:
            self._try_again(time_s, target.attended_id)
        if self.fault.reason is Reason.TARGET_ON_LENS:
            self._smear, self._smeared_s = place, time_s
        return FINE

    def max_pivot_speed(self, insertion_m: float) -> float:
        """In rad/s. The scope goes no further than the picture has vouched for."""
        left_rad = self._left_rad
        if not self._is_tried:
            # Should the picture go the wrong way, the target must still be in it afterwards.
            room_rad = self._room * self._depth_m / (self._depth_m + insertion_m) - _TRIAL_RAD
            left_rad = min(left_rad, max(room_rad, _MIN_TRIAL_RAD_S * _REACTION_S))
        return left_rad / _REACTION_S

    @property
    def _left_rad(self) -> float:
        return _MAX_UNANSWERED_RAD - self._motion.turned_rad(self._kept_from)

    def _doubt_about_background(self, focal: float) -> Cause:
        evidence = self._background.evidence(self._motion, _DELAYS_S, self._delay, self.gain, focal)
        if not (found := evidence and evidence.surprise()):
            return FINE
        return Cause(Reason.FROZEN_IMAGE) if found.is_still else self._learn(found)

    def _doubt_about_target(self, place: complex, focal: float) -> Cause:
        """The background does not move by itself. So if there is one, it speaks for the camera."""
        delays = (_DELAYS_S[[self._delay]], 0) if self._background else (_DELAYS_S, self._delay)
        evidence = self._target.evidence(self._motion, *delays, self.gain, focal)
        found = evidence and not self._background and evidence.surprise()
        if found and abs(found.gain) > _SMEARS_GAIN:
            return self._learn(found)
        # Only a target that moves on, now that the scope has braked, is cleared.
        is_suspect = self._target.doubt.reason is Reason.TARGET_ON_LENS
        if is_suspect and abs(place - self._suspect) < _SAME_PLACE / focal:
            return self._target.doubt
        self._suspect = place
        return Cause(Reason.TARGET_ON_LENS) if evidence and evidence.keeps_its_place() else FINE

    def _learn(self, found: Response) -> Cause:
        """Take up the delay and the gain of a point that moves, and return any doubt."""
        self._delay = self._delay if found.delay is None else found.delay
        if found.is_mirrored:
            return Cause(Reason.PICTURE_TURNED, "It is mirrored.")
        if found.is_turned:
            how = f"It is turned by {math.degrees(found.turn_rad):.0f}° clockwise, or mirrored."
            return Cause(Reason.PICTURE_TURNED, how)
        self.gain = min(max(self.gain * abs(found.gain), 1.0), _MAX_GAIN)
        return FINE

    def _try_again(self, time_s: float, attended_id: int) -> None:
        """Chance may give a verdict, but not twice.

        Tissue that is pulled just as the scope turns looks like a turned head. A hand that keeps
        pace with the scope, and pauses as it brakes, looks like a smear.
        """
        if self.fault.reason is Reason.PICTURE_TURNED and self._room > _ROOM_TO_RETRY:
            self.restart()
            self._retried_s = time_s
        elif self.fault.reason is Reason.TARGET_ON_LENS and attended_id in self._travels.ids:
            self._target.acquit(time_s - _BRAKED_S)
            self._retried_s = time_s

    def _excuse_target(self) -> None:
        self._target.clear()
        self._kept = self._kept_from = None
