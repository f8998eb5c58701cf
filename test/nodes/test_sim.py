"""Closed loops of the real nodes, in each engine."""

import json
import subprocess
import sys

import numpy as np
import pytest
from probing import probing
from reading import commands
from simulating import ENGINES, changed_scenario, require
from surgatt_ros.msg import FovTarget, PlannerStatus

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.nodes.virtual.scene_node import SceneSettings
from surgatt_ros.sim.simulation import arm_parameters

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
    (readme,) = (words[1:] for words in commands("README.md") if words[0].endswith("/surgatt"))
    options = ("--scenario=step", f"--engine={engine}", f"--robot={robot}")
    summary = simulate(tmp_path, *options, words=readme if engine == "mujoco" else ["sim"])
    assert (summary["perception"], summary["engine"], summary["arm"]) == (
        "model",
        engine,
        "realistic",
    )
    assert 0.3 < summary["settling_time_s"] < 2  # In simulated time.
    assert summary["rcm_error_max_mm"] < 1
    assert summary["target_in_view_fraction"] == 1
    assert (summary["limit_violations"], summary["faults"]) == (0, {})
    film = open_source(tmp_path / "overlay.mp4")
    assert (film.count > 130, next(film.frames()).image.shape) == (True, (360, 1040, 3))
    *_, last = film.frames()
    assert last.image[:, -640:].mean() > 40  # The scope's half does not end black.
    assert (tmp_path / "plots.png").read_bytes().startswith(b"\x89PNG")


def test_withdrawn_hook_leaves_the_arm_still(tmp_path):
    scenario = changed_scenario(tmp_path, "withdrawn", duration_s=6)
    options = ("--scenario", scenario, "--no-overlay")
    assert simulate(tmp_path / "out", *options)["scope_path_mm"] < 0.5
    assert all(t.valid for t in messages(tmp_path / "out", "/attention/target", 1, 2))
    assert not any(t.valid for t in messages(tmp_path / "out", "/attention/target", 3.2, 6))


def test_dropout_stops_the_arm_and_a_seed_repeats(tmp_path):
    scenario = changed_scenario(tmp_path, "dropout", duration_s=6.5)
    options = ("--scenario", scenario, "--ground-truth", "--no-overlay")
    first, again = (simulate(tmp_path / name, *options) for name in "ab")
    assert first == again
    assert (first["perception"], first["faults"]) == ("ground_truth", {"TARGET_SILENT": 1})
    robot = Robot("lbr_med7")

    def travel_m(start_s, end_s):
        states = messages(tmp_path / "a", "/joint_states", start_s, end_s)
        tips = np.array([robot.tip(state.position).position for state in states])
        return np.abs(tips[:25].mean(0) - tips[-25:].mean(0)).max()  # The encoders are noisy.

    assert travel_m(3.8, 5) < 5e-5 < 1e-3 < min(travel_m(2.5, 3), travel_m(5, 6.5))


def test_target_out_of_reach_stops_at_the_cone(tmp_path):
    hook = [{"time_s": 0}, {"time_s": 3, "right_mm": -45}]
    scenario = changed_scenario(tmp_path, "out_of_reach", duration_s=4, hook=hook)
    (lab := tmp_path / "lab.yaml").write_text("planner: {ros__parameters: {max_pivot_rad: 0.15}}")
    options = ("--scenario", scenario, "--params", lab, "--ground-truth", "--no-overlay")
    assert simulate(tmp_path / "out", *options)["limit_violations"] == 0
    (last, *_) = messages(tmp_path / "out", "/planner/status", 3.8, 4)
    assert (last.reason_code, last.pivot_rad) == (Reason.AT_LIMIT, pytest.approx(0.145, abs=0.005))


def test_scripted_surgeon_jogs_and_recalls_a_view_under_the_pedal(tmp_path):
    scenario = changed_scenario(
        tmp_path,
        "nudge",
        duration_s=5.5,
        hook=[{"time_s": 0}],
        jogs=[{"time_s": 0.6, "duration_s": 0.6, "right_rad_s": 0.08}],
        pedal_up_s=[[1.3, 2.4]],
        commands=[{"time_s": 0.4, "order": "store_view"}, {"time_s": 1.6, "order": "recall_view"}],
    )
    out = tmp_path / "out"
    summary = simulate(out, "--scenario", scenario, "--ground-truth", "--no-overlay")
    waiting = [target.x for target in messages(out, "/attention/target", 1.6, 2.4)]
    assert max(waiting) < 0.45  # The view went right, and stays there until the press.
    assert (summary["starts"], summary["faults"]) == (2, {})
    assert max(summary["recall_error_mm"], summary["recall_error_deg"]) < 0.5
    (seen, *_) = messages(out, "/attention/instruments", 1, 2)
    assert [one.passive for one in seen.instruments if one.id == seen.attended_id] == [False]


def test_simulator_node_closes_the_loop_between_processes(tmp_path):
    settings = {"robot": "ecm", "scenario": "step"}
    nodes = arm_parameters("ecm", SceneSettings(**settings).scene(), live=True)
    with probing(tmp_path) as probe:
        probe.listen("planner/status", PlannerStatus)
        probe.listen("attention/target", FovTarget)
        for name, values in (nodes | {"simulator": settings | {"ground_truth": True}}).items():
            probe.processes.start(name, values | {"use_sim_time": True})
        probe.next("planner/status", lambda m: m.pivot_rad > 0.08 and m.image_error < 0.05)
        assert abs(probe.heard["attention/target"][-1].box_x - 0.5) < 0.15
