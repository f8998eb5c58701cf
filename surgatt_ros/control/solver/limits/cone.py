"""The cone that the shaft stays in."""

import math

import numpy as np

from surgatt_ros.control.solver.limits.base import Inequalities, PositionLimit
from surgatt_ros.control.solver.state import Posture, State, pivot_rad

_MARGIN_RAD = 0.004  # 0.56 mm at the default range's deepest, as the holder's own margin is.
_RETURN = 0.1  # Of the pivot's speed, since sliding along the cone drifts outwards. Tuned.


class ConeLimit(PositionLimit):
    """dθ/dt <= (max_pivot_rad - margin - θ) / approach_s, for the shaft's angle θ from the axis."""

    def inequalities(self, state: State) -> Inequalities | None:
        """One row near the rim, in rad/s. In the margin, a scope that moves anyway wins it back."""
        x, y, z = state.axis.dot(state.posture.tip.rotation).tolist()
        across = math.hypot(x, y) + 1e-9
        room_rad = self.settings.max_pivot_rad - _MARGIN_RAD - math.atan2(across, z)
        if room_rad / state.approach_s > self.settings.max_pivot_speed_rad_s:
            return None
        row = np.dot([[y / across, -x / across]], state.jacobian[3:5])
        returning = _RETURN * math.hypot(*state.twist.tolist()[3:5])
        return Inequalities(row, [-1e3], [max(room_rad / state.approach_s, -returning)])

    def allows(self, state: State, stop: Posture) -> bool:
        """Whether the shaft ends in the cone, or no further out than it is."""
        end_rad = pivot_rad(stop.tip, state.axis)
        is_inside = end_rad <= self.settings.max_pivot_rad
        return is_inside or end_rad <= pivot_rad(state.posture.tip, state.axis) + 1e-6

    def full_speed(self, row: int) -> float:
        """The pivot's, in rad/s."""
        return self.settings.max_pivot_speed_rad_s
