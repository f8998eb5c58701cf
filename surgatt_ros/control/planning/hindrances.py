"""Why the scope does less than it was asked to."""

import math

from surgatt_ros.control.planning.solver import Solution, Solver
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.status import FINE, Cause, Reason

_SLOW = 0.9  # Of the full pace.
_SINGULAR = 0.15  # Of the full speed, in the slowest direction.
_SINGULARITY_PERIOD_S = 0.2


class Hindrances:
    """Names what holds the solver back, for the status."""

    def __init__(self, robot: Robot, solver: Solver, trocar: Array) -> None:
        self._robot, self._solver, self._trocar = robot, solver, trocar
        self._is_singular, self._checked_s = False, -math.inf

    def explain(self, solution: Solution | None, joints: Array, tip: Tip, now_s: float) -> Cause:
        """The gravest hindrance to this cycle's solution, if there is one."""
        if not 0 <= now_s - self._checked_s < _SINGULARITY_PERIOD_S:
            insertion = tip.insertion(self._trocar)
            least = _SINGULAR * self._solver.max_pivot_speed(insertion)
            self._is_singular = self._robot.pivot_speed(joints, insertion) < least
            self._checked_s = now_s
        if self._is_singular and not (solution and solution.at_limit):
            return Cause(Reason.NEAR_SINGULARITY)
        if solution is None:
            return Cause(Reason.INFEASIBLE)
        if solution.at_limit:
            return Cause(Reason.AT_LIMIT)
        return Cause(Reason.SLOWED) if solution.is_held_back or self._solver.pace < _SLOW else FINE
