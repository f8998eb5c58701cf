"""What a calibration keeps of the joint states and the images, from a bag or from live topics."""

import bisect
import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from surgatt_ros.calibration.board import Board, Corners
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.watchdog import read_joints
from surgatt_ros.control.status import Cause
from surgatt_ros.data.bags.camera_types import header_of
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.errors import InputError

MAX_VIEWS = 60
"""More would only make the fit slow."""
MAX_DELAY_S = 0.5
"""The arm must have been still for this long before a view, so the camera's delay is harmless."""
_MAX_JOINT_STATES = 200_000  # Half an hour of them.
_JOINT_PERIOD_S = 0.009  # A faster driver is thinned to about 100 Hz.
_IMAGE_PERIOD_S = 0.19  # And the camera to 5 Hz, which the board's detector keeps up with.
_STILL = (0.0005, math.radians(0.25))  # In m and rad: a hand holds a scope as still as this.
_NEW_POSE = (0.01, math.radians(5))  # In m and rad: a nearer view adds little to the fit.
_MAX_STAMPS_APART_S = 2.0  # An image that is older than the joints by more has another clock.


class JointLog:
    """The arm's joints over a whole calibration."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.times_s: list[float] = []
        self._joints: list[Array] = []
        self._problem = Cause()

    def add(self, message: Any, time_s: float) -> None:
        """Take a JointState. One of another device, or a glitch, is skipped."""
        joints, problem = read_joints(self.robot, list(message.name), list(message.position))
        if problem:
            self._problem = problem
            return
        if len(self._joints) >= _MAX_JOINT_STATES:
            raise InputError("A calibration may last half an hour at most. Record a shorter one.")
        if not self.times_s or time_s >= self.times_s[-1] + _JOINT_PERIOD_S:
            self.times_s.append(time_s)
            self._joints.append(joints)

    def check(self) -> None:
        """Raise InputError if joint states have come, and none was this robot's."""
        if self._problem and not self._joints:
            raise InputError(f"{self._problem} Check the robot, and the topic of its joint states.")

    def tips(self) -> list[Tip]:
        """At each reading."""
        return [self.robot.tip(joints) for joints in self._joints]

    def joints_at(self, time_s: float) -> Array:
        """Linear between the readings."""
        index = min(max(bisect.bisect(self.times_s, time_s), 1), len(self.times_s) - 1)
        start_s, end_s = self.times_s[index - 1], self.times_s[index]
        share = min(max((time_s - start_s) / max(end_s - start_s, 1e-9), 0.0), 1.0)
        return self._joints[index - 1] * (1 - share) + self._joints[index] * share

    def resting_tip(self, time_s: float) -> Tip | None:
        """The tip, if it has been still for MAX_DELAY_S before this time."""
        times = np.linspace(time_s - MAX_DELAY_S, time_s, 25)
        parts = np.array([self.joints_at(at) for at in times]).reshape(5, 5, -1).mean(1)
        tip = self.robot.tip(parts.mean(0))
        return tip if all(_within(tip, self.robot.tip(part), _STILL) for part in parts) else None


class View(NamedTuple):
    """The board, as a scope at rest sees it."""

    corners: Corners
    tip: Tip


@dataclass
class _Layout:
    """What has been seen, if the board was printed in this way."""

    board: Board
    views: list[View] = field(default_factory=list)
    passing: list[tuple[Corners, float]] = field(default_factory=list)
    corner_count: int = 0


