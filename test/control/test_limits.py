"""The solver's limits, program and braking path, against finite differences and brute force."""

import math

import numpy as np
import pinocchio as pin
import pytest
from scipy.optimize import linprog

from surgatt_ros.control.joints.equaliser import Equaliser
from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.watchdog import JointInput
from surgatt_ros.control.settings import SolverSettings
from surgatt_ros.control.solver.braking import plan_braking
from surgatt_ros.control.solver.governor import Governor
from surgatt_ros.control.solver.limits import LIMITS, cone, insertion, joints, scope, trocar
from surgatt_ros.control.solver.limits.base import Inequalities, PositionLimit
from surgatt_ros.control.solver.path import BrakingPath
from surgatt_ros.control.solver.program import Program
from surgatt_ros.control.solver.solver import Solver
from surgatt_ros.control.solver.state import Posture, State
from surgatt_ros.control.solver.task import Task
from surgatt_ros.control.status import Now, Reason
from surgatt_ros.control.virtual_arm import VirtualArm, trocar_for

ARM = Robot("lbr_med7")
HOME, TROCAR = ARM.tip(ARM.home), trocar_for(ARM, ARM.home)
SETTINGS = SolverSettings(robot="lbr_med7", trocar_m=tuple(TROCAR), joint_lag_s=(0.03,) * 7)
LAGS_S = np.array([0.02, 0.06, 0.03, 0.025, 0.05, 0.04, 0.02])
STEP_S, APPROACH_S, TINY_S = 0.01, 0.25, 1e-7
PAN = Task(np.eye(6)[3:] * 3, np.array([0.0, 0.9, 0.0]), 0.0)


def rate(measure, velocity, start=ARM.home):
    """Of anything that is measured of the tip."""
    return (measure(ARM.tip(start + velocity * TINY_S)) - measure(ARM.tip(start))) / TINY_S


def state_at(start=ARM.home, before=ARM.home * 0, port=TROCAR, axis=HOME.shaft):
    jacobian = ARM.jacobian(start)
    return State(
        posture=Posture.at(start, ARM, port),
        jacobian=jacobian,
        rcm_jacobian=np.transpose([rate(lambda t: t.offset(port), v, start) for v in np.eye(7)]),
        axis=axis,
        path=BrakingPath(before, before * 0, 0.1),
        twist=jacobian @ before,
        held_back=np.array([LAGS_S - LAGS_S.max(), LAGS_S * 0]),
        window_s=STEP_S,
        approach_s=APPROACH_S,
        pace=1.0,
        max_speed=ARM.max_speed.tolist(),
        max_acceleration=ARM.max_acceleration.tolist(),
        strain=0.0,
    )


def furthest(kind, state, start=ARM.home * 0):
    """Velocities on the limit's boundary, in random directions from one that it allows."""
    rows, lower, upper, _ = kind(ARM, SETTINGS).inequalities(state)
    for way in np.random.default_rng(0).normal(size=(200, 7)):
        rates = rows @ way
        yield start + way * ((np.where(rates > 0, upper, lower) - rows @ start) / rates).min()


def pivoting(tilt_rad_s, pan_rad_s, start=ARM.home):
    twist = [0.09 * pan_rad_s, -0.09 * tilt_rad_s, 0, tilt_rad_s, pan_rad_s, 0]
    return np.linalg.pinv(ARM.jacobian(start)) @ twist


def tip_speed(velocity):
    return np.linalg.norm(rate(lambda tip: tip.position, velocity))


def turn_share(velocity):
    *pivot, roll = rate(lambda tip: pin.log3(HOME.rotation.T @ tip.rotation), velocity)
    return max(math.hypot(*pivot) / 0.4, abs(roll) / 0.8)


def test_tip_speed_is_kept_and_nearly_all_of_it_is_allowed():
    assert 0.027 < max(map(tip_speed, furthest(scope.TipSpeedLimit, state_at()))) <= 0.03


def test_pivot_and_roll_speeds_are_kept_and_nearly_all_of_them_are_allowed():
    shares = list(map(turn_share, furthest(scope.TurnSpeedLimit, state_at())))
    assert min(shares) > 0.95 and max(shares) <= 1 + 1e-5


def test_accelerations_count_from_the_last_velocity():
    state = state_at(before=(before := pivoting(0.1, 0.2)))
    changes = np.array(list(furthest(scope.TipAccelerationLimit, state, before))) - before
    assert 0.2 < max(map(tip_speed, changes / STEP_S)) <= 0.3 * 0.75
    changes = np.array(list(furthest(joints.JointAccelerationLimit, state, before))) - before
    assert np.abs(changes / STEP_S / ARM.max_acceleration).max(1) == pytest.approx(0.75)


