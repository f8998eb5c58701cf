"""The study modes, the jog and the joystick, on simulated time."""

import measures
import numpy as np
import pinocchio as pin
import pytest
from rig import Rig

from surgatt_ros.control.joystick import JoySettings, Joystick
from surgatt_ros.control.status import HolderState, PlannerState, Reason
from surgatt_ros.data.observation import Observation


def jog(rig, angular, advance, seconds):
    for _ in range(round(seconds / 0.05)):
        rig.planner.on_jog(np.array(angular, float), advance, rig.time_s, rig.now)
        rig.run(0.05)


@pytest.mark.parametrize("robot", ["lbr_med7", "ecm"])
@pytest.mark.parametrize(
    ("axes", "motion"),
    [
        ([1, 0, 0, 0], [0, -0.2, 0, 0]),
        ([0, 1, 0, 0], [0.2, 0, 0, 0]),
        ([0, 0, 1, 0], [0, 0, -0.4, 0]),
        ([0, 0, 0, -1], [0, 0, 0, -0.008]),
    ],
)
def test_each_stick_moves_its_own_way_with_no_camera(robot, axes, motion):
    rig = Rig(robot, mode="manual", field_of_view_deg=None)
    rig.silent.add("camera")
    rig.press()
    stick = Joystick(JoySettings())
    stick.on_joy([0.0] * 4, [0], 0.0)
    stick.on_joy(axes, [1], 0.05)
    jog(rig, *stick.jog(0.05), seconds=0.5)
    rig.planner.on_jog(np.zeros(3), 0.0, rig.time_s, rig.now)
    rig.run(0.4)
    first, last = rig.trace.tips[0], rig.trace.tips[-1]
    turn = pin.log3(first.rotation.T @ last.rotation)
    assert turn == pytest.approx(np.array(motion[:3]) / 2, abs=0.015)
    assert last.insertion(rig.trocar) - 0.09 == pytest.approx(motion[3] / 2, abs=5e-4)
    assert (measures.violations(rig), measures.rcm_error_m(rig) < 2e-4) == ([], True)
    assert rig.trace.plans[-1].cause.reason is Reason.MANUAL


def test_manual_mode_ignores_the_target_whatever_it_is():
    rig = Rig("lbr_med7", mode="manual")
    rig.press()
    rig.put_tool(0.4, 0)
    rig.run(1)
    assert measures.tip_speeds(rig).max() == 0
    rig.frame_repeated = True
    rig.planner.on_observation(Observation(0, True, 0.9, (np.nan, 0), (0, 0, 0, 0)), rig.now)
    jog(rig, [0, 0.1, 0], 0, seconds=0.6)
    assert rig.trace.plans[-1].state is PlannerState.JOG


def test_jog_needs_the_pedal():
    rig = Rig("lbr_med7", mode="manual")
    jog(rig, [0, 0.2, 0], 0, seconds=0.5)
    assert measures.tip_speeds(rig).max() == 0


def test_shadow_plans_what_attention_would_and_moves_nothing():
    live, shadow = (Rig("lbr_med7", mode=m, assistant=False) for m in ("attention", "shadow"))
    for rig in (live, shadow):
        rig.press()
        rig.put_tool(0.3, 0.05)
        rig.run(0.6)
    withheld = shadow.trace.plans[-1].shadow
    assert withheld.state is PlannerState.TRACKING
    assert withheld.twist[:3] == pytest.approx(live.trace.plans[-1].twist[:3], abs=0.003)
    assert np.linalg.norm(withheld.twist[:3]) > 0.02
    shadow.frame_repeated = True
    jog(shadow, [0, 0.3, 0], -0.005, seconds=0.5)
    assert shadow.trace.plans[-1].state is PlannerState.JOG
    commands = [plan.command for plan in shadow.trace.plans]
    assert all(command.released and not command.velocities.any() for command in commands)
    assert shadow.holder.state is HolderState.IDLE
    assert np.ptp(shadow.trace.setpoints, axis=0).max() == 0


def test_dead_joystick_releases_and_does_not_press_again_by_coming_back():
    stick = Joystick(JoySettings())
    stick.on_joy([0.0], [1], 0.0)
    assert (stick.is_pressed(0.0), stick.problem()) == (False, "Release the button, then press it.")
    stick.on_joy([0.0], [0], 0.05)
    stick.on_joy([1.0], [1], 0.1)
    assert stick.is_pressed(0.29)
    assert (stick.is_pressed(0.31), stick.jog(0.31)) == (False, ((0, 0, 0), 0))
    stick.on_joy([1.0], [1], 1.0)
    assert not stick.is_pressed(1.0)


@pytest.mark.parametrize(
    ("axes", "buttons", "pressed", "problem"),
    [
        ([], [1], True, ""),
        ([0.1, -0.1], [1], True, ""),
        ([0, 0, 1.0], [1], True, "Axis 2 is ignored"),
        ([np.nan], [1], False, "not finite"),
        ([], [], False, "no button 0"),
    ],
)
def test_odd_devices_jog_nothing(axes, buttons, pressed, problem):
    stick = Joystick(JoySettings())
    stick.on_joy(axes, [0], 0.0)
    stick.on_joy(axes, buttons, 0.05)
    assert (stick.is_pressed(0.05), stick.jog(0.05)) == (pressed, ((0, 0, 0), 0))
    assert problem in stick.problem() and bool(problem) == bool(stick.problem())
