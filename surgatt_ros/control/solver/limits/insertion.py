"""How far the tip may be past the trocar."""

from surgatt_ros.control.solver.limits.base import Inequalities, PositionLimit
from surgatt_ros.control.solver.limits.scope import AXIAL_SHARE
from surgatt_ros.control.solver.state import Posture, State

_MARGIN_M = 0.001  # As far as the holder lets an arm be from where it should be.


class InsertionLimit(PositionLimit):
    """(least + margin - d) / approach_s <= dd/dt <= (most - margin - d) / approach_s.

    `d` is the insertion, and `least` and `most` are insertion_range_m.
    """

    def inequalities(self, state: State) -> Inequalities | None:
        """One row near either end, in m/s. Inside the margin the scope may stand still."""
        least_m, most_m = self.settings.insertion_range_m
        back_m_s = max(state.posture.insertion_m - least_m - _MARGIN_M, 0) / state.approach_s
        ahead_m_s = max(most_m - _MARGIN_M - state.posture.insertion_m, 0) / state.approach_s
        if min(back_m_s, ahead_m_s) > self.full_speed(0):
            return None
        return Inequalities(state.jacobian[2:3], [-back_m_s], [ahead_m_s])

    def allows(self, state: State, stop: Posture) -> bool:
        """Whether the tip ends in the range, or no further out than it is."""
        (least_m, most_m), now_m = self.settings.insertion_range_m, state.posture.insertion_m
        return min(least_m, now_m - 1e-6) <= stop.insertion_m <= max(most_m, now_m + 1e-6)

    def full_speed(self, row: int) -> float:
        """The tip's along the shaft, in m/s."""
        return AXIAL_SHARE * self.settings.max_tip_speed_m_s