def test_joint_speeds_are_kept_and_a_strained_arm_slows():
    state = state_at(before=ARM.max_speed * 0.95)
    for strain, share in ((0.1, 0.97), (2.0, 0.9035)):
        found = np.abs(list(furthest(joints.JointSpeedLimit, state._replace(strain=strain))))
        assert (found / ARM.max_speed).max(1) == pytest.approx(share)


def test_limits_that_are_out_of_reach_give_no_rows():
    kinds = (joints.JointSpeedLimit, *(kind for kind in LIMITS if issubclass(kind, PositionLimit)))
    assert [kind(ARM, SETTINGS).inequalities(state_at()) for kind in kinds] == [None] * 4


@pytest.mark.parametrize("room_rad", [0.05, -0.1])
def test_joint_nears_its_end_by_what_is_left_and_may_return_from_beyond_it(room_rad):
    start = np.append(ARM.home[:6], ARM.upper[6] - room_rad)
    limit, state = joints.JointPositionLimit(ARM, SETTINGS), state_at(start)
    _, lower, upper, _ = limit.inequalities(state)
    assert lower[6] < -ARM.max_speed[6] and 0 <= upper[6] * APPROACH_S <= max(room_rad, 0)
    stops = (Posture.at(start + np.eye(7)[6] * way, ARM, TROCAR) for way in (-0.01, 0.06))
    assert [limit.allows(state, stop) for stop in stops] == [True, False]


def test_cones_row_is_the_rate_of_the_shafts_angle():
    axis = HOME.rotation @ pin.exp3(np.array([0.6, 0.8, 0]) * 0.58)[:, 2]
    limit, state = cone.ConeLimit(ARM, SETTINGS), state_at(axis=axis)
    rows, _, upper, _ = limit.inequalities(state)
    rates = [rate(lambda tip: math.acos(tip.shaft @ axis), velocity) for velocity in np.eye(7)]
    assert rows[0] == pytest.approx(rates, abs=1e-5)
    assert 0.01 < upper[0] * APPROACH_S < 0.6 - 0.58
    stops = (Posture.at(ARM.home - pivoting(0.6, 0.8) * way, ARM, TROCAR) for way in (0.01, 0.03))
    assert [limit.allows(state, stop) for stop in stops] == [True, False]


@pytest.mark.parametrize(("depth_m", "side"), [(0.042, -1), (0.138, 1)])
def test_insertions_row_is_the_rate_of_the_insertion(depth_m, side):
    port = trocar_for(ARM, ARM.home, depth_m)
    limit, state = insertion.InsertionLimit(ARM, SETTINGS), state_at(port=port)
    rows, lower, upper, _ = limit.inequalities(state)
    rates = [rate(lambda tip: tip.insertion(port), velocity) for velocity in np.eye(7)]
    assert rows[0] == pytest.approx(rates, abs=1e-5)
    assert min(-lower[0], upper[0]) * APPROACH_S == pytest.approx(0.001)
    stops = (state.posture._replace(insertion_m=depth_m + side * way) for way in (0.001, 0.003))
    assert [limit.allows(state, stop) for stop in stops] == [True, False]


def test_steady_setpoint_is_where_the_limit_says_that_the_holder_puts_it():
    velocity = pivoting(0.02, 0.01)
    equaliser = Equaliser(ARM.home - velocity, LAGS_S, LAGS_S * 0, 0.001)
    for left_s in np.arange(999, -1, -1) / 1000:
        setpoint = equaliser.setpoint(ARM.home - velocity * left_s, LAGS_S, 0.001)
    rows, _, upper, _ = trocar.SetpointLimit(ARM, SETTINGS).inequalities(state_at())
    error_m = ARM.tip(setpoint).rcm_error(TROCAR)
    assert np.abs(rows[:8] @ velocity).max() == pytest.approx(error_m, rel=0.04)
    assert (error_m > 1e-4, upper[:8]) == (True, pytest.approx([0.0013] * 8))


def test_shaft_is_brought_back_to_the_trocar_no_faster_than_two_millimetres_a_second():
    port = TROCAR + HOME.rotation @ (0.0006, -0.0008, 0)
    limits = [trocar.TrocarLimit(ARM, SETTINGS)]
    velocity, _ = Program(ARM).solve(PAN, state_at(port=port), limits)
    assert rate(lambda tip: tip.offset(port), velocity) == pytest.approx(
        [0.0012, -0.0016], rel=0.01
    )


