"""What goes into and comes out of the planner, free of ROS."""

from dataclasses import dataclass, replace

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.framing import WHOLE, Rectangle


@dataclass(frozen=True)
class Target:
    """The fields of FovTarget that steer. Positions are fractions of the image."""

    stamp_s: float
    valid: bool
    confidence: float
    centroid: tuple[float, float]
    box: tuple[float, float, float, float]
    centre: tuple[float, float] = (0.5, 0.5)
    """Of the scope's circle."""
    aspect: float = 16 / 9
    frame_repeated: bool = False
    reason: str = ""

    def within(self, crop: Rectangle) -> "Target":
        """The same target, in fractions of a part of the image."""
        if crop == WHOLE:
            return self
        left, top, width, height = crop

        def moved(x: float, y: float) -> tuple[float, float]:
            return (x - left) / width, (y - top) / height

        return replace(
            self,
            centroid=moved(*self.centroid),
            box=(*moved(*self.box[:2]), self.box[2] / width, self.box[3] / height),
            centre=moved(*self.centre),
            aspect=self.aspect * width / height,
        )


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
