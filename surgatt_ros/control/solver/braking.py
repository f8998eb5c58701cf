"""Plans the way to stop from a velocity."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from surgatt_ros.control.robot import Array, Robot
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
    vx, vy, vz = state.jacobian[:3].dot(velocity).tolist()
    by_tip_s = math.hypot(vx, vy, vz) / (max_m_s2 * state.pace)
    by_joints_s = max((np.abs(velocity) / state.max_acceleration).tolist())
    duration_s = max(by_tip_s, by_joints_s) / ACCELERATION_SHARE
    length_s = settings.coast_s + duration_s / 2
    stop = Posture.at(start.joints + velocity * length_s, robot, trocar)

    # The straight way's error beyond first order: at the tip, and at the trocar.
    dx, dy, dz = (stop.tip.position - start.tip.position).dot(start.tip.rotation).tolist()
    swerve_m = [dx - vx * length_s, dy - vy * length_s, dz - vz * length_s]
    slip_m, bend = [0.0, 0.0], np.zeros(len(velocity))
    if robot.mechanical_rcm is None:
        rates = zip(state.rcm_jacobian.dot(velocity).tolist(), start.offset_m, strict=True)
        slip_m = [stop.offset_m[i] - at - rate * length_s for i, (rate, at) in enumerate(rates)]
        rows = np.concatenate([state.jacobian[:3], state.rcm_jacobian])
        errors_m = np.array(swerve_m + slip_m)
        excess = dposv(rows.dot(rows.T) + _BEND_DAMPING, errors_m)[1].dot(rows)
        mended_m = rows.dot(excess)
        bend, swerve_m = excess / -(length_s**2), (errors_m - mended_m).tolist()[:3]
        insertion_m = stop.insertion_m - float(mended_m[2])
        stop = Posture(stop.joints - excess, stop.tip, stop.offset_m, insertion_m)
    by_joints = max((np.abs(bend) / robot.max_acceleration).tolist())
    by_tip = math.hypot(*swerve_m) / length_s**2 / max_m_s2
    strain = 2 * max(by_joints, by_tip) / _BENDING_SHARE
    path = BrakingPath(velocity, bend, duration_s)
    return Braking(path, stop, strain, math.hypot(*slip_m) / length_s**2)