@pytest.mark.parametrize("before", [pivoting(0, 0), pivoting(0, 0.02), pivoting(0.02, -0.02)])
def test_no_velocity_within_the_limits_is_better_than_the_programs(before):
    state, limits = state_at(before=before), [kind(ARM, SETTINGS) for kind in LIMITS]
    found = list(filter(None, (limit.inequalities(state) for limit in limits)))
    rows, lower, upper = (np.concatenate([one[part] for one in found]) for part in range(3))

    velocity, binding = Program(ARM).solve(PAN, state, limits)
    lower[:2] = upper[:2] = rows[:2] @ velocity
    assert -lower[:2] == pytest.approx(found[0].correction, rel=0.001, abs=1e-9)
    wishes = np.vstack([PAN.rows, np.eye(6)[2] * 300]) @ state.jacobian
    slope = (wishes @ velocity - [*PAN.rates, 0]) @ wishes + 0.005 * velocity / ARM.max_speed**2
    both_sides = 1e3 * np.vstack([rows, -rows]), 1e3 * np.append(upper, -lower)
    assert slope @ velocity == pytest.approx(linprog(slope, *both_sides, bounds=(-9, 9)).fun, 1e-5)
    assert (lower - 1e-8 <= rows @ velocity).all() and (rows @ velocity <= upper + 1e-8).all()
    assert {type(one.limit) for one in binding} - {trocar.TrocarLimit}


def test_braking_points_keep_the_trocar_far_better_than_a_straight_ramp():
    velocity = pivoting(0.2, 0.2)
    path, stop, strain, _ = plan_braking(velocity, state_at(), ARM, TROCAR, SETTINGS)

    def way(path):
        times_s, rows = path.points(SETTINGS.coast_s)
        grid_s, step_s = np.linspace(0, times_s[-1], 2001, retstep=True)
        speeds = [
            np.interp(grid_s[1:] - step_s / 2, [0, *times_s], column)
            for column in np.vstack([velocity, rows]).T
        ]
        return ARM.home + np.cumsum(np.transpose(speeds), axis=0)[19::20] * step_s

    bent, straight = way(path), way(path._replace(bend=velocity * 0))
    errors_m = [max(ARM.tip(at).rcm_error(TROCAR) for at in one) for one in (bent, straight)]
    assert errors_m[0] < errors_m[1] / 10 and strain < 1
    assert bent[-1] == pytest.approx(stop.joints, abs=1e-7)


@pytest.mark.parametrize(
    ("noise_rad", "strays_mm", "slows"),
    [
        (0, [0.5], True),
        (1e-3, [0.7, 0.1, 0.7], False),
        (1e-3, [0.7, 0.7], True),
        (1e-3, [0.9], True),
    ],
)
def test_stray_slows_the_arm_unless_it_may_be_one_noisy_reading(noise_rad, strays_mm, slows):
    governor, model = Governor(), JointModel(ARM, LAGS_S, LAGS_S * 0, calibrated=True)
    model.residuals.variance = noise_rad**2
    for stray_mm in strays_mm:
        governor.on_stray(stray_mm / 1e3, model, 0.03)
    governor.advance(STEP_S)
    assert (governor.pace < 1) == slows


class Ceiling(PositionLimit):
    """The tip stays under 5 mm from its start, along its first x."""

    def room_m(self, posture):
        return 0.005 - (posture.tip.position - HOME.position) @ HOME.rotation[:, 0]

    def inequalities(self, state):
        row = HOME.rotation[:, 0] @ state.posture.tip.rotation @ state.jacobian[:3]
        return Inequalities(row[None], [-1.0], [self.room_m(state.posture) / state.approach_s])

    def allows(self, state, stop):
        return self.room_m(stop) >= 0

    def full_speed(self, row):
        return 0.03


def test_limit_that_is_appended_is_kept_and_reported():
    solver, arm, heard = Solver(ARM, SETTINGS), VirtualArm(ARM.home), JointInput(ARM, SETTINGS)
    solver.limits.append(Ceiling(ARM, SETTINGS))
    for cycle in range(120):
        now = Now(*[100 + cycle * STEP_S] * 2)
        arm.advance(STEP_S)
        heard.hear(ARM.joint_names, arm.joints.tolist(), now.stamp_s, now)
        solver.update(heard, now, STEP_S)
        assert cycle or not solver.press()
        step = solver.step(PAN)
        arm.setpoint = arm.setpoint + step.velocities * STEP_S
    assert 0.0045 < (ARM.tip(arm.joints).position - HOME.position) @ HOME.rotation[:, 0] <= 0.005
    assert step.hindrance.reason is Reason.AT_LIMIT
