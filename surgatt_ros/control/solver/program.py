"""One quadratic program: the joint velocities nearest to a task that keep every limit."""

import math
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import daqp
import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.solver.limits.base import Limit
from surgatt_ros.control.solver.state import State
from surgatt_ros.control.solver.task import Task

_INSERTION_WEIGHT = 300.0  # Per m/s. It outweighs a task's own rows, so that they do not insert.
_CORRECTION_WEIGHT = 1000.0  # So that the trocar's correction outweighs any task.
_DAMPING = 0.005  # The cost of a joint at its full speed. It settles a spare joint's motion.
_EQUALITY = 5  # DAQP's code for such a row.


class Binding(NamedTuple):
    """A row of a limit that holds the solution back."""

    limit: Limit
    row: int
    room: float
    """How far its bound is from rest, in the row's unit."""


class Program:
    """Minimises |task's error|² + damping |v / max_speed|² + weight (1 - s)².

    The variables are `s`, the share in 0..1 of the trocar's correction that is made, and then
    the joint velocities `v`.
    """

    def __init__(self, robot: Robot) -> None:
        count = len(robot.home)
        self._wishes, self._rates = np.zeros((4, 6)), np.zeros(4)
        self._wishes[3, 2] = _INSERTION_WEIGHT
        self._effort = np.diag([_CORRECTION_WEIGHT, *_DAMPING / robot.max_speed**2])
        self._pull = np.eye(1 + count)[0] * -_CORRECTION_WEIGHT
        self._widen = np.eye(count, 1 + count, 1)  # A product with it adds the column of `s`.

    def solve(
        self, task: Task, state: State, limits: Iterable[Limit]
    ) -> tuple[Array, list[Binding]] | None:
        """The joint velocities and what holds them back, or None if none keep every limit."""
        self._wishes[:3], self._rates[:3] = task.rows, task.rates
        self._rates[3] = task.insertion_rate_m_s * _INSERTION_WEIGHT
        wishes = self._wishes.dot(state.jacobian).dot(self._widen)
        hessian = self._effort + wishes.T.dot(wishes)
        gradient = self._pull - self._rates.dot(wishes)

        # DAQP takes the bounds that have no row as those of the first variables.
        blocks, lower, upper = [], [0.0], [1.0]
        owners: list[Limit] = []
        corrections: list[tuple[int, float]] = []
        for limit in limits:
            if found := limit.inequalities(state):
                corrections += enumerate(found.correction, len(owners))
                blocks.append(found.rows)
                lower += found.lower
                upper += found.upper
                owners += [limit] * len(found.rows)
        rows, kinds = np.concatenate(blocks).dot(self._widen), np.zeros(len(lower), np.intc)
        for index, correction in corrections:
            rows[index, 0], kinds[1 + index] = correction, _EQUALITY
        bounds = np.array(upper), np.array(lower)
        result, _, outcome, details = daqp.solve(
            hessian, gradient, rows, *bounds, kinds, primal_tol=1e-9
        )
        velocity, forces = np.asarray(result)[1:], details["lam"].tolist()[1:]
        if outcome != 1 or not math.isfinite(velocity.dot(velocity)):
            return None
        binding = []
        for index in compress(range(len(forces)), forces):
            room = upper[1 + index] if forces[index] > 0 else -lower[1 + index]
            binding.append(Binding(owners[index], index - owners.index(owners[index]), room))
        return velocity, binding
