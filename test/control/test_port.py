"""The scope must be in its port: where it pivots, when it may turn, and about which cone."""

import math
import os
from dataclasses import replace

import measures
import numpy as np
import pytest
from rig import centring_rig

from surgatt_ros.api import Controller
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.holder import Holder
from surgatt_ros.control.status import HolderState, PlannerState, Reason
from surgatt_ros.control.virtual_arm import Joints, trocar_for

ROBOTS = {name: Robot(name) for name in ("lbr_med7", "ecm")}
NARROW_RAD = 0.1


def jog(rig, seconds, turn=(0, 0, 0), advance=0.0):
    for _ in range(round(seconds / 0.1)):
        rig.planner.on_jog(np.array(turn, float), advance, rig.time_s, rig.now)
        rig.run(0.1)


def guide(rig, move_m):
    """Shift the scope by hand, along its own axes."""
    rig.pedal = False
    while rig.holder.has_arm:
        rig.run(0.1)
    rig.run(0.3)
    joints = rig.arm.joints
    for _ in range(200):
        joints = joints + np.linalg.pinv(rig.robot.jacobian(joints))[:, :3] @ move_m / 200
    rig.arm.joints = rig.arm.setpoint = joints
    rig.run(0.1)
    rig.trace.tips.clear()
    rig.trace.setpoints.clear()


def turned_rad(rig):
    first = rig.trace.tips[0].rotation
    return max(np.abs(tip.rotation - first).max() for tip in rig.trace.tips)


@pytest.mark.parametrize(
    ("robot", "back_m"), [("lbr_med7", 0.055), ("lbr_med7", 0.12), ("ecm", 0.08)]
)
def test_withdrawn_scope_neither_tracks_nor_recalls_nor_pivots(robot, back_m):
    rig = centring_rig(robot)
    rig.run(0.1)
    rig.planner.obey("store_view", rig.now)
    guide(rig, np.array([0, 0, -back_m]))
    rig.put_tool(0.4, 0)
    rig.press()
    rig.run(0.6)
    rig.planner.obey("recall_view", rig.now)
    rig.run(0.3)
    assert measures.tip_speeds(rig).max() < 1e-6
    plan = rig.trace.plans[-1]
    assert (plan.state, plan.cause.reason.name) == (PlannerState.HOLD, "WITHDRAWN")
    jog(rig, 0.3, turn=(0.3, 0.3, 0.3))
    assert turned_rad(rig) < 1e-4


def test_jog_slides_a_withdrawn_scope_back_in_and_then_it_tracks():
    rig = centring_rig("lbr_med7", insertion_m=0.025, joints=Joints(noise=1e-4, resolution=1e-5))
    rig.press(0.5)
    jog(rig, 1.5, turn=(0.3, 0, 0.3), advance=0.02)
    assert (rig.trace.tips[-1].insertion(rig.trocar) > 0.032, turned_rad(rig) < 1e-3) == (
        True,
        True,
    )
    jog(rig, 1.0, advance=0.02)
    rig.put_tool(0.4, 0)
    rig.run(1.5)
    assert (rig.trace.plans[-1].state, measures.faults(rig)) == (PlannerState.TRACKING, set())
    assert turned_rad(rig) > 0.05


@pytest.mark.parametrize("joint", [0, 3], ids=["pivot", "roll"])
def test_holder_alone_keeps_a_withdrawn_scope_from_turning(joint):
    rig = centring_rig("ecm", start=np.array([0, 0, 0.02, 0]))
    rig.tamper = lambda command: replace(command, velocities=np.eye(4)[joint] * 0.05)
    for _ in range(4):
        rig.press(0.3)
        rig.run(0.3)
    assert turned_rad(rig) < 0.005
    assert (rig.holder.state, rig.holder.cause.reason.name) == (
        HolderState.FAULT,
        "TURNS_WITHDRAWN",
    )


@pytest.mark.parametrize(
    ("off_m", "stored"),
    [(0.0012, {}), (0.0017, {}), (0.0045, {}), (0.012, {"max_rcm_error_m": 0.02})],
)
def test_scope_pivots_where_it_lay_press_after_press(off_m, stored):
    rig = centring_rig("lbr_med7", trocar_error_m=np.array([0, off_m, 0]), **stored)
    for side in (0.4, -0.4, 0.4):
        rig.put_tool(side, 0.1)
        rig.press(0.3)
        rig.run(0.9)
    assert (turned_rad(rig) > 0.1, measures.faults(rig)) == (True, set())
    assert measures.rcm_error_m(rig) < 0.001


