"""Keeps each setpoint a safe place to end: the arm goes there if the holder dies."""

import math

import numpy as np

from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.guard import Guard, Pose
from surgatt_ros.control.settings import MAX_SETPOINT_ERROR_M

_MOST_M = MAX_SETPOINT_ERROR_M - 0.0001  # The rest is for the encoders' noise.
_KNEE_M = 0.0012  # From here a setpoint is eased towards the trocar. A corner would be a jolt.
_EASED_M = _MOST_M - 0.00002
_STEADY_M = 0.0016  # Before the easing. The planner asks for less, so only a wrong one is slowed.


class SetpointBound:
    """Quick joints are held back, so a moving setpoint is not where the arm will pass."""

    def __init__(self, robot: Robot, guard: Guard, model: JointModel, delays_s: Array) -> None:
        self._robot, self._guard, self._model, self._delays_s = robot, guard, model, delays_s

    @property
    def lags_s(self) -> Array:
        """Each joint's whole lag, as given or as learned so far."""
        return self._model.lags_s + self._delays_s

    def speed_share(self, position: Array, pose: Pose, velocity: Array) -> float:
        """How much of a steady velocity keeps its setpoint in bounds. `pose` is the position's."""
        lags_s = self.lags_s
        held_back = (lags_s.max() - lags_s) * velocity
        if not held_back.dot(held_back):
            return 1.0
        setpoint = self._guard.pose(position + self._model.residuals.mean - held_back)
        return self._guard.share(pose, setpoint, _STEADY_M)

    def limit(self, setpoint: Array, position: Array) -> Array:
        """What to send instead, on the way to a position that the guard has passed."""
        guard, sag = self._guard, self._model.residuals.lasting
        safe, sent = guard.pose(position + sag), guard.pose(setpoint + sag)
        is_free, least_m = self._robot.mechanical_rcm is None, math.hypot(*safe.miss)
        if is_free and math.hypot(*sent.miss) > max(_KNEE_M, least_m):
            setpoint = self._eased(setpoint, position, sent, least_m)
            sent = guard.pose(setpoint + sag)
        share = guard.share(safe, sent, _MOST_M)
        return setpoint if share == 1 else position + (setpoint - position) * share

    def _eased(self, setpoint: Array, position: Array, pose: Pose, least_m: float) -> Array:
        """The least change of the joints that brings the shaft near enough to the trocar."""
        robot, error_m, room_m = self._robot, math.hypot(*pose.miss), _EASED_M - _KNEE_M
        eased_m = max(least_m, _KNEE_M + room_m * math.tanh((error_m - _KNEE_M) / room_m))
        away = np.array(pose.miss) / error_m
        x, y = away.dot(pose.side), away.dot(np.cross(pose.shaft, pose.side))
        outwards = np.dot(
            [x, y, 0, y * pose.insertion_m, -x * pose.insertion_m, 0], robot.jacobian(setpoint)
        )
        eased = setpoint - outwards * ((error_m - eased_m) / (outwards.dot(outwards) + 1e-9))
        return np.clip(eased, np.minimum(robot.lower, position), np.maximum(robot.upper, position))
