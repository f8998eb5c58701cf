"""Arms whose joints lag unequally and read noisily, and planners that send wrong commands."""

import operator
from functools import cache

import measures
import numpy as np
import pytest
from episodes import (
    ARMED,
    ROGUES,
    hard_arm,
    run_episode,
    run_rogue,
    run_step,
    settle,
)
from rig import calibrate, centring_rig

from surgatt_ros.calibration.exercise import ExerciseRun, ExerciseSettings
from surgatt_ros.control.joints.delay import DelayLine
from surgatt_ros.control.joints.smoother import Smoother
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.holder import Holder
from surgatt_ros.control.status import HolderState, Now, Reason
from surgatt_ros.control.virtual_arm import Joints, VirtualArm, trocar_for
from surgatt_ros.errors import InputError

LBR = Robot("lbr_med7")
STRANDED_M = 0.0015
DWELL_S = 0.6  # With the camera's delay and the joints' lag.


def test_virtual_joint_answers_a_step_as_a_delay_and_a_lag():
    arm = VirtualArm(np.zeros(2), Joints(np.array([0.02, 0.05]), np.array([0.013, 0.0])))
    arm.setpoint = np.ones(2)
    for elapsed_s in (0.01, 0.007, 0.023):
        arm.advance(elapsed_s)
    assert arm.joints == pytest.approx(1 - np.exp([-0.027 / 0.02, -0.04 / 0.05]))


@pytest.mark.parametrize("seed", [3, 473], ids=["ordinary", "short time constant under noise"])
@pytest.mark.parametrize("robot", ["lbr_med7", "ecm"])
def test_calibration_finds_each_lag_and_delay(robot, seed):
    options = hard_arm(robot, seed, calibrated=True)
    true = options["joints"]
    assert options["joint_lag_s"] == pytest.approx(true.lag_s + true.delay_s, abs=0.002)
    assert options["joint_delay_s"] == pytest.approx(true.delay_s, abs=0.004)


def test_calibration_names_a_joint_that_does_not_follow():
    with pytest.raises(InputError, match="lbr_A3 does not follow"):
        calibrate(LBR, Joints(np.where(np.arange(7) == 2, 1e6, 0.03)))


@pytest.mark.parametrize(
    ("given", "pedal", "problem", "moves"),
    [
        ({}, lambda cycle: True, "", False),
        ({}, lambda cycle: 10 < cycle < 50, "pedal was released", True),
        (
            {"trocar_m": tuple(trocar_for(LBR, LBR.home))},
            lambda cycle: cycle > 10,
            "Take it",
            False,
        ),
    ],
)
def test_exercise_moves_only_under_the_pedal_and_outside_the_body(given, pedal, problem, moves):
    run, arm, sent = (
        ExerciseRun(ExerciseSettings(robot="lbr_med7", **given)),
        VirtualArm(LBR.home),
        [],
    )
    for cycle in range(100):
        now = Now(*[100 + cycle / 100] * 2)
        arm.advance(0.01)
        run.on_joints(LBR.joint_names, arm.joints.tolist(), now.stamp_s, now)
        run.on_joints(["finger"], [0.0], 0.0, now)  # A gripper shares the topic.
        run.on_pedal(pedal(cycle), now)
        if setpoint := run.step(now):
            arm.setpoint = setpoint.positions
        sent.append(arm.setpoint)
    assert (problem in run.problem, bool(run.problem)) == (True, bool(problem))
    assert (np.ptp(sent, axis=0).any(), np.ptp(sent[49:], axis=0).any()) == (moves, False)


def test_whole_exercise_gives_the_lags_though_the_driver_repeats_its_messages():
    robot, lags_s = Robot("ecm"), np.array([0.02, 0.05, 0.03, 0.04])
    run, arm = ExerciseRun(ExerciseSettings(robot="ecm")), VirtualArm(robot.home, Joints(lags_s))
    for cycle in range(1400):
        now = Now(*[100 + cycle / 100] * 2)
        arm.advance(0.01)
        for _ in range(2):
            run.on_joints(robot.joint_names, arm.joints.tolist(), now.stamp_s, now)
        run.on_pedal(cycle > 10, now)
        if setpoint := run.step(now):
            arm.setpoint = setpoint.positions
    found = [lag.delay_s + lag.time_constant_s for lag in run.exercise.fit()]
    assert (run.ended, run.problem, found) == (True, "", pytest.approx(lags_s, abs=0.001))


