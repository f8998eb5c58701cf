"""The holder's own check of the trocar, the cone and the insertion range. It is geometry alone."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Reason

MARGIN_M = 0.00055
_REASONS = (Reason.LEAVES_TROCAR, Reason.LEAVES_CONE, Reason.LEAVES_INSERTION_RANGE)


class Pose(NamedTuple):
    """The scope, with the trocar as the origin."""

    tip: list[float]
    shaft: list[float]
    side: list[float]
    insertion_m: float
    miss: list[float]
    """From the trocar to the nearest point of the shaft."""


class Guard:
    """An arm that was placed beyond a limit may stay there, or come back, but go no further."""

    def __init__(self, robot: Robot, trocar: Array, limits: CheckedLimits) -> None:
        self._robot, self._trocar = robot, trocar.tolist()
        self.limits = limits
        self.axis: list[float] | None = None
        """The cone's, if the limits give none: the shaft at the first press."""
        self._allowed = [MARGIN_M] * len(_REASONS)

    def pose(self, joints: Array) -> Pose:
        found = self._robot.tip(joints)
        (x, y, z), (x0, y0, z0) = found.position.tolist(), self._trocar
        x, y, z = tip = [x - x0, y - y0, z - z0]
        side, _, (a, b, c) = found.rotation.T.tolist()
        depth = x * a + y * b + z * c
        return Pose(tip, [a, b, c], side, depth, [x - depth * a, y - depth * b, z - depth * c])

    def start(self, pose: Pose, slack_m: float | None) -> Cause:
        """Take the pose at a press. `slack_m` is None if the arm has been moved by hand.

        Otherwise the last press's bounds hold, so that one press after another gains no ground.
        """
        if (error_m := math.hypot(*pose.miss)) > self.limits.max_rcm_error_m:
            return Cause(Reason.OFF_TROCAR, f"It is {error_m * 1e3:.1f} mm off.")
        self.axis = self.axis or pose.shaft
        self._allowed = [
            excess + MARGIN_M if slack_m is None else max(allowed, excess + slack_m)
            for excess, allowed in zip(self._excess(pose), self._allowed, strict=True)
        ]
        return FINE

    def check(self, pose: Pose, more_m: float = 0.0) -> Cause:
        for excess, allowed, reason in zip(
            self._excess(pose), self._allowed, _REASONS, strict=True
        ):
            if not excess <= allowed + more_m:
                return Cause(reason, f"It is {excess * 1e3:.1f} mm out.")
        return FINE

    def tighten(self, pose: Pose) -> None:
        """Ground that the arm has won back stays won."""
        if max(self._allowed) > MARGIN_M:
            self._allowed = np.minimum(self._allowed, np.add(self._excess(pose), MARGIN_M)).tolist()

    def _excess(self, pose: Pose) -> tuple[float, float, float]:
        """In metres. The cone's is at the deepest insertion."""
        least, most = self.limits.insertion_range_m
        x, y, z = axis = self.limits.pivot_axis or self.axis or pose.shaft
        a, b, c = pose.shaft
        pivot = math.acos(max(-1.0, min(1.0, (x * a + y * b + z * c) / math.hypot(*axis))))
        return (
            math.hypot(*pose.miss),
            max(0.0, pivot - self.limits.max_pivot_rad) * most,
            max(0.0, least - pose.insertion_m, pose.insertion_m - most),
        )
