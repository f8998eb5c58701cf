"""The public names, used as docs/api.md uses them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rendering import render

from surgatt_ros.api import (
    Attention,
    AttentionTracker,
    Controller,
    IntentDecoder,
    SurgattError,
    read_frames,
)
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.tables import read_table

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


@pytest.fixture(scope="module")
def tracker():
    return AttentionTracker()


def test_the_pages_examples_run_without_ros(video, tmp_path):
    (tmp_path / "surgery.mp4").symlink_to(video)
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(examples) == 5
    program = "\n".join(["import sys; sys.modules['rclpy'] = None", *examples])
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "dissect_cystic_duct" in printed
    assert "TRACKING" in printed


def test_tracker_gives_what_the_command_writes(tracker, video, surgatt, tmp_path):
    surgatt("track", video, "--no-overlay", "--out", tmp_path)
    rows = read_table(tmp_path / "attention.csv", ["x"]).rows
    tracker.reset()
    for row, frame in zip(rows, read_frames(str(video)), strict=True):
        seen = tracker.update(*frame)
        expected = [row.number(name) for name in ("valid", "x", "y", "box_x", "box_width")]
        assert [seen.valid, seen.x, seen.y, *seen.box[::2]] == pytest.approx(expected, abs=1e-5)


def test_a_cropped_result_is_in_fractions_of_the_whole_image(tracker):
    tracker.reset()
    alone = tracker.update(render(), 0)
    pair = np.hstack([np.zeros_like(render()), render()])
    right = AttentionTracker(crop="right").update(pair, 0)
    assert (right.box[0], right.box[2]) == pytest.approx((0.5 + alone.box[0] / 2, alone.box[2] / 2))
    assert right.content[0] == pytest.approx(0.75, abs=0.01)
    assert right.image_size == (640, 180)
    assert not right.heatmap[:, :119].any()


def test_decoder_matches_labels_by_name(tmp_path):
    (path := tmp_path / "g.pcfg").write_text("S -> 'clip_duct' 'cut_duct' [1.0]")
    rows = [{"cut_duct": 1, "clip_duct": 9}] * 30 + [{"cut_duct": 9, "clip_duct": 1}] * 30
    for exact in (False, True):
        decoder = IntentDecoder(path, exact=exact)
        parsed = decoder.parse(rows, range(60))
        assert (parsed[:29], parsed[31:]) == (["clip_duct"] * 29, ["cut_duct"] * 29)
        online = [decoder.update(row, second).label for second, row in enumerate(rows)]
        assert (online[20], online[-1]) == ("clip_duct", "cut_duct")


def still_instrument(first_x, robot, joints, time_s):
    """It lies 60 mm away, and showed at `first_x` from the robot's home."""
    home, tip, focal = robot.tip(robot.home), robot.tip(joints), 0.5 / np.tan(np.radians(35))
    point = home.position + home.rotation @ ((first_x - 0.5) / focal, 0, 1) * 0.06
    right, down, depth = (point - tip.position) @ tip.rotation
    x, y = 0.5 + focal * right / depth, 0.5 + focal * down / depth * 16 / 9
    place = {"x": x, "y": y, "box": (x, y, 0.1, 0.1), "image_size": (640, 360)}
    return Attention(time_s=time_s, valid=True, confidence=1, **place)


def test_controller_turns_towards_the_target_only_after_a_press_and_stops_without_frames():
    controller, robot = Controller(robot="ecm", field_of_view_deg=70), Robot("ecm")
    joints, states = controller.home, []
    for cycle in range(250):
        time_s = cycle / 100
        seen = still_instrument(0.9, robot, joints, time_s)
        motion = controller.step(time_s, joints, cycle != 50, seen if cycle < 150 else None)
        assert motion.positions is None or cycle > 50
        joints = joints if motion.positions is None else joints + 0.3 * (motion.positions - joints)
        states.append(motion.state)
    assert list(dict.fromkeys(states)) == ["DISABLED", "TRACKING", "FAULT"]
    assert robot.tip(joints).shaft @ robot.tip(robot.home).rotation[:, 0] > 0.05
    assert (motion.reason_code, motion.positions, motion.velocities.any()) == (22, None, False)


def steered(seconds, x, controller, **extras):
    """How far the tip goes to the right and inwards, for an instrument that first shows at `x`."""
    robot, joints = Robot("ecm"), controller.home
    for cycle in range(round(seconds * 100)):
        seen = still_instrument(x, robot, joints, cycle / 100)
        motion = controller.step(cycle / 100, joints, cycle > 0, seen, **extras)
        joints = joints if motion.positions is None else motion.positions
    home = robot.tip(robot.home)
    return ((robot.tip(joints).position - home.position) @ home.rotation)[::2], motion


def test_controller_takes_a_jog_an_intention_and_the_orders():
    def controller():
        profiles = {"clip": {"speed": 0.2}}
        lags = [0.0] * 4  # Measured ones, or it would start slowly.
        return Controller(robot="ecm", field_of_view_deg=70, joint_lag_s=lags, profiles=profiles)

    (right, inwards), motion = steered(0.5, 0.9, controller(), jog=(0, -0.1, 0, 0.005))
    assert motion.state == "JOG"
    assert (right, inwards) == pytest.approx((-0.0045, 0.0025), rel=0.25)
    usual, slow = (steered(1, 0.9, controller(), intention=i)[0][0] for i in (None, "clip"))
    assert 0 < slow < usual / 2

    held = controller()
    assert (held.recall_view().success, held.hold().success) == (False, True)
    moved, motion = steered(1, 0.9, held)
    assert (motion.state, abs(moved).max()) == ("HOLD", pytest.approx(0, abs=1e-9))
    assert all(order().success for order in (held.store_view, held.recall_view, held.resume))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: AttentionTracker(modle="x"), "Is it model"),
        (lambda _: AttentionTracker(model=Path("nowhere")), "not a model folder"),
        (lambda tracker: tracker.update(render() / 255, 0), "give uint8"),
        (lambda tracker: tracker.update(render()[..., 0], 0), "give uint8"),
        (lambda tracker: tracker.update(None, 0), "give uint8"),
        (lambda tracker: tracker.update(render(), np.nan), "finite"),
        (lambda _: read_frames("nowhere.mp4"), "does not exist"),
        (lambda _: IntentDecoder().update({"sew": 1}, 0), "unknown to the grammar: sew"),
        (lambda _: IntentDecoder().parse([], [0]), "one entry for each frame"),
        (lambda _: Controller(robot="lbr_med7"), "trocar_m is not set"),
        (lambda _: Controller(robot="ecm").step(0, [0, 0], False), "yaw, pitch"),
        (lambda _: Controller(robot="ecm").step(0, [0] * 4, False, jog=[1]), "four numbers"),
    ],
)
def test_bad_arguments_name_their_cause(tracker, call, cause):
    with pytest.raises(SurgattError, match=cause):
        call(tracker)