def least_time_s(rig, start, settled_s):
    """What any controller needs for this way, with the shaft within 0.5 mm of the trocar.

    A joint's setpoint leads it by its lag times its speed. So the integral of the setpoint's
    distance from the shaft is fixed by the way, however the way is timed.
    """
    way = np.array(rig.trace.joints[start : start + round(settled_s * 100)])
    leads = np.diff(way, axis=0) * (rig.arm.kind.lag_s + rig.arm.kind.delay_s)
    area = sum(
        LBR.tip(joints + lead).offset(rig.trocar) - LBR.tip(joints).offset(rig.trocar)
        for joints, lead in zip(way[:-1], leads, strict=True)
    )
    return np.linalg.norm(area) / (STRANDED_M + 5e-4)


@cache
def settled_step(seed, calibrated):
    rig, start = run_step(
        seed, 1.8 if calibrated else 3.3, **hard_arm("lbr_med7", seed, calibrated)
    )
    settle(rig)
    return rig, start, measures.step_response(rig, start)[0]


ONE_WORKER = pytest.mark.xdist_group("settled_step")
TOO_UNEQUAL = pytest.mark.xfail(
    strict=True,
    reason="With every setpoint within 1.5 mm, this arm cannot step up or down so fast.",
)


@ONE_WORKER
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=TOO_UNEQUAL) for seed in (1, 2))])
@pytest.mark.parametrize(("calibrated", "settling_s"), [(True, 1.5), (False, 3)])
def test_step_settles_on_unequal_joints(seed, calibrated, settling_s):
    assert settled_step(seed, calibrated)[2] <= settling_s


@ONE_WORKER
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("calibrated", [True, False])
def test_step_that_the_setpoints_bound_slows_is_nearly_as_quick_as_it_can_be(seed, calibrated):
    rig, start, settled_s = settled_step(seed, calibrated)
    assert settled_s <= DWELL_S + 1.4 * least_time_s(rig, start, settled_s)


@ONE_WORKER
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("calibrated", "error_m"), [(True, 5e-4), (False, 1e-3)])
def test_step_on_unequal_joints_keeps_the_trocar(seed, calibrated, error_m):
    rig, _, _ = settled_step(seed, calibrated)
    assert measures.stranded_error_m(rig) <= STRANDED_M
    assert measures.rcm_error_m(rig) <= error_m
    assert (measures.violations(rig, ARMED), measures.faults(rig)) == ([], set())
    assert (Reason.SLOWED in {plan.cause.reason for plan in rig.trace.plans}) != calibrated


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize(("calibrated", "error_m"), [(True, 5e-4), (False, 1e-3)])
def test_no_episode_on_unequal_joints_breaks_a_limit(seed, calibrated, error_m):
    rig = run_episode(seed, **hard_arm("lbr_med7", seed, calibrated))
    assert measures.rcm_error_m(rig) <= error_m
    assert measures.stranded_error_m(rig) <= STRANDED_M
    assert (measures.violations(rig, ARMED), measures.faults(rig)) == ([], set())


@pytest.mark.parametrize(
    ("robot", "calibrated", "seed"),
    [
        pytest.param("lbr_med7", True, 459, id="sudden change of acceleration"),
        pytest.param("lbr_med7", True, 83, id="stop on joints with unequal delays"),
        pytest.param("lbr_med7", False, 775, id="jolt while lags are learned"),
        pytest.param("lbr_med7", False, 2024, id="braking path that ends too far out"),
        pytest.param("ecm", False, 109, id="sliding along the cone"),
        pytest.param("ecm", False, 366, id="joint speed while lags are learned"),
        pytest.param("ecm", False, 476, id="joint acceleration while lags are learned"),
    ],
)
def test_rare_episode_breaks_no_limit(robot, calibrated, seed):
    rig = run_episode(seed, **hard_arm(robot, seed, calibrated))
    assert measures.rcm_error_m(rig) <= (5e-4 if calibrated else 1e-3)
    assert (measures.violations(rig, ARMED), measures.faults(rig)) == ([], set())


