"""The event table of docs/safety.md, at hardware's timeouts, on simulated time."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import measures
import numpy as np
import pytest
from rig import centring_rig

from surgatt_ros.control.loop import Inputs, Loop
from surgatt_ros.control.messages import Command
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.holder import Holder, HolderSettings
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.status import Cause, HolderState, Now, PlannerState, Reason
from surgatt_ros.control.virtual_arm import Joints
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import SettingError


@pytest.fixture
def rig():
    """In full motion, towards a target that is still far."""
    return deepcopy(moving_rig())


@cache
def moving_rig():
    rig = centring_rig("lbr_med7")
    rig.press()
    rig.put_tool(1.0, 0)
    rig.run(0.7)
    assert measures.tip_speeds(rig)[-1] > 0.02
    return rig


def status(rig):
    return rig.trace.plans[-1].state, rig.trace.plans[-1].cause.reason


def assert_stops(rig, within_s):
    start = len(rig.trace.tips)
    rig.run(within_s + 0.3)
    assert measures.time_to_rest_s(rig, start) <= within_s
    assert measures.rcm_error_m(rig) < 2e-4


def assert_needs_a_new_press(rig):
    before = rig.arm.setpoint
    rig.run(1)
    assert (rig.arm.setpoint == before).all()
    rig.press()
    rig.run(0.6)
    assert measures.tip_speeds(rig)[-1] > 0.005


@pytest.mark.parametrize(
    ("part", "timeout_s", "reason"),
    [
        ("joints", 0.05, Reason.JOINTS_SILENT),
        ("pedal", 0.2, Reason.PEDAL_SILENT),
        ("camera", 0.3, Reason.TARGET_SILENT),
        ("holder", 0.0, Reason.HOLDER_SILENT),
        ("planner", 0.0, Reason.HOLDER_FAULT),
    ],
)
def test_silence_brakes_and_latches(rig, part, timeout_s, reason):
    rig.silent.add(part)
    assert_stops(rig, timeout_s + 0.3)
    if part == "planner":
        assert (rig.holder.state, rig.holder.cause.reason) == (
            HolderState.FAULT,
            Reason.COMMAND_SILENT,
        )
    assert part == "holder" or measures.violations(rig) == []
    rig.silent.clear()
    rig.run(0.01)
    assert status(rig) == (PlannerState.FAULT, reason)
    assert_needs_a_new_press(rig)


def test_briefly_late_command_brakes_and_resumes_smoothly(rig):
    rig.silent.add("planner")
    rig.run(0.07)
    assert rig.holder.state is HolderState.BRAKING
    rig.silent.clear()
    rig.run(0.3)
    assert (rig.holder.state, status(rig)[0]) == (HolderState.ACTIVE, PlannerState.TRACKING)
    assert measures.violations(rig) == []


def test_pedal_that_is_down_from_the_start_moves_nothing():
    rig = centring_rig("lbr_med7")
    rig.pedal = True
    rig.put_tool(0.4, 0)
    rig.run(0.5)
    assert status(rig) == (PlannerState.DISABLED, Reason.NEEDS_PRESS)
    assert_needs_a_new_press(rig)


def test_released_arm_can_be_guided_by_hand_and_rearmed_without_a_jump(rig):
    rig.pedal = False
    assert_stops(rig, 0.3)
    assert rig.holder.step(rig.now) is None
    rig.arm.joints = rig.arm.setpoint = guided = rig.arm.joints + np.eye(7)[6] * 0.5
    rig.put_tool(0, 0)
    rig.press()
    assert rig.holder.state is HolderState.ACTIVE
    assert rig.arm.setpoint == pytest.approx(guided)


def test_invalid_target_holds_and_resumes_after_a_delay(rig):
    rig.valid = False
    assert_stops(rig, 0.35)
    assert status(rig) == (PlannerState.HOLD, Reason.TARGET_INVALID)
    rig.valid = True
    rig.run(0.28)
    assert status(rig) == (PlannerState.HOLD, Reason.TARGET_RESUMING)
    rig.run(0.1)
    assert status(rig)[0] is PlannerState.TRACKING


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"min_confidence": 0.95}, Reason.TARGET_UNCONFIDENT),
        ({"field_of_view_deg": None}, Reason.NO_CAMERA_MODEL),
    ],
)
def test_other_holds(options, reason):
    rig = centring_rig("ecm", **options)
    rig.press()
    assert status(rig) == (PlannerState.HOLD, reason)


def target(time_s, x=0.9):
    return Observation(time_s, True, 0.9, (x, 0.5), (x, 0.5, 0.1, 0.1))


@pytest.mark.parametrize(
    ("send", "reason"),
    [
        (lambda r: r.planner.on_observation(target(r.time_s, np.nan), r.now), Reason.NON_FINITE),
        (lambda r: r.planner.on_observation(target(r.time_s, 640), r.now), Reason.NON_FINITE),
        (lambda r: r.planner.on_observation(target(0), r.now), Reason.BAD_STAMP),
        (lambda r: r.planner.on_observation(target(r.time_s + 9), r.now), Reason.BAD_STAMP),
        (
            lambda r: r.planner.on_joints(r.robot.joint_names[:1], [0], r.time_s, r.now),
            Reason.UNKNOWN_JOINT,
        ),
        (
            lambda r: r.planner.on_joints(r.robot.joint_names, [np.inf] * 7, r.time_s, r.now),
            Reason.NON_FINITE,
        ),
        (lambda r: r.planner.on_jog(np.full(3, np.nan), 0, r.time_s, r.now), Reason.NON_FINITE),
    ],
)
def test_one_bad_message_latches(rig, send, reason):
    send(rig)
    assert_stops(rig, 0.3)
    assert status(rig) == (PlannerState.FAULT, reason)
    assert_needs_a_new_press(rig)


def test_stamp_on_receipt_serves_a_bad_clock():
    rig = centring_rig("ecm", stamp_on_receipt=True)
    rig.press()
    rig.planner.on_observation(target(0), rig.now)
    rig.run(0.01)
    assert status(rig)[0] is PlannerState.TRACKING


def test_time_going_back_needs_a_new_press(rig):
    rig.time_s -= 50
    rig.silent.add("camera")
    rig.run(0.01)
    assert status(rig) == (PlannerState.FAULT, Reason.TIME_JUMP)
    rig.run(0.5)
    assert measures.tip_speeds(rig)[-1] < 5e-4


def test_clock_that_is_set_forward_is_a_jump(rig):
    plan = rig.planner.step(Now(rig.time_s + 0.01, rig.time_s + 0.3))
    assert plan.cause.reason is Reason.TIME_JUMP


def test_stalled_planner_does_not_go_on(rig):
    plan = rig.planner.step(Now(rig.time_s + 0.4, rig.time_s + 0.4))
    assert (plan.cause.reason, plan.command.velocities.any()) == (Reason.STALLED, False)


def test_repeated_frames_are_a_fault_only_in_motion(rig):
    rig.frame_repeated = True
    assert_stops(rig, 0.55)
    assert status(rig) == (PlannerState.FAULT, Reason.FROZEN_IMAGE)
    rig.put_tool(0, 0)
    rig.press()
    rig.run(2)
    assert status(rig) == (PlannerState.TRACKING, Reason.CENTRED)


@pytest.mark.parametrize(("robot", "joint"), [("lbr_med7", 0), ("ecm", 0)])
def test_blocked_joint_is_a_following_error(robot, joint):
    lags = np.full(len(Robot(robot).home), 0.03)
    lags[joint] = 1e6
    rig = centring_rig(robot, joints=Joints(lags))
    rig.press()
    rig.put_tool(0.3, 0)
    rig.run(1.5)
    assert rig.holder.cause.reason is Reason.FOLLOWING_ERROR
    assert status(rig) == (PlannerState.FAULT, Reason.HOLDER_FAULT)


def test_planner_says_once_that_the_holder_has_stopped_the_arm(rig):
    rig.holder.fail(Cause(Reason.HOLDER_FAULT, "It is shutting down."))
    rig.run(0.1)
    assert str(rig.trace.plans[-1].cause) == "The holder has stopped the arm. It is shutting down."


def test_wrong_trocar_refuses_to_arm():
    rig = centring_rig("lbr_med7", trocar_error_m=np.array([0, 0.02, 0]))
    rig.put_tool(0.4, 0)
    rig.press()
    rig.run(1)
    assert status(rig) == (PlannerState.FAULT, Reason.OFF_TROCAR)
    assert measures.tip_speeds(rig).max() == 0


def braking(time_s, speed):
    """A path with this point in its middle."""
    rows = np.outer([0, speed, 0], np.eye(7)[0])
    return {"braking_times_s": np.array([0.02, time_s, 0.1]), "braking_velocities": rows}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"planner_id": "other"}, Reason.SECOND_PLANNER),
        ({"joint_names": list("abcdefg")}, Reason.UNKNOWN_JOINT),
        ({"velocities": np.full(7, np.nan)}, Reason.NON_FINITE),
        (braking(np.nan, 0.1), Reason.NON_FINITE),
        (braking(0.05, np.nan), Reason.NON_FINITE),
        (braking(0.05, 0.9), Reason.COMMAND_TOO_FAST),
        ({"velocities": np.array([0.52, *[0] * 6])}, Reason.COMMAND_TOO_FAST),
        ({"stamp_s": 0.0}, Reason.BAD_STAMP),
    ],
)
def test_holder_refuses_a_bad_command(rig, change, reason):
    rig.holder.on_command(replace(rig.trace.plans[-1].command, **change), rig.now)
    assert_stops(rig, 0.3)
    assert (rig.holder.state, rig.holder.cause.reason) == (HolderState.FAULT, reason)
    assert measures.violations(rig) == []


@pytest.mark.parametrize("side", [-1, 1])
def test_holder_keeps_the_joints_limits_under_a_reckless_planner(side):
    holder = Holder(HolderSettings(robot="ecm", joint_lag_s=0))
    robot, rolls = holder.robot, [side * 1.3]
    full = (robot.joint_names, side * robot.max_speed * (0, 0, 0, 1), np.zeros(0), np.zeros((0, 4)))
    for cycle in range(80):
        now = Now(*[100 + cycle / 100] * 2)
        holder.on_joints(robot.joint_names, [0, 0, 0.1, rolls[-1]], now.stamp_s, now)
        holder.on_pedal(cycle > 0, now)
        holder.on_command(Command(now.stamp_s, "reckless", 0, cycle == 0, *full), now)
        if setpoint := holder.step(now):
            rolls.append(setpoint.positions[3])
    assert holder.cause.reason is Reason.JOINT_LIMIT
    assert 1.54 < abs(rolls[-1]) <= 1.552 + 1e-4
    speeds = np.append(0, np.abs(np.diff(rolls))) / 0.01
    assert np.diff(speeds).max() / 0.01 == pytest.approx(robot.max_acceleration[3])


def test_holder_matches_joints_by_name(rig):
    command = rig.trace.plans[-1].command
    reverse = replace(
        command,
        joint_names=command.joint_names[::-1],
        velocities=command.velocities[::-1],
        braking_velocities=command.braking_velocities[:, ::-1],
    )
    rig.holder.on_command(reverse, rig.now)
    assert rig.holder.step(Now(rig.time_s + 0.01, rig.time_s + 0.01)).velocities == pytest.approx(
        command.velocities, abs=5e-3
    )


def test_restarted_holder_does_not_join_a_press(rig):
    rig.holder = Holder(rig.holder.settings)
    assert_stops(rig, 0.3)
    assert rig.holder.cause.reason is Reason.NEEDS_PRESS
    assert_needs_a_new_press(rig)


def test_seeded_holder_starts_from_the_arms_own_setpoint():
    rig = centring_rig("ecm")
    rig.holder = Holder(rig.holder.settings, seeded=True)
    rig.press()
    assert rig.holder.cause.reason is Reason.SEED_SILENT
    rig.pedal = False
    rig.run(0.1)
    seed = rig.arm.joints + 1e-4
    rig.holder.on_seed(rig.robot.joint_names, seed.tolist(), rig.time_s, rig.now)
    rig.pedal = True
    rig.run(0.01)
    assert (rig.arm.setpoint == seed).all()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "robot is not set"),
        ({"robot": "lbr_med7"}, "trocar_m is not set"),
        ({"robot": "ur5"}, "robot is 'ur5'"),
        ({"robot": "ecm", "dwel_s": 1}, r"dwel_s is unknown\. Is it dwell_s"),
        ({"robot": "ecm", "max_tip_speed_m_s": 30}, "max_tip_speed_m_s is 30"),
        ({"robot": "ecm", "trocar_m": (0, 0, 1)}, "trocar_m is not"),
        ({"robot": "ecm", "insertion_range_m": (0.1, 0.05)}, "insertion_range_m"),
        ({"robot": "ecm", "stop_error": 0.2}, "stop_error must be less"),
        ({"robot": "ecm", "joint_lag_s": (0.03, 0.03)}, "one for each of yaw, pitch"),
        ({"robot": "ecm", "joint_delay_s": 0.05}, "part of joint_lag_s"),
        ({"robot": "ecm", "up": (0, 0, 0)}, "up is"),
    ],
)
def test_wrong_parameter_is_named(values, cause):
    with pytest.raises(SettingError, match=cause):
        Planner(PlannerSettings.parse(values))


@pytest.mark.parametrize("late_s", [0.03, 0.09])
def test_late_holder_cycle_makes_no_jump(rig, late_s):
    before = rig.robot.tip(rig.arm.setpoint).position
    setpoint = rig.holder.step(Now(*[rig.time_s + late_s] * 2))
    assert np.linalg.norm(rig.robot.tip(setpoint.positions).position - before) < 0.0005


def test_pedal_that_comes_back_pressed_after_a_silence_arms_nothing():
    rig = centring_rig("lbr_med7")
    rig.put_tool(0.4, 0)
    rig.run(0.2)
    rig.silent.add("pedal")
    rig.run(0.3)
    rig.pedal, rig.silent = True, set()
    assert_needs_a_new_press(rig)


@pytest.mark.parametrize("box", [(0.9, 0.5, -0.1, 0.1), (0.9, 0.5, 0.1, -0.1)])
def test_box_of_negative_size_is_a_fault(rig, box):
    rig.planner.on_observation(replace(target(rig.time_s), box=box), rig.now)
    rig.run(0.01)
    assert status(rig) == (PlannerState.FAULT, Reason.NON_FINITE)


def test_cycles_that_a_target_cuts_short_keep_the_motion_smooth(rig):
    planner, holder, rng = rig.planner, rig.holder, np.random.default_rng(0)
    for elapsed_s in rng.choice([0.0002, 0.004, 0.01, 0.012], 60):
        rig.time_s += elapsed_s
        rig.arm.advance(elapsed_s)
        planner.on_observation(target(rig.time_s, x=1.0), rig.now)
        plan, setpoint = Loop(planner, holder).control(Inputs(rig.now, rig.arm.joints, True))
        rig.arm.setpoint = setpoint.positions
        assert (plan.state, plan.cause.reason) == (PlannerState.TRACKING, Reason.NONE)
        assert rig.robot.tip(rig.arm.joints).rcm_error(rig.trocar) < 2e-4


def test_holder_brakes_on_its_own_pedal_whatever_the_planner_says(rig):
    command = rig.trace.plans[-1].command
    rig.tamper = lambda new: replace(command, stamp_s=new.stamp_s)
    rig.pedal = False
    assert_stops(rig, 0.3)
    assert rig.holder.state is HolderState.IDLE


def test_holder_takes_one_request_for_each_press(rig):
    rig.holder.fail(Cause(Reason.FOLLOWING_ERROR))
    command = rig.trace.plans[-1].command
    rig.tamper = lambda new: replace(command, stamp_s=new.stamp_s, activation=99)
    assert_stops(rig, 0.3)
    assert rig.holder.cause.reason is Reason.NEEDS_PRESS


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"max_tip_speed_m_s": 0.01}, Reason.TIP_TOO_FAST),
        ({"max_pivot_rad": 0.15}, Reason.LEAVES_CONE),
    ],
)
def test_holder_keeps_limits_that_the_planner_does_not_know(rig, limit, reason):
    rig.holder.set_limits(CheckedLimits(**limit))
    rig.run(0.4)
    assert (rig.holder.state, rig.holder.cause.reason) == (HolderState.FAULT, reason)


@pytest.mark.parametrize("joints", [None, Joints()], ids=["calibrated", "uncalibrated"])
@pytest.mark.parametrize(
    "late", [{"planner"}, {"holder"}, {"planner", "holder"}], ids=["planner", "holder", "both"]
)
def test_hiccups_at_full_speed_are_no_fault(joints, late):
    rig = centring_rig("lbr_med7", joints=joints)
    rig.press()
    rig.put_tool(1.5, 0.3)
    rig.run(0.8)
    for seconds in (0.02, 0.04, 0.07):
        rig.silent = late
        rig.run(seconds)
        rig.silent = set()
        rig.run(0.3)
    assert (measures.faults(rig), measures.rcm_error_m(rig) < 6e-4) == (set(), True)


def test_braking_path_that_does_not_brake_is_not_followed_after_the_release():
    rig = centring_rig("ecm")
    rig.press()
    rolling = np.array([0, 0, 0, 0.3])
    endless = {"braking_times_s": np.array([1.9]), "braking_velocities": rolling[None]}
    rig.tamper = lambda command: replace(command, velocities=rolling, **endless)
    rig.run(0.2)
    rig.pedal, before = False, rig.arm.setpoint[3]
    rig.run(1)
    assert (before > 0.04, rig.arm.setpoint[3] - before < 0.01) == (True, True)


def test_braking_path_that_ends_too_deep_is_cut_short_without_a_jolt():
    rig = centring_rig("ecm", insertion_range_m=(0.04, 0.092))
    rig.press()
    inward = np.array([0, 0, 0.01, 0])  # 1 mm in 0.1 s, and then 2 mm more to stop.
    path = {"braking_times_s": np.array([0.02, 0.4]), "braking_velocities": inward * [[1], [0]]}
    rig.tamper = lambda command: replace(command, velocities=inward, **path)
    rig.run(0.1)
    rig.silent.add("planner")
    rig.run(0.6)
    assert rig.holder.cause.reason is Reason.LEAVES_INSERTION_RANGE
    assert 0.0915 < rig.trace.tips[-1].insertion(rig.trocar) < 0.0925
    braking = np.diff(np.array(rig.trace.setpoints[-60:])[:, 2], 2) / 0.01**2
    assert np.abs(braking).max() < 0.4 * rig.robot.max_acceleration[2]
