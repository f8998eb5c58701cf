"""What goes into and comes out of the planner, free of ROS."""

from dataclasses import dataclass

from surgatt_ros.control.robot import Array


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
