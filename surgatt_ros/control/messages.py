"""What goes into and comes out of the planner, free of ROS."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from surgatt_ros.control.robot import Array

Shot = Literal["follow_left", "follow_right", "follow_both", "overview"]
"""An order that says what to show. It stands until `resume`, or until the next one."""
Order = Literal["hold", "resume", "store_view", "recall_view", Shot]
ORDERS: tuple[Order, ...] = get_args(Order)


class Answer(NamedTuple):
    """To one of the surgeon's orders, as `std_srvs/Trigger` gives it."""

    success: bool
    message: str


@dataclass(frozen=True)
class Command:
    """A HolderCommand."""

    stamp_s: float
    planner_id: str
    activation: int
    released: bool
    joint_names: list[str]
    velocities: Array
    braking_times_s: Array
    """(P,), rising, counted from this command."""
    braking_velocities: Array
    """(P, joints). The last row is zero."""

    def withheld(self) -> "Command":
        """The command that leaves the arm alone."""
        rest = np.zeros_like(self.velocities)
        return replace(
            self,
            released=True,
            velocities=rest,
            braking_times_s=np.zeros(1),
            braking_velocities=rest[None],
        )
