"""The shaft passes through the trocar, and each setpoint is near it. A mechanism needs neither."""

import math

import numpy as np

from surgatt_ros.control.settings import MAX_SETPOINT_ERROR_M
from surgatt_ros.control.solver.limits.base import POLYGON, Inequalities, Limit
from surgatt_ros.control.solver.state import State

_GAIN_HZ = 12.0  # An error is mended in about the time that the slowest joints lag by.
_MAX_CORRECTION_M_S = 0.002  # The fastest that the shaft is moved sideways in the port.
_LEAN = 0.15  # Of the setpoint's lead: the shaft gives this much to the other side. Tuned.
_PLANNED_M = MAX_SETPOINT_ERROR_M - 0.0002  # The holder's own bounds lie between the two.
_STOP_S = 0.13  # A stop from the default full speed.
_MORE_IN_A_STOP_M = 0.00045  # The running mean never reaches what a stop asks.
_LEAST_ROOM_M = 0.0001  # So that a shaft which is already far out can still move.
_GIVING_WAY = 0.98  # A cycle must win back no more than the joints' acceleration allows.
_SIDES = np.tile(POLYGON, (3, 1))
# For each row, the weights of A and B, and what is added to them for each 1 / window_s.
_WEIGHTS = np.repeat([[1, 0], [1, -1 / _STOP_S], [1, 0]], len(POLYGON), axis=0)
_BY_CHANGE = np.repeat([[0, 0], [0, 0], [0, 1.0]], len(POLYGON), axis=0)


class TrocarLimit(Limit):
    """R v = -gain · (offset - lean), for the RCM's Jacobian R and the shaft's offset."""

    def inequalities(self, state: State) -> Inequalities | None:
        """Two rows, in m/s. The correction gives way, so that rest is always possible."""
        if self.robot.mechanical_rcm is not None:
            return None
        lead = state.rcm_jacobian.dot(state.held_back[0] * state.path.velocity).tolist()
        x, y = state.posture.offset_m
        x, y = x + _LEAN * lead[0], y + _LEAN * lead[1]
        gain_hz = min(_GAIN_HZ, _MAX_CORRECTION_M_S / (math.hypot(x, y) + 1e-12))
        return Inequalities(state.rcm_jacobian, [0.0, 0.0], [0.0, 0.0], (gain_hz * x, gain_hz * y))


class SetpointLimit(Limit):
    """|offset + R (A v + B a)| <= 1.3 mm: each setpoint is a safe place to end if the holder dies.

    A and B are `held_back`. The arm's null space meets the bound where it can, and else slowing.
    """

    SPEED_ROWS = 2 * len(POLYGON)
    """These first rows bound the speed, and the rest its change."""

    def inequalities(self, state: State) -> Inequalities | None:
        """Eight rows each, in m: at a steady speed, in a stop from it, and on the way to it.

        Braking always meets them, so that they never stand in the way of another limit.
        """
        if self.robot.mechanical_rcm is not None:
            return None
        weights = _WEIGHTS + _BY_CHANGE / state.window_s
        rows = weights.dot(state.held_back) * _SIDES.dot(state.rcm_jacobian)
        now = rows.dot(state.path.velocity).tolist()
        braking = rows.dot(state.path.after(state.window_s).velocity).tolist()
        bound_m = min(self.settings.max_stranded_error_m or math.inf, _PLANNED_M)
        lower, upper, sides = [], [], len(POLYGON)
        for row, taken_m in enumerate(_SIDES.dot(state.posture.offset_m).tolist()):
            most_m = bound_m + _MORE_IN_A_STOP_M if row // sides == 1 else bound_m
            low, high = -most_m - taken_m, most_m - taken_m
            slowed = now[row] * _GIVING_WAY
            if row < self.SPEED_ROWS:
                lower.append(min(low, -_LEAST_ROOM_M, slowed))
                upper.append(max(high, _LEAST_ROOM_M, slowed))
            else:  # The acceleration counts from the last velocity, whose part moves the bounds.
                kept = now[row] - now[row % sides]
                lower.append(min(low + kept, kept - _LEAST_ROOM_M, braking[row], slowed))
                upper.append(max(high + kept, kept + _LEAST_ROOM_M, braking[row], slowed))
        return Inequalities(rows, lower, upper)
