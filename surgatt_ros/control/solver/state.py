"""All that a limit may know of the arm in one cycle."""

import math
from typing import NamedTuple

from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.solver.path import BrakingPath


class Posture(NamedTuple):
    """The arm at some joint positions, and its scope in the trocar."""

    joints: Array
    tip: Tip
    offset_m: list[float]
    """From the trocar to the shaft, along the tip's x and y."""
    insertion_m: float

    @classmethod
    def at(cls, joints: Array, robot: Robot, trocar: Array) -> "Posture":
        """By the forward kinematics."""
        tip = robot.tip(joints)
        *offset_m, insertion_m = (tip.position - trocar).dot(tip.rotation).tolist()
        return cls(joints, tip, offset_m, insertion_m)


class State(NamedTuple):
    """The arm as the commands so far will leave it. Twists are the tip's, in its own frame."""

    posture: Posture
    jacobian: Array
    """(6, joints), from joint velocities to the twist: linear, then angular."""
    rcm_jacobian: Array
    """(2, joints), to the shaft's sideways velocity where it passes the trocar."""
    axis: Array
    """The cone's, as a unit vector in the base frame."""
    path: BrakingPath
    """The last cycle's. It starts at that cycle's joint velocities."""
    twist: Array
    """The one that this path has come to by now."""
    held_back: Array
    """(2, joints): A in s and B in s². The holder holds each joint back by a running mean of
    `A v + B a`, for its velocity and acceleration, so that it arrives with the slowest."""
    window_s: float
    """The time over which the velocities change in this cycle."""
    approach_s: float
    """A boundary may be neared at its distance over this time: twice what a stop needs."""
    pace: float
    """The share of the scope's speed and acceleration limits that may be used."""
    max_speed: list[float]
    """Of each joint, at this pace and as far as its lag is known."""
    max_acceleration: list[float]
    """Likewise."""
    strain: float
    """How sharply the last braking path had to bend. Over 1 it is refused."""


def pivot_rad(tip: Tip, axis: Array) -> float:
    """The angle from the cone's axis to the shaft."""
    return 2 * math.asin(min(1.0, math.dist(tip.shaft.tolist(), axis.tolist()) / 2))
