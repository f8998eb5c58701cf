"""The holder's own check of the trocar, the cone and the insertion range. It is geometry alone."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Reason

MARGIN_M = 0.00055
_REASONS = (
    Reason.LEAVES_TROCAR,
    Reason.LEAVES_CONE,
    Reason.LEAVES_INSERTION_RANGE,
    Reason.TURNS_WITHDRAWN,
)
_LEAST_ROOM_M = 0.00002  # A shaft that was left far out needs this to be moved back.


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

    def __init__(self, robot: Robot, port: Port, limits: CheckedLimits) -> None:
        self._robot, self._port, self._trocar = robot, port, port.pivot.tolist()
        self._allowed = [MARGIN_M] * len(_REASONS)
        self._line: Pose | None = None
        """A withdrawn scope, as it was placed. It may only slide from there."""
        self.set_limits(limits)

    def set_limits(self, limits: CheckedLimits) -> None:
        axis = self._port.axis(limits)
        self.limits, self._axis = limits, None if axis is None else axis.tolist()

    def pose(self, joints: Array) -> Pose:
        return self._pose(self._robot.tip(joints))

    def _pose(self, found: Tip) -> Pose:
        (x, y, z), (x0, y0, z0) = found.position.tolist(), self._trocar
        x, y, z = tip = [x - x0, y - y0, z - z0]
        side, _, (a, b, c) = found.rotation.T.tolist()
        depth = x * a + y * b + z * c
        return Pose(tip, [a, b, c], side, depth, [x - depth * a, y - depth * b, z - depth * c])

    def start(self, tip: Tip, slack_m: float | None) -> Cause:
        """Take the pose at a press. `slack_m` is None if the arm has been moved by hand.

        Otherwise the last press's bounds hold, so that one press after another gains no ground.
        """
        if problem := self._port.press(tip, self.limits):
            return problem
        self._trocar = self._port.pivot.tolist()
        self.set_limits(self.limits)
        pose = self._pose(tip)
        if slack_m is None or self._line is None:
            self._line = pose if self._is_withdrawn(pose) else None
        self._allowed = [
            excess + MARGIN_M if slack_m is None else max(allowed, excess + slack_m)
            for excess, allowed in zip(self._excess(pose), self._allowed, strict=True)
        ]
        if self._port.is_inherited:  # Nor does one restart after another widen the cone.
            self._allowed[1] = max(MARGIN_M, self._excess(pose)[1] + _LEAST_ROOM_M)
        return FINE

    def check(self, pose: Pose, more_m: float = 0.0) -> Cause:
        for excess, allowed, reason in zip(
            self._excess(pose), self._allowed, _REASONS, strict=True
        ):
            if not excess <= allowed + more_m:
                return Cause(reason, f"It is {excess * 1e3:.1f} mm out.")
        return FINE

    def share(self, safe: Pose, setpoint: Pose, bound_m: float) -> float:
        """How much of the way from `safe` to this setpoint stays within a bound of every limit."""
        off_m, *beyond = self._excess(safe)
        wanted_m, *wanted = self._excess(setpoint)
        share, most_m = 1.0, max(bound_m, off_m + _LEAST_ROOM_M)
        if wanted_m > most_m:  # Where the way leaves that circle about the trocar.
            way = np.subtract(setpoint.miss, safe.miss)
            along, length = float(way.dot(safe.miss)), float(way.dot(way))
            share = (math.sqrt(along**2 + length * (most_m**2 - off_m**2)) - along) / length
        for start, end, allowed in zip(beyond, wanted, self._allowed[1:], strict=True):
            if end > (most_m := max(allowed - MARGIN_M + bound_m, start)):
                share = min(share, (most_m - start) / (end - start))
        return share

    def tighten(self, pose: Pose) -> None:
        """Ground that the arm has won back stays won."""
        if self._line and not self._is_withdrawn(pose):
            self._line = None
        if max(self._allowed) > MARGIN_M:
            self._allowed = np.minimum(self._allowed, np.add(self._excess(pose), MARGIN_M)).tolist()

    def _is_withdrawn(self, pose: Pose) -> bool:
        return pose.insertion_m < self.limits.insertion_range_m[0] - MARGIN_M

    def _excess(self, pose: Pose) -> tuple[float, float, float, float]:
        """In metres. A turn's is at the deepest insertion."""
        least, most = self.limits.insertion_range_m
        (x, y, z), (a, b, c), line = self._axis or pose.shaft, pose.shaft, self._line or pose
        pivot = math.acos(max(-1.0, min(1.0, x * a + y * b + z * c)))
        return (
            math.hypot(*pose.miss),
            max(0.0, pivot - self.limits.max_pivot_rad) * most,
            max(0.0, least - pose.insertion_m, pose.insertion_m - most),
            max(math.dist(pose.shaft, line.shaft), math.dist(pose.side, line.side)) * most,
        )