def test_delay_line_interpolates_between_uneven_cycles():
    rng, delays_s = np.random.default_rng(0), np.array([0.023, 0.0, 0.004, 0.023, 0.01])
    steps_s, values = rng.uniform(0.002, 0.015, 30), rng.normal(size=(30, 5))
    line, times_s = DelayLine(delays_s, values[0]), np.cumsum(steps_s)
    found = [line.push(row, step_s) for row, step_s in zip(values, steps_s, strict=True)]
    wanted = [np.interp(times_s - s, times_s, values[:, j]) for j, s in enumerate(delays_s)]
    assert np.transpose(found) == pytest.approx(np.array(wanted))


def test_smoother_follows_a_steady_speed_by_its_lag_through_uneven_cycles():
    smoother, time_s = Smoother(np.zeros(1), 0.01), 0.0
    for step_s in (0.01, 0.002, 0.016, 0.007):
        time_s += step_s
        wanted = time_s + 0.01 * np.expm1(-time_s / 0.01)
        assert smoother.follow(np.array([time_s]), step_s) == pytest.approx([wanted])


def test_encoder_noise_alone_is_no_fault():
    rig, start = run_step(0, 2, robot="lbr_med7", joints=Joints(noise=5e-4, resolution=1e-5))
    assert (measures.faults(rig), measures.step_response(rig, start)[0] < 2) == (set(), True)


def test_arm_that_is_told_wrong_lags_slows_by_the_error_that_it_measures():
    joints = Joints(np.array([0.035, 0.03, 0.03, 0.03, 0.03, 0.03, 0.03]))
    rig, _ = run_step(0, 2, robot="lbr_med7", joints=joints, joint_lag_s=(0.03,) * 7)
    assert Reason.SLOWED in {plan.cause.reason for plan in rig.trace.plans}
    assert (measures.rcm_error_m(rig) < 1e-3, measures.faults(rig)) == (True, set())


def test_holder_that_is_shut_down_in_motion_leaves_the_shaft_on_the_trocar():
    rig = centring_rig(**hard_arm("lbr_med7", 1, calibrated=True))
    rig.press(1.0)
    rig.put_tool(1.0, 0)
    rig.run(0.7)
    last = rig.holder.halt()
    assert (last.final, LBR.tip(last.positions).rcm_error(rig.trocar) < 3e-4) == (False, True)


@pytest.mark.parametrize("robot", ["lbr_med7", "ecm"])
@pytest.mark.parametrize("seed", range(len(ROGUES)), ids=ROGUES)
def test_wrong_commands_get_no_further_than_a_millimetre(robot, seed):
    rig = run_rogue(seed, **hard_arm(robot, seed, calibrated=seed % 2 == 0))
    assert measures.rcm_error_m(rig) < 1e-3
    assert measures.overstep_m(rig) < 1e-3
    assert measures.stranded_error_m(rig) <= STRANDED_M
    assert ROGUES[seed] != "no pedal" or not np.ptp(rig.trace.setpoints, axis=0).any()


@pytest.mark.parametrize("calibrated", [True, False])
def test_killed_holder_leaves_the_shaft_near_the_trocar_and_a_new_one_brings_it_back(calibrated):
    rig = centring_rig(**hard_arm("lbr_med7", 2, calibrated))
    rig.holder = Holder(rig.holder.settings, run=operator.call)
    rig.press(1.0)
    rig.put_tool(0, 0.3)
    rig.run(1.2)
    rig.silent.add("holder")
    rig.run(1)
    assert 0.0005 < rig.trace.tips[-1].rcm_error(rig.trocar) <= STRANDED_M
    rig.holder, rig.silent = Holder(rig.holder.settings, run=operator.call), set()
    rig.press(1.0)
    rig.run(1.5)
    assert rig.holder.state is HolderState.ACTIVE
    assert measures.stranded_error_m(rig) <= STRANDED_M


def test_stored_bound_on_the_stranded_error_may_tighten_it_but_not_loosen_it():
    options = hard_arm("lbr_med7", 2, calibrated=True)
    tight, loose = (
        measures.stranded_error_m(run_step(2, 0.9, **options, max_stranded_error_m=bound_m)[0])
        for bound_m in (0.001, 0.02)
    )
    assert 0.0005 < tight < 0.0012 < loose <= STRANDED_M
