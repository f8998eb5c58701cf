"""What every limit is."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.solver.state import Posture, State
from surgatt_ros.control.status import Reason

_ANGLES = np.arange(8) * np.pi / 8
POLYGON = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / np.cos(np.pi / 16)
"""`|POLYGON @ u| <= r` in each row keeps a plane vector `u` in a 16-gon inside the circle `r`."""
ACCELERATION_SHARE = 0.75
"""Of each acceleration limit, for changes of speed. The rest is for the bending of the way."""


class Inequalities(NamedTuple):
    """`lower <= rows @ v <= upper`, for the new joint velocities `v`."""

    rows: Array
    lower: list[float]
    upper: list[float]
    correction: Sequence[float] = ()
    """If given, `rows @ v` is minus as much of this as the other limits allow. The bounds are 0."""


class Limit:
    """A bound on the joint velocities. It keeps nothing from one cycle to the next."""

    def __init__(self, robot: Robot, settings: MotionLimits) -> None:
        self.robot, self.settings = robot, settings

    @abstractmethod
    def inequalities(self, state: State) -> Inequalities | None:
        """Those for this cycle, or None if the limit does not apply."""


class PositionLimit(Limit):
    """A boundary that the arm slows before. One that was placed beyond it may stay, or return."""

    reason = Reason.AT_LIMIT
    """What the status says once it is reached."""

    @abstractmethod
    def allows(self, state: State, stop: Posture) -> bool:
        """Whether a braking path may end here."""

    @abstractmethod
    def full_speed(self, row: int) -> float:
        """A row's bound far from the boundary. The status says when little of it is left."""
