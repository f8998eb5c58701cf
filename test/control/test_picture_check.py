"""The picture must answer the arm, on default settings and the realistic arm."""

from dataclasses import replace

import measures
import numpy as np
import pytest
from rendering import render
from rig import PERIOD_S
from wrong_camera import Flaws, WrongCameraRig

from surgatt_ros.api import AttentionTracker, Controller
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.control.virtual_arm import Joints
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument

pytestmark = pytest.mark.slow
EITHER_EVIDENCE = pytest.mark.parametrize("has_pictures", [True, False])
EITHER_POLICY = pytest.mark.parametrize("assistant", [False, True])
TIME = {False: 1, True: 2.5}  # The assistant pans at a third of plain centring's gain.


def started(flaws, has_pictures, shown=0.33, **options):
    joints = Joints.of_kind("realistic", robot := Robot("ecm"))
    options |= {"joints": joints, **joints.parameters(robot)}
    rig = WrongCameraRig("ecm", flaws, has_pictures, noise=0.004, **options)
    rig.show_tool(complex(shown))
    rig.press(0.4 + flaws.delay_s)
    return rig


def until_a_fault(rig, seconds):
    for _ in range(round(seconds / 0.2)):
        rig.run(0.2)
        if rig.trace.plans[-1].state is PlannerState.FAULT:
            break
    return rig.trace.plans[-1].cause


def turn_deg(rig, start=0):
    shafts = np.array([tip.shaft for tip in rig.trace.tips[start:]])
    return np.degrees(np.linalg.norm(shafts - shafts[0], axis=1).max())


def was_in_view(rig):
    return all(abs(place.real) < 0.5 and abs(place.imag) < 9 / 32 for place in rig.shown)


@EITHER_EVIDENCE
@EITHER_POLICY
@pytest.mark.parametrize(
    ("flaws", "shown"),
    [
        (Flaws(turn_deg=75), 0.35),
        (Flaws(turn_deg=-90), -0.3 + 0.1j),
        (Flaws(turn_deg=180), 0.22j),
        (Flaws(is_mirrored=True), 0.3 - 0.1j),
    ],
)
def test_turned_or_mirrored_picture_is_a_fault_before_the_tool_is_lost(
    flaws, shown, has_pictures, assistant
):
    rig = started(flaws, has_pictures, shown, assistant=assistant)
    cause = until_a_fault(rig, 4)
    assert cause.reason is Reason.PICTURE_TURNED
    assert "camera head" in str(cause)
    assert was_in_view(rig)
    assert measures.tip_speeds(rig).sum() * PERIOD_S < 0.02


@EITHER_POLICY
def test_head_that_is_turned_while_the_pedal_is_down_is_noticed_and_its_angle_named(assistant):
    rig = started(Flaws(), has_pictures=True, assistant=assistant)
    assert until_a_fault(rig, 1.6 * TIME[assistant]).reason is Reason.CENTRED
    rig.flaws = Flaws(turn_deg=120)
    rig.show_tool(-0.3 + 0j)
    detail = until_a_fault(rig, 4).detail
    assert int(detail.split("by ")[1].split("°")[0]) == pytest.approx(120, abs=8)


def test_picture_that_goes_the_wrong_way_only_once_is_no_fault():
    rig = started(Flaws(turn_deg=120), has_pictures=True, shown=0.25, assistant=False)
    assert until_a_fault(rig, 1.0).reason is Reason.CHECKING_PICTURE
    rig.flaws, shown = Flaws(), rig.shown[-1]
    rig.show_tool(shown)
    assert until_a_fault(rig, 3).reason is Reason.CENTRED


@EITHER_POLICY
def test_slightly_turned_head_still_centres(assistant):
    rig = started(Flaws(turn_deg=25), has_pictures=True, assistant=assistant)
    assert until_a_fault(rig, 2.4 * TIME[assistant]).reason is Reason.CENTRED
    assert abs(rig.shown[-1]) < 0.1


@EITHER_EVIDENCE
@EITHER_POLICY
def test_smear_is_chased_only_a_little_and_only_once(has_pictures, assistant):
    rig = started(Flaws(smear=0.3 + 0.1j), has_pictures, assistant=assistant)
    assert until_a_fault(rig, 4).reason is Reason.TARGET_ON_LENS
    rig.press()
    rig.run(1)
    assert rig.trace.plans[-1].state is PlannerState.HOLD
    assert turn_deg(rig) < 10

    rig.flaws, start = Flaws(), len(rig.trace.tips)
    rig.show_tool(-0.3 + 0j)
    rig.run(1.5)
    assert turn_deg(rig, start) > 3


def stuck_after_travelling(has_pictures, assistant):
    """An instrument crosses the picture, and then keeps its place there until the scope brakes."""
    rig = started(Flaws(), has_pictures, shown=0, assistant=assistant)
    unnamed = rig.expose

    def expose(tip):
        seen = unnamed(tip)
        instrument = Instrument(1, Box(*seen.box), 0.9, seen.box[:2])
        return replace(seen, instruments=(instrument,), attended_id=1)

    rig.expose = expose
    rig.run(0.2)
    rig.flaws = Flaws(smear=0.3 + 0.1j)
    for _ in range(40):
        if until_a_fault(rig, 0.2).reason is Reason.CHECKING_PICTURE:
            return rig
    pytest.fail("The scope never doubted it.")


