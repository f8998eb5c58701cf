"""Plans the way to stop from a velocity."""

import math
import operator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from surgatt_ros.control.robot import Array, Robot, greatest_share
from surgatt_ros.control.settings import SolverSettings
from surgatt_ros.control.solver.limits.base import ACCELERATION_SHARE
from surgatt_ros.control.solver.path import BrakingPath
from surgatt_ros.control.solver.state import Posture, State

_BENDING_SHARE = 0.22  # Of each acceleration limit: nearly all that slowing down leaves.
_BEND_DAMPING = np.diag([1e-5, 1e-5, 1e-6, 1e-8, 1e-8])  # The tip gives way before the trocar.


class Braking(NamedTuple):
    """A braking path, and what it asks of the arm."""

    path: BrakingPath
    stop: Posture
    """Where it ends."""
    strain: float
    """The acceleration that its bend needs, over that which is set aside for it."""
    slip_m_s2: float
    """By this times the square of the time, a straight way would leave the trocar."""


def plan_braking(
    velocity: Array, state: State, robot: Robot, trocar: Array, settings: SolverSettings
) -> Braking:
    """Stop as quickly as the limits allow, on a curve that keeps the trocar and the tip's line."""
    start, max_m_s2 = state.posture, settings.max_tip_acceleration_m_s2
    rows = np.concatenate([state.jacobian[:3], state.rcm_jacobian])
    rates = rows.dot(velocity).tolist()  # The tip's, and then the shaft's at the trocar.
    by_tip_s = math.hypot(*rates[:3]) / (max_m_s2 * state.pace)
    by_joints_s = greatest_share(velocity.tolist(), state.max_acceleration)
    duration_s = max(by_tip_s, by_joints_s) / ACCELERATION_SHARE
    length_s = settings.coast_s + duration_s / 2
    stop = Posture.at(start.joints + velocity * length_s, robot, trocar)

    moved_m = (stop.tip.position - start.tip.position).dot(start.tip.rotation).tolist()
    moved_m += map(operator.sub, stop.offset_m, start.offset_m)
    # The straight way's error beyond first order. The bend takes it out.
    errors_m = [moved - rate * length_s for moved, rate in zip(moved_m, rates, strict=True)]
    if robot.mechanical_rcm is None:
        excess = dposv(rows.dot(rows.T) + _BEND_DAMPING, np.array(errors_m))[1].dot(rows)
        bend, mended_m = excess / -(length_s**2), rows.dot(excess).tolist()[:3]
        slip_m, insertion_m = math.hypot(*errors_m[3:]), stop.insertion_m - mended_m[2]
        stop = Posture(stop.joints - excess, stop.tip, stop.offset_m, insertion_m)
    else:
        bend, mended_m, slip_m = velocity * 0, [0.0] * 3, 0.0
    by_joints = greatest_share(bend.tolist(), robot.max_acceleration.tolist())
    by_tip = math.dist(errors_m[:3], mended_m) / length_s**2 / max_m_s2
    strain = 2 * max(by_joints, by_tip) / _BENDING_SHARE
    return Braking(BrakingPath(velocity, bend, duration_s), stop, strain, slip_m / length_s**2)
