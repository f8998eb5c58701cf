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
        x, y, z = (tip.position - trocar).dot(tip.rotation).tolist()
        return cls(joints, tip, [x, y], z)


class HeldBack(NamedTuple):
    """How the holder holds the quick joints back: by a running mean of `A v + B a`.

    `v` and `a` are each joint's velocity and acceleration.
    """

    by_speed_s: Array
    """A: each joint's whole lag, less the longest."""
    by_acceleration_s2: Array
    """B, which comes of unequal delays."""

    @classmethod
    def of(cls, lags_s: Array, delays_s: Array) -> "HeldBack":
        """From each joint's whole lag, and the part of it that is pure delay."""
        waits_s = delays_s.max() - delays_s
        return cls(lags_s - lags_s.max(), waits_s * (waits_s / 2 - (lags_s - delays_s)))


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
    held_back: HeldBack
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
    return math.acos(min(1.0, max(-1.0, tip.shaft.dot(axis))))
