"""The holder's own check of the trocar, the cone and the insertion range. It is geometry alone."""

import math
from typing import NamedTuple

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Reason

_MARGIN_M = 0.00055  # With what lag and noise add, wrong commands then stay within 1 mm.
_LEAST_ROOM_M = 0.00002  # A shaft that was left far out needs this to be moved back.
_REASONS = (
    Reason.LEAVES_TROCAR,
    Reason.LEAVES_CONE,
    Reason.LEAVES_INSERTION_RANGE,
    Reason.TURNS_WITHDRAWN,
)


class Pose(NamedTuple):
    """The scope in metres, along the base frame's axes, with the trocar as the origin."""

    tip: list[float]
    shaft: list[float]
    side: list[float]
    """The tip's x axis."""
    insertion_m: float
    miss: list[float]
    """From the trocar to the nearest point of the shaft."""
    excess_m: tuple[float, float, float, float]
    """Off the trocar, past the cone, past the insertion range, and turned while withdrawn.

    An angle counts as the tip's way at the deepest insertion.
    """


class Guard:
    """An arm that was placed beyond a limit may stay there, or come back, but go no further."""

    def __init__(self, robot: Robot, port: Port, limits: CheckedLimits) -> None:
        self._robot, self._port = robot, port
        self._allowed_m = [_MARGIN_M] * len(_REASONS)
        self._line: Pose | None = None
        """A withdrawn scope, as it was placed. It may only slide from there."""
        self.set_limits(limits)

    def set_limits(self, limits: CheckedLimits) -> None:
        """They hold from the next pose on."""
        axis = self._port.axis(limits)
        self.limits, self._axis = limits, None if axis is None else axis.tolist()
        self._trocar = self._port.pivot.tolist()

    def pose(self, joints: Array) -> Pose:
        """Where these joints put the scope. NumPy would take several times as long."""
        (sx, _, a, x), (sy, _, b, y), (sz, _, c, z), _ = self._robot.pose(joints).tolist()
        (x0, y0, z0), (least_m, most_m) = self._trocar, self.limits.insertion_range_m
        x, y, z = tip = [x - x0, y - y0, z - z0]
        shaft, side, depth_m, line = [a, b, c], [sx, sy, sz], x * a + y * b + z * c, self._line
        miss = [x - depth_m * a, y - depth_m * b, z - depth_m * c]
        pivot_rad = 2 * math.asin(min(1.0, math.dist(shaft, self._axis or shaft) / 2))
        turn_rad = max(math.dist(shaft, line.shaft), math.dist(side, line.side)) if line else 0.0
        excess_m = (
            math.hypot(*miss),
            max(0.0, pivot_rad - self.limits.max_pivot_rad) * most_m,
            max(0.0, least_m - depth_m, depth_m - most_m),
            turn_rad * most_m,
        )
        return Pose(tip, shaft, side, depth_m, miss, excess_m)

    def start(self, joints: Array, slack_m: float | None) -> Cause:
        """Take the arm at a press. `slack_m` is None if it has been moved by hand.

        Otherwise the last press's bounds hold, so that one press after another gains no ground.
        """
        if problem := self._port.press(self._robot.tip(joints), self.limits):
            return problem
        self.set_limits(self.limits)
        if slack_m is None or self._line is None:
            self._line = pose if self._is_withdrawn(pose := self.pose(joints)) else None
        excess_m = self.pose(joints).excess_m
        self._allowed_m = [
            excess + _MARGIN_M if slack_m is None else max(allowed, excess + slack_m)
            for excess, allowed in zip(excess_m, self._allowed_m, strict=True)
        ]
        if self._port.is_inherited:  # Nor does one restart after another widen the cone.
            self._allowed_m[1] = max(_MARGIN_M, excess_m[1] + _LEAST_ROOM_M)
        return FINE

    def check(self, pose: Pose, more_m: float = 0.0) -> Cause:
        """The first limit that the pose is beyond, by over `more_m`."""
        for excess, allowed, reason in zip(pose.excess_m, self._allowed_m, _REASONS, strict=True):
            if not excess <= allowed + more_m:
                return Cause(reason, f"It is {excess * 1e3:.1f} mm out.")
        return FINE

    def share(self, safe: Pose, setpoint: Pose, bound_m: float) -> float:
        """How much of the way from `safe` to this setpoint stays within a bound of every limit."""
        (off_m, *beyond), (wanted_m, *wanted) = safe.excess_m, setpoint.excess_m
        share, most_m = 1.0, max(bound_m, off_m + _LEAST_ROOM_M)
        if wanted_m > most_m:  # Where the way leaves that circle about the trocar.
            length = math.dist(setpoint.miss, safe.miss) ** 2
            along = (wanted_m**2 - off_m**2 - length) / 2
            share = (math.sqrt(along**2 + length * (most_m**2 - off_m**2)) - along) / length
        for start, end, allowed in zip(beyond, wanted, self._allowed_m[1:], strict=True):
            if end > start and end > (most_m := max(allowed - _MARGIN_M + bound_m, start)):
                share = min(share, (most_m - start) / (end - start))
        return share

    def tighten(self, pose: Pose) -> None:
        """Ground that the arm has won back stays won."""
        if max(self._allowed_m) > _MARGIN_M:
            pairs = zip(self._allowed_m, pose.excess_m, strict=True)
            self._allowed_m = [min(allowed, excess + _MARGIN_M) for allowed, excess in pairs]
        if self._line and not self._is_withdrawn(pose):
            self._line, self._allowed_m[3] = None, min(self._allowed_m[3], _MARGIN_M)

    def _is_withdrawn(self, pose: Pose) -> bool:
        return pose.insertion_m < self.limits.insertion_range_m[0] - _MARGIN_M
