"""The shaft passes through the trocar, and each setpoint is near it. A mechanism needs neither."""

import math

import numpy as np

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.settings import MAX_SETPOINT_ERROR_M, MotionLimits
from surgatt_ros.control.solver.limits.base import POLYGON, Inequalities, Limit
from surgatt_ros.control.solver.state import State

_GAIN_HZ = 12.0  # An error is mended in about the time that the slowest joints lag by.
_MAX_CORRECTION_M_S = 0.002  # The fastest that the shaft is moved sideways in the port.
_LEAN = 0.15  # Of the setpoint's lead. The shaft gives this much to the other side of the trocar.
_PLANNED_M = MAX_SETPOINT_ERROR_M - 0.0002  # The holder's own bounds lie between the two.
_STOP_S = 0.13  # A stop from the default full speed.
_MORE_IN_A_STOP_M = 0.00045  # The running mean never reaches what a stop asks.
_LEAST_ROOM_M = 0.0001  # So that a shaft which is already far out can still move.
_GIVING_WAY = 0.98  # A cycle must win back no more than the joints' acceleration allows.
_SIDES = np.tile(POLYGON, (3, 1))
_LEAST_ROOMS_M = np.full(len(_SIDES), _LEAST_ROOM_M)


class TrocarLimit(Limit):
    """R v = -gain · (offset - lean), for the RCM's Jacobian R and the shaft's offset."""

    def inequalities(self, state: State) -> Inequalities | None:
        """Two rows, in m/s. The correction gives way, so that rest is always possible."""
        if self.robot.mechanical_rcm is not None:
            return None
        lead = state.rcm_jacobian.dot(state.held_back.by_speed_s * state.path.velocity).tolist()
        x, y = state.posture.offset_m
        x, y = x + _LEAN * lead[0], y + _LEAN * lead[1]
        gain_hz = min(_GAIN_HZ, _MAX_CORRECTION_M_S / (math.hypot(x, y) + 1e-12))
        return Inequalities(state.rcm_jacobian, [0.0, 0.0], [0.0, 0.0], (gain_hz * x, gain_hz * y))


class SetpointLimit(Limit):
    """|offset + R (A v + B a)| <= 1.3 mm: each setpoint is a safe place to end if the holder dies.

    `HeldBack` has A and B. The arm's null space meets the bound where it can, and else slowing.
    """

    SPEED_ROWS = 2 * len(POLYGON)
    """These first rows bound the speed, and the rest its change."""

    def __init__(self, robot: Robot, settings: MotionLimits) -> None:
        super().__init__(robot, settings)
        bound_m = min(settings.max_stranded_error_m or math.inf, _PLANNED_M)
        self._bounds_m = np.repeat([bound_m, bound_m + _MORE_IN_A_STOP_M, bound_m], len(POLYGON))

    def inequalities(self, state: State) -> Inequalities | None:
        """Eight rows each, in m: at a steady speed, in a stop from it, and on the way to it.

        Braking always meets them, so that they never stand in the way of another limit.
        """
        if self.robot.mechanical_rcm is not None:
            return None
        sides, (by_speed_s, by_acceleration_s2) = POLYGON.dot(state.rcm_jacobian), state.held_back
        steady, changing = sides * by_speed_s, sides * by_acceleration_s2
        starting = changing / state.window_s
        on_the_way = steady + starting
        rows = np.concatenate([steady, steady - changing / _STOP_S, on_the_way])
        taken_m = _SIDES.dot(state.posture.offset_m)
        lower = -np.maximum(self._bounds_m + taken_m, _LEAST_ROOMS_M)
        upper = np.maximum(self._bounds_m - taken_m, _LEAST_ROOMS_M)

        before, last = state.path.velocity, slice(self.SPEED_ROWS, None)
        kept = starting.dot(before)
        braking = on_the_way.dot(state.path.after(state.window_s).velocity)
        lower[last] = np.minimum(lower[last] + kept, braking)
        upper[last] = np.maximum(upper[last] + kept, braking)
        slowed = rows.dot(before * _GIVING_WAY)
        lower, upper = np.minimum(lower, slowed), np.maximum(upper, slowed)
        return Inequalities(rows, lower.tolist(), upper.tolist())
