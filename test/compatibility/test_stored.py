"""What release 0.1.0 wrote, in `v1/`, must open whole. Never change those files.

Its pictures are simulated, and its model is a tiny one with random weights.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from bagging import START_NS, message, ours, write_bag
from rendering import render

from surgatt_ros.api import AttentionTracker, Controller, IntentDecoder, SurgattError, read_frames
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.labels.frame_labels import read_frame_labels
from surgatt_ros.evaluation.runs.report import read_run
from surgatt_ros.settings import flatten
from surgatt_ros.sim.scene.scenario import Scenario

V1 = Path(__file__).with_name("v1")


def test_model_gives_the_same_box():
    tracker = AttentionTracker(model=V1 / "model", backend="torch", device="cpu", switch_after_s=0)
    seen = [tracker.update(render(seed=number), number / 25) for number in range(2)][-1]
    assert (*seen.box, seen.confidence) == pytest.approx((0.5, 0.5, 1.0, 1.0, 0.0046), abs=1e-3)


def test_grammar_keeps_its_rules():
    decoder = IntentDecoder(V1 / "grammar.pcfg", exact=True)
    assert decoder.labels == ["clip_duct", "cut_duct", "dissect_pedicle"]
    undecided = [dict.fromkeys(decoder.labels, 1)] * 3
    assert decoder.parse(undecided, range(3)) == ["dissect_pedicle", "clip_duct", "cut_duct"]


def test_calibration_keeps_every_value():
    stored = read_parameters([V1 / "calibration.yaml"], "planner")
    settings = PlannerSettings.parse(stored).model_dump(mode="json")
    assert {name: settings[name] for name in stored} == stored
    assert {"trocar_m", "camera_intrinsics_px", "camera_rpy_rad", "camera_delay_s"} <= set(stored)


def test_scenario_and_robot_keep_their_meaning():
    scenario, robot = Scenario.load(str(V1 / "scenario.yaml")), Robot(str(V1 / "robot.yaml"))
    assert (scenario.hook[1].right_mm, scenario.smoke_at(0.5)) == (12, 0.1)
    assert (scenario.is_camera_on(0.95), scenario.latency_s) == (False, 0.04)
    assert robot.tip(np.zeros(4)).position == pytest.approx([0, 0, 0.35])


def test_bag_gives_its_frames_and_the_figures_that_it_gave(surgatt, tmp_path):
    assert [image.shape for image, _ in read_frames(V1 / "bag")] == [(90, 160, 3)] * 3
    surgatt("eval", "bag", V1 / "bag", "--recorded-only", "--out", tmp_path)
    now, then = (json.loads((f / "results.json").read_text()) for f in (tmp_path, V1 / "results"))
    assert flatten(now["recorded"]).items() >= flatten(then["recorded"]).items()
    assert now["losses"] == []


def test_results_open_beside_new_ones(surgatt, tmp_path):
    surgatt("eval", "bag", V1 / "bag", "--recorded-only", "--out", tmp_path / "new")
    printed = surgatt("eval", "compare", V1 / "results", tmp_path / "new", "--out", tmp_path / "ab")
    assert "rcm_error_mm.max" in printed
    assert len(read_frame_labels(V1 / "results/attention.csv")[""].labels) == 3


@pytest.mark.parametrize(
    ("file", "open_it"),
    [
        ("model/manifest.json", lambda path: AttentionTracker(model=path.parent)),
        ("grammar.pcfg", IntentDecoder),
        ("calibration.yaml", lambda path: Controller(**read_parameters([path], "planner"))),
        ("scenario.yaml", lambda path: Scenario.load(str(path))),
        ("robot.yaml", lambda path: Robot(str(path))),
        ("results/results.json", lambda path: read_run(path.parent)),
        ("results/timeline.json", lambda path: read_run(path.parent)),
    ],
)
def test_newer_version_is_refused(tmp_path, file, open_it):
    path = shutil.copytree(V1, tmp_path / "v2") / file
    path.write_text(re.sub(r'(format_version"?: )1', r"\g<1>9", path.read_text()))
    with pytest.raises(SurgattError, match="Upgrade surgatt_ros"):
        open_it(path)


def test_bag_of_a_newer_version_is_refused(refused, tmp_path):
    note = json.dumps({"format_version": 2, "node": "planner", "parameters": {}})
    records = [
        ("/run/parameters", START_NS, message("std_msgs/msg/String", data=note)),
        ("/planner/status", START_NS, ours("PlannerStatus", START_NS)),
    ]
    bag = write_bag(tmp_path / "bag", records)
    assert "Upgrade surgatt_ros" in refused("eval", "bag", bag, "--out", tmp_path / "out")