@EITHER_EVIDENCE
@EITHER_POLICY
def test_hand_that_keeps_pace_and_pauses_as_the_scope_brakes_is_no_smear(has_pictures, assistant):
    rig = stuck_after_travelling(has_pictures, assistant)
    rig.run(0.4)
    rig.flaws = Flaws()
    rig.show_tool(0.3 + 0.1j)
    assert until_a_fault(rig, 3 * TIME[assistant]).reason is Reason.CENTRED


@EITHER_EVIDENCE
@EITHER_POLICY
def test_smear_that_takes_an_instruments_id_gets_only_one_more_try(has_pictures, assistant):
    rig = stuck_after_travelling(has_pictures, assistant)
    assert until_a_fault(rig, 5).reason is Reason.TARGET_ON_LENS
    assert turn_deg(rig) < 15


def test_target_that_sticks_in_mid_move_stops_the_scope_too():
    rig = started(Flaws(), has_pictures=False, shown=0.45, max_pivot_rad=1.0)
    rig.run(1.0)
    rig.flaws, start = Flaws(smear=rig.shown[-1]), len(rig.trace.tips)
    until_a_fault(rig, 4)
    assert turn_deg(rig, start) < 20


@EITHER_EVIDENCE
@EITHER_POLICY
def test_instrument_as_fast_as_the_scope_is_no_smear(has_pictures, assistant):
    rig = started(Flaws(), has_pictures, shown=0, assistant=assistant)
    right = rig.trace.tips[0].rotation[:, 0]
    for _ in range(200):
        rig.tool = rig.tool + right * 0.04 * PERIOD_S
        rig.run(PERIOD_S)
    assert until_a_fault(rig, 1.6 * TIME[assistant]).reason is Reason.CENTRED
    assert turn_deg(rig) > 25
    assert assistant or was_in_view(rig)  # Its bound on the jerk makes the assistant start late.


@EITHER_EVIDENCE
@EITHER_POLICY
@pytest.mark.parametrize(
    "flaws", [Flaws(delay_s=0.25), Flaws(delay_s=0.4), Flaws(zoom=2, delay_s=0.1)]
)
def test_undeclared_delay_or_zoom_is_learned_and_the_scope_rests(flaws, has_pictures, assistant):
    rig = started(flaws, has_pictures, assistant=assistant)
    assert until_a_fault(rig, 4.6).reason is Reason.CENTRED
    assert measures.tip_speeds(rig)[-100:].max() < 5e-4
    assert rig.planner.scene.picture.delay_s == pytest.approx(flaws.delay_s, abs=0.1)


@EITHER_POLICY
def test_zoom_on_a_near_instrument_does_not_swing(assistant):
    rig = started(Flaws(zoom=2), has_pictures=False, shown=0, assistant=assistant)
    rig.put_tool(0.16, 0, depth_m=0.03)
    assert until_a_fault(rig, 4 * TIME[assistant]).reason is Reason.CENTRED
    assert measures.tip_speeds(rig)[-100:].max() < 5e-4


def test_still_background_is_a_fault_only_while_the_scope_turns():
    rig = started(Flaws(), has_pictures=True, shown=0)
    assert until_a_fault(rig, 1).reason is Reason.CENTRED
    rig.show_tool(0.45 + 0j)
    rig.run(0.1)
    rig.flaws = Flaws(is_frozen=True)
    assert until_a_fault(rig, 2).reason is Reason.FROZEN_IMAGE
    assert turn_deg(rig) < np.degrees(0.15)


def test_jog_inside_the_trocar_is_not_judged_after_the_stick_is_let_go():
    rig = started(Flaws(), has_pictures=True, shown=0)
    rig.flaws = Flaws(is_frozen=True)  # The trocar's wall turns with the scope.
    for rate in [0.25] * 10 + [0]:
        rig.planner.on_jog(np.array([0, rate, 0]), 0.0, rig.time_s, rig.now)
        rig.run(0.05)
    assert until_a_fault(rig, 2).reason is Reason.CENTRED


@pytest.mark.parametrize(
    ("parameters", "last"), [({}, "FAULT"), ({"recorded_images": True}, "TRACKING")]
)
def test_recording_steers_only_an_arm_that_is_told_of_it(parameters, last):
    parameters = {"dead_zone": (0.1, 0.1), "min_confidence": 0, **parameters}
    controller = Controller(robot="ecm", field_of_view_deg=70, **parameters)
    tracker, joints = AttentionTracker(valid_confidence=0), controller.home
    for cycle in range(280):
        seen = None if cycle % 8 else tracker.update(render((0.75, 0.5), seed=cycle), cycle / 100)
        motion = controller.step(cycle / 100, joints, cycle > 0, seen)
        joints = joints if motion.positions is None else motion.positions
    assert motion.state == last
