"""The limits of each joint, from the robot's file, in radians or metres."""

import math
from operator import sub

import numpy as np

from surgatt_ros.control.robot import Robot, greatest_share
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.solver.limits.base import (
    ACCELERATION_SHARE,
    Inequalities,
    Limit,
    PositionLimit,
)
from surgatt_ros.control.solver.state import Posture, State

_MARGIN = 0.004  # Of each joint's range: about 1° for a turning joint.
_FULL_PACE = 0.97  # Of each joint's speed limit. The rest is for the bend of its braking path.
_AIMED_STRAIN = 0.4  # Well under the 1 at which a braking path is refused.
_SLOWING = 0.93  # The least share of its speed that a strained arm keeps from cycle to cycle.
_CREEP = 0.02  # The pace that is always left, so that an arm can leave a singularity.


class _JointLimit(Limit):
    def __init__(self, robot: Robot, settings: MotionLimits) -> None:
        super().__init__(robot, settings)
        self._rows, self._max_speed = np.eye(len(robot.home)), robot.max_speed.tolist()


class JointPositionLimit(_JointLimit, PositionLimit):
    """(lower + margin - q) / approach_s <= v <= (upper - margin - q) / approach_s."""

    def __init__(self, robot: Robot, settings: MotionLimits) -> None:
        super().__init__(robot, settings)
        margin = (robot.upper - robot.lower) * _MARGIN
        self._lower, self._upper = (robot.lower + margin).tolist(), (robot.upper - margin).tolist()
        self._ranges = np.column_stack([robot.lower, robot.upper]).tolist()

    def inequalities(self, state: State) -> Inequalities | None:
        """One row for each joint, if any is near an end. Inside the margin it may stand still."""
        joints = state.posture.joints.tolist()
        below, above = list(map(sub, joints, self._lower)), list(map(sub, self._upper, joints))
        if min(below + above) > max(self._max_speed) * state.approach_s:
            return None
        lower = [-max(room, 0) / state.approach_s for room in below]
        return Inequalities(self._rows, lower, [max(room, 0) / state.approach_s for room in above])

    def allows(self, state: State, stop: Posture) -> bool:
        """Whether each joint ends in its range, or no further out than it is."""
        joints = zip(state.posture.joints.tolist(), stop.joints.tolist(), self._ranges, strict=True)
        return all(
            low <= end <= high or min(low, start) - 1e-9 <= end <= max(high, start) + 1e-9
            for start, end, (low, high) in joints
        )

    def full_speed(self, row: int) -> float:
        """That joint's speed limit."""
        return self._max_speed[row]


class JointSpeedLimit(_JointLimit):
    """|v| <= max_speed, and less near a singularity, where the way curves sharply.

    The braking path's strain grows with the square of the speed, so the arm slows by its root.
    """

    def inequalities(self, state: State) -> Inequalities | None:
        """One row for each joint, if any can reach its limit. One that is past it slows down."""
        before, pace = state.path.velocity.tolist(), _FULL_PACE
        if last_pace := greatest_share(before, self._max_speed):
            change = max(_SLOWING, math.sqrt(_AIMED_STRAIN / (state.strain + 1e-9)))
            pace = min(pace, _CREEP + last_pace * change)
        window_s = state.window_s * ACCELERATION_SHARE
        upper, is_in_reach = [], False
        joints = zip(before, self._max_speed, state.max_speed, state.max_acceleration, strict=True)
        for last, full, trusted, acceleration in joints:
            speed, change = min(full * pace, trusted), acceleration * window_s
            upper.append(max(speed, abs(last) - change))
            is_in_reach |= abs(last) + change > speed
        return Inequalities(self._rows, [-one for one in upper], upper) if is_in_reach else None


class JointAccelerationLimit(_JointLimit):
    """|v - last v| <= max_acceleration · window_s."""

    def inequalities(self, state: State) -> Inequalities:
        """One row for each joint."""
        lower, upper, window_s = [], [], state.window_s * ACCELERATION_SHARE
        for last, most in zip(state.path.velocity.tolist(), state.max_acceleration, strict=True):
            lower.append(last - most * window_s)
            upper.append(last + most * window_s)
        return Inequalities(self._rows, lower, upper)
