"""How near the scope's tip may come to tissue that has been seen."""

from collections.abc import Callable

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.solver.limits.base import Inequalities, PositionLimit
from surgatt_ros.control.solver.state import Posture, State
from surgatt_ros.control.status import Reason

_MAX_ROWS = 10  # The nearest points. Any other has its turn once it is among them.
_OVERRUN = 0.75  # Of the clearance, for a stop before a point that has only just been seen.


class TissueLimit(PositionLimit):
    """The speed towards each point <= (its distance - clearance) / approach_s.

    A scope that was placed nearer than the clearance keeps the distance that it has.
    """

    reason = Reason.NEAR_TISSUE

    def __init__(
        self,
        robot: Robot,
        settings: MotionLimits,
        gaps_m: Callable[[Array], Array],
        clearance_m: float,
    ) -> None:
        """`gaps_m` gives the (N, 3) ways from a place of the tip to the tissue."""
        super().__init__(robot, settings)
        self._gaps_m, self._clearance_m = gaps_m, clearance_m

    def inequalities(self, state: State) -> Inequalities | None:
        """A row for each point that could be reached soon, in m/s."""
        tip, horizon_m = state.posture.tip, self.full_speed(0) * state.approach_s
        gaps_m = self._gaps_m(tip.position)
        distances_m = np.linalg.norm(gaps_m, axis=1) + 1e-9
        if (nearest_m := distances_m.min(initial=np.inf)) > self._clearance_m + horizon_m:
            return None
        nearest = np.argsort(distances_m)[:_MAX_ROWS]
        towards = gaps_m[nearest].dot(tip.rotation) / distances_m[nearest, None]
        room_m = distances_m[nearest] - min(self._clearance_m, nearest_m)
        # A new point cannot stop the arm at once, so the present speed may always die away.
        slowing = towards.dot(state.twist[:3]) * (1 - 2 * state.window_s / state.approach_s)
        upper = np.maximum(room_m / state.approach_s, slowing).tolist()
        return Inequalities(towards.dot(state.jacobian[:3]), [-1e3] * len(upper), upper)

    def allows(self, state: State, stop: Posture) -> bool:
        """Whether the tip ends clear of the tissue, or hardly nearer than it is."""
        end_m = self._distance_m(stop)
        return end_m >= self._clearance_m or end_m >= _OVERRUN * self._distance_m(state.posture)

    def full_speed(self, row: int) -> float:
        """The tip's, in m/s."""
        return self.settings.max_tip_speed_m_s

    def _distance_m(self, posture: Posture) -> float:
        return float(np.linalg.norm(self._gaps_m(posture.tip.position), axis=1).min(initial=np.inf))