def test_each_placing_by_hand_gives_its_own_pivot_until_it_is_too_far():
    rig = centring_rig("lbr_med7", joints=Joints.of_kind("realistic", ROBOTS["lbr_med7"]))
    rig.press(0.5)
    guide(rig, np.array([0.003, 0, 0]))
    rig.trocar = trocar_for(rig.robot, rig.arm.joints)
    rig.put_tool(0.3, 0)
    rig.press(0.5)
    rig.run(1.5)
    assert (turned_rad(rig) > 0.05, measures.faults(rig)) == (True, set())
    assert measures.rcm_error_m(rig) < 0.001
    guide(rig, np.array([0.004, 0.004, 0]))
    rig.press()
    assert rig.trace.plans[-1].cause.reason is Reason.OFF_TROCAR


def run(robot, joints, seconds=0.8, turn=(0, 0.4, 0, 0), **more):
    """Start a controller, push the stick, and drop it. Returns the joints and its last word."""
    arm = ROBOTS[robot]
    given = {"trocar_m": tuple(trocar_for(arm, arm.home)), "max_pivot_rad": NARROW_RAD, **more}
    controller = Controller(robot=robot, mode="manual", joint_lag_s=[0.0] * len(joints), **given)
    for cycle in range(round(seconds * 100)):
        motion = controller.step(cycle / 100, joints, cycle > 0, jog=turn)
        joints = joints if motion.positions is None else motion.positions
    return joints, motion


def pivot_rad(robot, joints):
    arm = ROBOTS[robot]
    return math.acos(min(1.0, arm.tip(joints).shaft @ arm.tip(arm.home).shaft))


@pytest.mark.parametrize("seconds", [0.3, 1.2], ids=["ended in motion", "ended at the rim"])
@pytest.mark.parametrize("robot", ROBOTS)
def test_cone_does_not_creep_over_restarts(robot, seconds):
    joints = ROBOTS[robot].home
    for _ in range(3):
        joints, motion = run(robot, joints, seconds)
        run(robot, ROBOTS[robot].home, 0.1, turn=(0, 0, 0, 0))  # A simulation of the same port.
    assert (NARROW_RAD - 0.02 < pivot_rad(robot, joints) <= NARROW_RAD, motion.state) == (
        True,
        "JOG",
    )


def test_restart_keeps_the_pivot_too():
    arm = ROBOTS["lbr_med7"]
    port, joints = trocar_for(arm, arm.home), arm.home
    given = {"trocar_m": np.add(port, (0, 0.0017, 0)), "pivot_axis": tuple(arm.tip(joints).shaft)}
    for side in (1, -1, 1, -1):
        joints, _ = run("lbr_med7", joints, turn=(0, 0.1 * side, 0, 0), **given)
        assert arm.tip(joints).rcm_error(port) < 0.0005


def test_scope_that_a_hand_has_moved_between_runs_gets_a_cone_of_its_own():
    run("ecm", ROBOTS["ecm"].home, 2.0)
    placed = ROBOTS["ecm"].home - (0, 0.08, 0, 0)
    joints, _ = run("ecm", placed, 1.5)
    turned = math.dist(*(ROBOTS["ecm"].tip(each).shaft for each in (placed, joints)))
    assert turned == pytest.approx(NARROW_RAD, abs=0.01)


def test_holder_that_restarts_alone_keeps_its_own_cone():
    rig = centring_rig("ecm", mode="manual")
    narrow = rig.holder.settings.model_copy(update={"max_pivot_rad": NARROW_RAD})
    for _ in range(3):
        rig.holder = Holder(narrow, run=lambda write: write())
        rig.press(0.3)
        jog(rig, 0.6, turn=(0, 0.4, 0))
        assert rig.holder.cause.reason is Reason.LEAVES_CONE
    assert pivot_rad("ecm", rig.arm.joints) < NARROW_RAD + 0.005


def test_cone_is_kept_without_a_home_and_nothing_moves_where_it_cannot_be(tmp_path, monkeypatch):
    (blocked := tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(blocked))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    home = ROBOTS["ecm"].home
    assert 0.08 < pivot_rad("ecm", run("ecm", run("ecm", home)[0])[0]) <= NARROW_RAD
    monkeypatch.setenv("TMPDIR", str(blocked))
    joints, motion = run("ecm", home)
    assert (pivot_rad("ecm", joints) < 1e-6, "set pivot_axis" in motion.reason) == (True, True)
    assert pivot_rad("ecm", run("ecm", home, pivot_axis=ROBOTS["ecm"].tip(home).shaft)[0]) > 0.08


def test_spoilt_and_old_placings_are_passed_over_and_cleared(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    joints, _ = run("ecm", ROBOTS["ecm"].home)
    old = set(tmp_path.rglob("*.json"))
    assert len(old) == 2
    for path in old:
        path.write_bytes(b"\0\xff")
        os.utime(path, (0, 0))
    assert run("ecm", joints, 0.2)[1].state == "JOG"
    assert len(set(tmp_path.rglob("*.json")) - old) == len(list(tmp_path.rglob("*.json"))) == 2
