"""Closed loops of the real nodes, in each engine."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from probing import probing
from reading import commands
from rendering import render
from simulating import ENGINES, changed_scenario, require
from surgatt_ros.msg import FovTarget, PlannerStatus

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.encodings import decode_image, seconds
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.evaluation.runs.recording import OUTSIDE_TOPIC
from surgatt_ros.nodes.launch.setups import loosened, simulation_graph

FIRST_STAMP_S = 100


def simulate(out, *options, words=("sim",)):
    command = [sys.executable, "-m", "surgatt_ros.cli.main", *words, "--out", out, *options]
    subprocess.run(list(map(str, command)), check=True, timeout=900)
    return json.loads((out / "summary.json").read_text())


def messages(out, topic, start_s, end_s):
    found = (message for _, _, message in BagReader(out / "bag").messages([topic]))
    return [m for m in found if start_s <= seconds(m.header.stamp) - FIRST_STAMP_S <= end_s]


@pytest.mark.parametrize(("engine", "robot"), list(zip(ENGINES, ("lbr_med7", "ecm"), strict=True)))
def test_model_settles_a_step_on_the_trocar(tmp_path, engine, robot):
    require(engine)
    hook = [{"time_s": 0.8}, {"time_s": 0.85, "right_mm": -18, "down_mm": 9}]
    step = changed_scenario(tmp_path, "step", duration_s=3.6, step_s=0.8, hook=hook)
    (lab := tmp_path / "lab.yaml").write_text("planner: {ros__parameters: {assistant: false}}")
    (readme,) = (words[1:] for words in commands("README.md") if words[0].endswith("/surgatt"))
    options = (f"--scenario={step}", f"--params={lab}", f"--engine={engine}", f"--robot={robot}")
    out = tmp_path / "out"
    summary = simulate(out, *options, words=readme if engine == "mujoco" else ["sim"])
    assert (summary["perception"], summary["engine"], summary["arm"]) == (
        "model",
        engine,
        "realistic",
    )
    assert 0.3 < summary["settling_time_s"] < 2  # In simulated time.
    assert summary["rcm_error_max_mm"] < 1
    assert summary["target_in_view_fraction"] == 1
    assert (summary["limit_violations"], summary["faults"]) == (0, {})
    film = open_source(out / "overlay.mp4")
    assert (film.count > 80, next(film.frames()).image.shape) == (True, (360, 1040, 3))
    *_, last = film.frames()
    assert last.image[:, -640:].mean() > 40  # The scope's half does not end black.
    assert (out / "plots.png").read_bytes().startswith(b"\x89PNG")


def test_scripted_surgeon_works_the_real_topics_and_a_seed_repeats(tmp_path):
    """The camera drops out, the pedal is pressed again, and a view is left and recalled."""
    events = {
        "hook": [{"time_s": 0}],
        "camera_off_s": [[0.3, 0.7]],
        "jogs": [{"time_s": 1.3, "duration_s": 0.6, "right_rad_s": 0.08}],
        "pedal_up_s": [[2.0, 3.1]],
        "commands": [
            {"time_s": 1.1, "order": "store_view"},
            {"time_s": 2.3, "order": "recall_view"},
        ],
    }

    def run(duration_s):
        scenario = changed_scenario(tmp_path, "nudge", duration_s=duration_s, **events)
        out = tmp_path / str(duration_s)
        return out, simulate(out, "--scenario", scenario, "--ground-truth", "--no-overlay")

    (out, summary), (again, _) = run(6), run(2)
    waiting = [target.x for target in messages(out, "/attention/target", 2.3, 3.1)]
    assert max(waiting) < 0.45  # The view went right, and stays there until the press.
    assert (summary["perception"], summary["faults"]) == ("ground_truth", {"TARGET_SILENT": 1})
    assert summary["starts"] == 2
    assert max(summary["recall_error_mm"], summary["recall_error_deg"]) < 0.5
    (seen, *_) = messages(out, "/attention/instruments", 1, 2)
    assert [one.passive for one in seen.instruments if one.id == seen.attended_id] == [False]
    first, second = ([m.position for m in messages(o, "/joint_states", 0, 2)] for o in (out, again))
    assert len(first) == 200
    assert np.array_equal(first, second)


def test_video_is_cropped_and_masked_once_and_reported_beside_a_fixed_window(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number in range(30):  # The left eye is blue, and the right one bears a name.
        eye = render((0.62, 0.45), (480, 360), (0.5, 0.5, 1), seed=number)
        eye[150:210, 120:180] = 255
        cv2.imwrite(str(frames / f"{number}.png"), np.hstack([eye[..., ::-1], eye]))
    (lab := tmp_path / "lab.yaml").write_text(
        "perception: {ros__parameters: {crop: right, masks: [0.62, 0.4, 0.075, 0.2]}}\n"
        "planner: {ros__parameters: {crop: right, trocar_m: [9, 9, 9], scope_angle_deg: 30}}"
    )
    out = tmp_path / "out"
    summary = simulate(out, "--video", frames, "--params", lab, "--fps", 20, "--start", 0.2)
    assert (summary["duration_s"], summary["window"], summary["loop"]) == (1.3, 0.6, "closed")
    assert (summary["limit_violations"], summary["faults"]) == (0, {})
    assert "fixed_camera_image_error_mean" in summary
    for topic in ("/image/compressed", f"/{OUTSIDE_TOPIC}"):
        pictures = np.array([decode_image(m) for m in messages(out, topic, 0, 2)])
        assert pictures.shape[1:] == (480, 640, 3)
        assert pictures[..., 2].mean() > 1.5 * pictures[..., 0].mean()
        assert (pictures.min(3) > 250).mean() < 0.001
    window = decode_image(messages(out, "/image/compressed", 0, 2)[0])
    assert (window.max(2) < 20).mean() == pytest.approx(0.15 * 0.2 / 0.6**2, rel=0.1)
    assert next(open_source(out / "overlay.mp4").frames()).image.shape == (480, 1280, 3)
    assert (out / "plots.png").is_file()


def test_simulator_node_closes_the_loop_between_processes(tmp_path):
    simulator = {"robot": "ecm", "scenario": "step", "ground_truth": True}
    graph = loosened(simulation_graph(simulator, {"planner": {"assistant": False}}))
    with probing(tmp_path) as probe:
        probe.listen("planner/status", PlannerStatus)
        probe.listen("attention/target", FovTarget)
        for name, values in graph.nodes.items():
            probe.processes.start(name, values | {"use_sim_time": True})
        probe.next("planner/status", lambda m: m.pivot_rad > 0.08 and m.image_error < 0.05)
        assert abs(probe.heard["attention/target"][-1].box_x - 0.5) < 0.15
