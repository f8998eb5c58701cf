"""From the holder's position to setpoints, each a safe place to end if the holder dies."""

import math

import numpy as np

from surgatt_ros.control.joints.equaliser import Equaliser
from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.joints.smoother import Smoother, smoothing_s
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.guard import Guard, Pose
from surgatt_ros.control.settings import MAX_SETPOINT_ERROR_M, ArmSettings

_MOST_M = MAX_SETPOINT_ERROR_M - 0.0001  # The rest is for the encoders' noise.
_KNEE_M = 0.0012  # From here a setpoint is eased towards the trocar. A corner would be a jolt.
_EASING_M = _MOST_M - _KNEE_M - 0.00002  # It stays short of the bound, at which it would be cut.


class Setpoints:
    """Smooths the position, and holds the quick joints back. Make one at each press."""

    def __init__(self, robot: Robot, guard: Guard, model: JointModel, arm: ArmSettings) -> None:
        self._robot, self._guard, self._model = robot, guard, model
        lags_s, delays_s = arm.lags(robot)
        self._smoother = Smoother(model.setpoint, smoothing_s(lags_s))
        self._equaliser = Equaliser(model.setpoint, model.lags_s, delays_s, arm.period_s)

    def follow(self, position: Array, step_s: float, elapsed_s: float) -> Array:
        """What to send, on the way to a position that the guard has passed.

        The position has moved on by `step_s`, and the arm by `elapsed_s`.
        """
        position = self._smoother.follow(position, step_s)
        setpoint = self._equaliser.setpoint(position, self._model.lags_s, elapsed_s)
        if setpoint is position:
            return setpoint
        guard, sag = self._guard, self._model.residuals.lasting
        sent = guard.pose(setpoint + sag)
        if max(sent.excess_m) <= _KNEE_M:
            return setpoint
        safe = guard.pose(position + sag)
        least_m = safe.excess_m[0]
        if self._robot.mechanical_rcm is None and sent.excess_m[0] > max(_KNEE_M, least_m):
            setpoint = self._eased(setpoint, position, sent, least_m)
            sent = guard.pose(setpoint + sag)
        share = guard.share(safe, sent, _MOST_M)
        return setpoint if share == 1 else position + (setpoint - position) * share

    def _eased(self, setpoint: Array, position: Array, pose: Pose, least_m: float) -> Array:
        """The least change of the joints that brings the shaft near enough to the trocar."""
        robot, error_m, depth_m = self._robot, pose.excess_m[0], pose.insertion_m
        eased_m = max(least_m, _KNEE_M + _EASING_M * math.tanh((error_m - _KNEE_M) / _EASING_M))
        x, y, _ = np.array(pose.miss).dot(robot.tip(setpoint).rotation).tolist()
        x, y = x / error_m, y / error_m
        outwards = np.array([x, y, 0, y * depth_m, -x * depth_m, 0]).dot(robot.jacobian(setpoint))
        eased = setpoint - outwards * ((error_m - eased_m) / (outwards.dot(outwards) + 1e-9))
        lower, upper = np.minimum(robot.lower, position), np.maximum(robot.upper, position)
        return np.minimum(np.maximum(eased, lower), upper)
