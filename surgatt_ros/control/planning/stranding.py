"""Plans for each setpoint to be a safe place to end, on joints that lag unequally.

The holder holds each quick joint back. That puts the setpoint off the shaft by a running mean of
`R (A v + B a)`, for joint velocities `v` and accelerations `a`. `R` gives the shaft's sideways
motion at the trocar, `A` is each joint's lag less the longest, and `B` comes of unequal delays.
The solver bounds that with the arm's null space where it can, and otherwise by slowing.
"""

import math

import numpy as np

from surgatt_ros.control.planning.braking import BrakingPath
from surgatt_ros.control.robot import Array

_ANGLES = np.arange(8) * np.pi / 8
POLYGON = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) / np.cos(np.pi / 16)
"""A bound on a vector's length becomes a 16-gon inside its circle: 8 two-sided rows."""
ROWS, SPEED_ROWS = 3 * len(POLYGON), 2 * len(POLYGON)
"""The first ones bound the speed, and the rest its change."""
_PLANNED_M = 0.0013  # The holder's own bounds lie a little further out.
_STOP_S, _MORE_IN_A_STOP_M = 0.13, 0.00045  # The running mean never reaches what a stop asks.
_LEAST_ROOM_M = 0.0001
_LEAN = 0.15  # Of the setpoint's lead. The shaft gives this much to the other side of the trocar.
_GIVING_WAY = 0.98  # A cycle must win back no more than the joints' acceleration allows.
_REACHING, _LEAST_SHARE = 1.1, 0.05


class Stranding:
    def __init__(self, constants_s: Array, delays_s: Array, bound_m: float | None) -> None:
        """Takes each joint's time constant and delay."""
        self._delays_s, bound_m = delays_s, min(bound_m or math.inf, _PLANNED_M)
        self._bounds_m = np.array([[bound_m], [bound_m + _MORE_IN_A_STOP_M], [bound_m]])
        self.on_lags(constants_s + delays_s)
        self.lean = [0.0, 0.0]
        """Where the shaft should pass the trocar, along the tip's x and y."""
        self.share = 1.0
        """Of the task to ask for. Far more than is possible would bend the scope's way."""

    def on_lags(self, lags_s: Array) -> None:
        """Take the holder's whole lags, which it learns if it was not told them."""
        if lags_s.shape == self._delays_s.shape and np.isfinite(lags_s).all():
            waits_s = self._delays_s.max() - self._delays_s
            self._by_speed_s = lags_s - lags_s.max()
            self._by_acceleration_s2 = waits_s * (waits_s / 2 - (lags_s - self._delays_s))

    def inequalities(
        self, rcm: Array, offset: list[float], last: BrakingPath, window_s: float
    ) -> tuple[Array, Array, Array]:
        """Rows over the new velocities, and their bounds.

        They hold at a steady speed, in a stop from that speed, and on the way to it. Braking always
        meets them, so that they never stand in the way of another limit.
        """
        previous, sides = last.velocity, POLYGON.dot(rcm)
        self.lean = (rcm.dot(self._by_speed_s * previous) * -_LEAN).tolist()
        steady, changing = sides * self._by_speed_s, sides * self._by_acceleration_s2
        rows = np.stack([steady, steady - changing / _STOP_S, steady + changing / window_s])
        taken = POLYGON.dot(offset)
        lower = np.minimum(-self._bounds_m - taken, -_LEAST_ROOM_M)
        upper = np.maximum(self._bounds_m - taken, _LEAST_ROOM_M)
        slowed = rows.dot(previous) * _GIVING_WAY
        lower[2] += (kept := changing.dot(previous) / window_s)
        upper[2] += kept
        braking = rows[2].dot(last.after(window_s).velocity)
        lower[2], upper[2] = np.minimum(lower[2], braking), np.maximum(upper[2], braking)
        lower, upper = np.minimum(lower, slowed), np.maximum(upper, slowed)
        return rows.reshape(ROWS, -1), lower.ravel(), upper.ravel()

    def note(self, wanted: Array, achieved: Array, is_binding: bool) -> None:
        """Take the whole task's rates, and those that the solver found."""
        done = achieved.dot(wanted) / (wanted.dot(wanted) + 1e-12) if is_binding else self.share
        self.share = min(1.0, max(_LEAST_SHARE, float(done)) * _REACHING)
