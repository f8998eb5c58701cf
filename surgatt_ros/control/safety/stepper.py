"""The position that the holder integrates. It takes no step to a place that is not allowed."""

import math

import numpy as np

from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.guard import Guard
from surgatt_ros.control.safety.setpoints import SetpointBound
from surgatt_ros.control.status import FINE, Cause, Reason

_SPEED_TOLERANCE = 1.1
_TRUST_TOLERANCE = 1.5
_JOINT_TOLERANCE = 1e-4


class Stepper:
    def __init__(self, robot: Robot, guard: Guard, model: JointModel, bound: SetpointBound) -> None:
        self._robot, self._guard, self._model, self._bound = robot, guard, model, bound
        self.position = robot.home
        """The same array for as long as it does not move."""
        self.velocity = self.rest = np.zeros_like(robot.home)
        self.pose, self._last_step_s = guard.pose(robot.home), 0.0

    def start_at(self, position: Array, sag: Array) -> None:
        self.position, self.pose = position, self._guard.pose(position + sag)

    def stop(self) -> None:
        """At once."""
        self.velocity = self.rest

    def step(self, wanted: Array, step_s: float) -> Cause:
        """Move as near to this velocity as the joints can, or say why not."""
        window_s, self._last_step_s = max(step_s, self._last_step_s), step_s
        if not (wanted.dot(wanted) or self.velocity.dot(self.velocity)):
            return FINE
        velocity, before, guard = self._reachable(wanted, window_s), self.position, self._guard
        after = before + velocity * step_s
        if self._passes_a_joint_limit(after, velocity):
            return Cause(Reason.JOINT_LIMIT)
        sag = self._model.residuals.mean
        pose = guard.pose(after + sag)
        if problem := guard.check(pose):
            return problem
        # The last pose serves, unless the change of the sag since then could be to blame.
        allowed_m = guard.limits.max_tip_speed_m_s * _SPEED_TOLERANCE * step_s
        if math.dist(pose.tip, self.pose.tip) > allowed_m and (
            (way_m := math.dist(pose.tip, guard.pose(before + sag).tip)) > allowed_m
        ):
            return Cause(Reason.TIP_TOO_FAST, f"It is {way_m / step_s * 1e3:.0f} mm/s.")
        guard.tighten(pose)
        self.pose, self.velocity = pose, velocity
        self.position = after if velocity.dot(velocity) else before
        return FINE

    def _reachable(self, wanted: Array, window_s: float) -> Array:
        """Scaling a velocity keeps the trocar, and so does stopping between two that keep it."""
        robot = self._robot
        if (trust := self._model.trust()) is not None:
            haste = max((np.abs(wanted) / (robot.max_speed * trust)).tolist()) / _TRUST_TOLERANCE
            wanted = wanted / haste if haste > 1 else wanted
        wanted = wanted * self._bound.speed_share(self.position, self.pose, wanted)
        change = wanted - self.velocity
        excess = max((np.abs(change) / robot.max_acceleration).tolist()) / window_s
        return wanted if excess <= 1 else self.velocity + change / excess

    def _passes_a_joint_limit(self, after: Array, velocity: Array) -> bool:
        """A joint that was placed beyond its limit may come back."""
        below, above = self._robot.lower - after, after - self._robot.upper
        if max(np.maximum(below, above).tolist()) <= _JOINT_TOLERANCE:
            return False
        beyond = np.where(velocity > 0, above, below) * (velocity != 0)
        return bool((beyond > _JOINT_TOLERANCE).any())
