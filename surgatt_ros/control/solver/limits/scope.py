"""How fast the scope may move."""

import numpy as np
from scipy.linalg import block_diag

from surgatt_ros.control.solver.limits.base import ACCELERATION_SHARE, POLYGON, Inequalities, Limit
from surgatt_ros.control.solver.state import State

# Shares of the tip's limits. Their squares sum to under 1, with room for a cycle's turning.
LATERAL_SHARE = 0.91
AXIAL_SHARE = 0.3
_PIVOT_SHARE = 0.98  # Of the pivot's speed limit, with the same room.
# From a twist to the tip's velocity on each side of a prism, in units of the whole limit.
_TIP_ROWS = np.hstack([block_diag(POLYGON / LATERAL_SHARE, 1 / AXIAL_SHARE), np.zeros((9, 3))])
_TURN_ROWS = block_diag(POLYGON / _PIVOT_SHARE, 1)


class TipSpeedLimit(Limit):
    """|tip's velocity| <= max_tip_speed_m_s · pace, in fixed shares across and along the shaft."""

    def inequalities(self, state: State) -> Inequalities:
        """Eight rows across the shaft and one along it, in m/s."""
        speed = self.settings.max_tip_speed_m_s * state.pace
        return Inequalities(_TIP_ROWS.dot(state.jacobian), [-speed] * 9, [speed] * 9)


class TipAccelerationLimit(Limit):
    """|change of the tip's velocity| <= max_tip_acceleration_m_s2 · pace · window_s."""

    def inequalities(self, state: State) -> Inequalities:
        """Eight rows across the shaft and one along it, in m/s."""
        acceleration = self.settings.max_tip_acceleration_m_s2 * state.pace * ACCELERATION_SHARE
        before, change = _TIP_ROWS.dot(state.twist).tolist(), acceleration * state.window_s
        lower, upper = [last - change for last in before], [last + change for last in before]
        return Inequalities(_TIP_ROWS.dot(state.jacobian), lower, upper)


class TurnSpeedLimit(Limit):
    """|pivot| <= max_pivot_speed_rad_s · pace, and |roll| <= max_roll_speed_rad_s · pace."""

    def inequalities(self, state: State) -> Inequalities:
        """Eight rows for the pivot and one for the roll, in rad/s."""
        pivot = self.settings.max_pivot_speed_rad_s * state.pace
        roll = self.settings.max_roll_speed_rad_s * state.pace
        rows = _TURN_ROWS.dot(state.jacobian[3:])
        return Inequalities(rows, [-pivot] * 8 + [-roll], [pivot] * 8 + [roll])