class Capture:
    """Keeps one view of the board for each pose at which the arm rests, and some in motion.

    Part of a board may fit both of its layouts, a square apart. So all the views are of one: that
    in which OpenCV has found the most corners.
    """

    def __init__(self, joints: JointLog, board: Board, framing: Framing) -> None:
        self.joints, self.board, self.framing = joints, board, framing
        self.views: list[View] = []
        self.passing: list[tuple[Corners, float]] = []
        """Views in motion, with their stamps. They give the camera's delay."""
        self.size = (0, 0)
        self._layouts = list(map(_Layout, board.layouts()))
        self._waiting: deque[tuple[Shot, float]] = deque(maxlen=10)
        self._decoder = FrameDecoder(framing.significant_bits)
        self._taken_s = -math.inf
        self._images = self._matched = self._rests = 0
        self._unreadable = ""

    def add(self, message: Any, time_s: float) -> None:
        """Take a joint state or an image."""
        if hasattr(message, "position"):
            self.joints.add(message, time_s)
            self._look()
            return
        self._images += 1
        try:
            shots = self._decoder.add(message, round(time_s * 1e9))
        except InputError as error:
            shots, self._unreadable = [], str(error)
        is_stamped = time_s == seconds(header_of(message).stamp)
        for shot in shots:  # A video stream may give an earlier message's frame.
            shot_s = (shot.stamp_ns if is_stamped else shot.received_ns) / 1e9
            if not 0 <= shot_s - self._taken_s < _IMAGE_PERIOD_S:
                self._taken_s = shot_s
                self._waiting.append((shot, shot_s))
                self._look()

    def why_few(self) -> str:
        """The likely cause of too few views."""
        if not self._images:
            return "No image came: check --image and image_transport."
        if not self._matched and not self._unreadable:
            return (
                "The images' and the joints' stamps disagree: set the planner's stamp_on_receipt."
            )
        if not self.views and self._unreadable:
            return self._unreadable
        if self._rests and not self.views:
            return "The board was never found: check its options, the focus and the glare."
        return "Let the arm rest for a second in each pose, with the board in view."

    def _look(self) -> None:
        times = self.joints.times_s
        while self._waiting and times and self._waiting[0][1] <= times[-1]:
            shot, time_s = self._waiting.popleft()
            if time_s - MAX_DELAY_S < times[0] or times[-1] - time_s > _MAX_STAMPS_APART_S:
                continue
            self._matched += 1
            tip = self.joints.resting_tip(time_s)
            is_known = tip and any(_within(tip, view.tip, _NEW_POSE) for view in self.views)
            if len(self.views if tip else self.passing) < MAX_VIEWS and not is_known:
                self._rests += tip is not None
                self._keep(shot, time_s, tip)

    def _keep(self, shot: Shot, time_s: float, resting: Tip | None) -> None:
        if (pixels := self._picture(shot)) is None:
            return
        found = [(each, corners) for each in self._layouts if (corners := each.board.find(pixels))]
        # A flip from top to bottom is one from left to right and a turn, so this finds both.
        if not found and any(each.board.find(np.fliplr(pixels)) for each in self._layouts):
            raise InputError(
                "The picture is mirrored, so the arm would steer the wrong way. Switch off the "
                "mirror or flip in the camera's unit or its driver, and calibrate again."
            )
        for layout, corners in found:
            layout.corner_count += len(corners.pixels)
            if resting is None:
                layout.passing.append((corners, time_s))
            else:
                layout.views.append(View(corners, resting))
        best = max(self._layouts, key=lambda layout: layout.corner_count)
        self.views, self.passing = best.views, best.passing

    def _picture(self, shot: Shot) -> Pixels | None:
        try:
            picture = cut_picture(shot.pixels(), self.framing)
        except InputError as error:
            self._unreadable = str(error)
            return None
        size = picture.window[2:]
        if size != self.size and (self.views or self.passing):
            raise InputError("The image's size changed during the calibration. Keep one size.")
        self.size = size
        return picture.pixels


def stamp_or(message: Any, received_s: float, on_receipt: bool) -> float:
    """A message's time: its stamp, unless that is zero or not to be trusted."""
    return received_s if on_receipt else seconds(header_of(message).stamp) or received_s


def _within(one: Tip, other: Tip, limits: tuple[float, float]) -> bool:
    turn = math.hypot(*pin.log3(one.rotation.T @ other.rotation))
    return math.dist(one.position, other.position) < limits[0] and turn < limits[1]
