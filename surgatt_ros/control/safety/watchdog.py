"""What the planner and the holder both check about their inputs and their clock."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.settings import ArmSettings
from surgatt_ros.control.status import FINE, Cause, Now, Reason

_MAX_JOINT = 1e3  # In rad or m, as the range of a continuous joint is.
_MAX_JUMP_S = 0.1  # The two clocks may part by this in a cycle, as when one is being steered.


@dataclass
class Watchdog:
    """When an input was last heard, and what was wrong with it."""

    timeout_s: float
    silence: Reason
    heard_s: float = -math.inf
    problem: Cause = FINE

    def feed(self, now: Now, problem: Cause = FINE) -> None:
        """The input has been heard."""
        self.heard_s, self.problem = now.steady_s, problem

    def check(self, now: Now) -> Cause:
        """Its silence, or else the problem of its last message."""
        silent = now.steady_s - self.heard_s > self.timeout_s + 1e-9
        return Cause(self.silence) if silent else self.problem


class Pedal(Watchdog):
    """A press is a change from false to true, with no silence between the two."""

    def __init__(self, timeout_s: float) -> None:
        super().__init__(timeout_s, Reason.PEDAL_SILENT)
        self.is_up = False
        self.has_press = False
        """From a press until the release, or until its listener has used it up."""

    def hear(self, pressed: bool, now: Now) -> bool:
        """Returns whether this is a new press."""
        is_press = pressed and self.is_up and not self.check(now)
        self.is_up, self.has_press = not pressed, is_press or (self.has_press and pressed)
        self.feed(now)
        return is_press


class JointInput(Watchdog):
    """The arm's newest joint states. Other devices, such as a gripper, may share their topic."""

    def __init__(self, robot: Robot, settings: ArmSettings) -> None:
        super().__init__(settings.joints_timeout_s, Reason.JOINTS_SILENT)
        self._robot, self._settings = robot, settings
        self._stranger, self._is_unused = FINE, False
        self.joints, self.stamp_s = robot.home, 0.0

    def check(self, now: Now) -> Cause:
        """Until the arm is heard, other joints' names are reported: its file may be wrong."""
        is_unheard = self.heard_s == -math.inf
        return self._stranger if is_unheard and self._stranger else super().check(now)

    def hear(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> Cause:
        """Returns what is wrong with the message."""
        joints, problem = read_joints(self._robot, names, positions)
        if problem and is_another_device(self._robot, names):
            self._stranger = problem
            return FINE
        if problem := problem or self._settings.check_stamp(stamp_s, now, "joint states"):
            self.feed(now, problem)
        elif stamp_s > self.stamp_s:  # A driver that repeats its last message is as good as silent.
            self.joints, self.stamp_s, self._is_unused = joints, stamp_s, True
            self.feed(now)
        return problem

    def inform(self, model: JointModel, now: Now) -> bool:
        """Give the model any new reading. Returns whether there was one."""
        is_new, self._is_unused = self._is_unused, False
        if is_new:
            model.measure(self.joints, min(max(now.stamp_s - self.stamp_s, 0.0), self.timeout_s))
        return is_new


def is_another_device(robot: Robot, names: Iterable[str]) -> bool:
    """Whether a message names none of the robot's joints. One that names only some is a fault."""
    return set(robot.joint_names).isdisjoint(names)


def read_joints(robot: Robot, names: list[str], values: list[float]) -> tuple[Array, Cause]:
    """The robot's joints out of a message's lists, and why they are useless if they are."""
    try:
        joints = robot.in_order(names, values)
    except KeyError as error:
        detail = f"It lacks {error.args[0]}, and has {', '.join(names[:12]) or 'none'}."
        return robot.home, Cause(Reason.UNKNOWN_JOINT, detail)
    if not joints.dot(joints) < _MAX_JOINT**2:
        return robot.home, Cause(Reason.NON_FINITE, "It is a joint's.")
    return joints, FINE


class CycleClock:
    """Times a control loop, and notices when the loop was frozen or the clock was set."""

    def __init__(self, settings: ArmSettings) -> None:
        self._period_s, self._stall_s = settings.period_s, settings.command_timeout_s
        self._last: Now | None = None

    def has_advanced(self, now: Now) -> bool:
        """False while a simulated clock still shows the last cycle's time."""
        return self._last is None or now.steady_s != self._last.steady_s

    def tick(self, now: Now) -> tuple[float, Cause]:
        """The seconds since the last cycle."""
        last, self._last = self._last, now
        if last is None:
            return self._period_s, FINE
        elapsed, stamped = now.steady_s - last.steady_s, now.stamp_s - last.stamp_s
        if elapsed < 0 or abs(stamped - elapsed) > max(_MAX_JUMP_S, self._stall_s):
            return self._period_s, Cause(Reason.TIME_JUMP)
        if elapsed > max(self._stall_s, 2 * self._period_s):
            return elapsed, Cause(Reason.STALLED, f"It lost {elapsed:.2f} s.")
        return elapsed, FINE
