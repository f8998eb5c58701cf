"""An arm with no dynamics but a lag, for replay, tests and benchmarks."""

import numpy as np

from surgatt_ros.control.robot import Array, Robot

REFERENCE_INSERTION_M = 0.09


class VirtualArm:
    """Like a position controller, it goes to its last setpoint and stays there."""

    def __init__(self, joints: Array, lag_s: float | Array = 0.03) -> None:
        self.joints, self.setpoint = joints.copy(), joints.copy()
        self._lag_s = np.maximum(lag_s, 1e-6)

    def advance(self, elapsed_s: float) -> None:
        kept = np.exp(-elapsed_s / self._lag_s)
        self.joints = self.setpoint + (self.joints - self.setpoint) * kept


def trocar_for(robot: Robot, joints: Array, insertion_m: float = REFERENCE_INSERTION_M) -> Array:
    """A trocar that a virtual arm at `joints` passes through."""
    if robot.mechanical_rcm is not None:
        return np.array(robot.mechanical_rcm)
    tip = robot.tip(joints)
    return tip.position - insertion_m * tip.shaft
