"""The position that the holder integrates. It takes no step to a place that is not allowed."""

import math

import numpy as np

from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Array, Robot, greatest_share
from surgatt_ros.control.safety.guard import Guard
from surgatt_ros.control.status import FINE, Cause, Reason

# Each lies beyond what the planner asks for, so that only a wrong one is refused or slowed.
_SPEED_TOLERANCE = 1.1  # Times the tip's speed limit.
_TRUST_TOLERANCE = 1.5  # Times the speed that a joint's lag is known well enough for.
_JOINT_TOLERANCE = 1e-4  # Past a joint's limit, in rad or m.
_STEADY_M = 0.0016  # Off the trocar, for the setpoint of a steady speed, before it is eased.


class Stepper:
    """Integrates joint velocities, within the joints' limits and the guard's."""

    def __init__(self, robot: Robot, guard: Guard, model: JointModel) -> None:
        self._robot, self._guard, self._model = robot, guard, model
        self._ranges = np.column_stack([robot.lower, robot.upper]).tolist()
        self.velocity = self.rest = np.zeros_like(robot.home)
        self._last_step_s = 0.0
        self.start()

    def start(self) -> None:
        """From the model's setpoint."""
        self.position = self._model.setpoint
        """The same array for as long as it does not move."""
        self.pose = self._guard.pose(self.position + self._model.residuals.mean)

    def stop(self) -> None:
        """At once."""
        self.velocity = self.rest

    def step(self, wanted: Array, step_s: float) -> Cause:
        """Move as near to this velocity as the joints can, or say why not."""
        window_s, self._last_step_s = max(step_s, self._last_step_s), step_s
        if not (any(wanted.tolist()) or any(self.velocity.tolist())):
            return FINE
        velocity, before, guard = self._reachable(wanted, window_s), self.position, self._guard
        after, speeds = before + velocity * step_s, velocity.tolist()
        for joint, speed, (low, high) in zip(after.tolist(), speeds, self._ranges, strict=True):
            # A joint that was placed beyond its limit may come back.
            if speed and (joint - high if speed > 0 else low - joint) > _JOINT_TOLERANCE:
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
        self.position = after if any(speeds) else before
        return FINE

    def _reachable(self, wanted: Array, window_s: float) -> Array:
        """Scaling a velocity keeps the trocar, and so does stopping between two that keep it."""
        robot, model = self._robot, self._model
        if trust := model.trust():
            haste = greatest_share((wanted / robot.max_speed).tolist(), trust) / _TRUST_TOLERANCE
            wanted = wanted / haste if haste > 1 else wanted
        lags_s = model.whole_lags_s
        held_back = (max(lags_s.tolist()) - lags_s) * wanted
        if any(held_back.tolist()):  # Then a moving setpoint is not where the arm will pass.
            setpoint = self._guard.pose(self.position + model.residuals.mean - held_back)
            share = self._guard.share(self.pose, setpoint, _STEADY_M)
            wanted = wanted * share if share < 1 else wanted
        change = wanted - self.velocity
        excess = greatest_share(change.tolist(), robot.max_acceleration.tolist()) / window_s
        return wanted if excess <= 1 else self.velocity + change / excess
