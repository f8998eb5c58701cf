"""Closed loops in rendered worlds, in this process."""

import numpy as np
import pytest
from simulating import changed_scenario, play

from surgatt_ros.control.status import Reason
from surgatt_ros.sim.scene import optics

pytestmark = pytest.mark.slow
CENTRING = {"assistant": False}


def travel_m(episode, start_s, end_s):
    states = episode.run.states[round(start_s * 100) : round(end_s * 100)]
    return np.ptp([state.camera.translation for state in states], axis=0).max()


def test_model_leaves_the_arm_still_while_the_hook_is_withdrawn(tmp_path):
    scenario = changed_scenario(tmp_path, "withdrawn", duration_s=6)
    episode, plans = play(scenario, CENTRING, ground_truth=False)
    assert episode.summary()["scope_path_mm"] < 0.5
    reasons = [plan.cause.reason for plan in plans]
    assert Reason.TARGET_INVALID not in reasons[110:210]
    waiting = {Reason.TARGET_INVALID, Reason.TARGET_RESUMING, Reason.INSTRUMENT_LEAVING}
    assert set(reasons[335:]) <= waiting


def test_dropout_stops_the_arm_until_the_next_press(tmp_path):
    hook = [{"time_s": 1}, {"time_s": 4, "right_mm": 30}, {"time_s": 5, "right_mm": 45}]
    episode, _ = play(changed_scenario(tmp_path, "dropout", duration_s=6.5, hook=hook), CENTRING)
    assert episode.summary()["faults"] == {"TARGET_SILENT": 1}
    assert travel_m(episode, 3.8, 5) < 5e-5
    assert min(travel_m(episode, 2.5, 3), travel_m(episode, 5, 6.5)) > 1e-3


def test_target_out_of_reach_stops_at_the_cone(tmp_path):
    hook = [{"time_s": 0}, {"time_s": 3, "right_mm": -45}]
    scenario = changed_scenario(tmp_path, "out_of_reach", duration_s=4, hook=hook)
    episode, plans = play(scenario, CENTRING | {"max_pivot_rad": 0.15})
    assert (episode.summary()["limit_violations"], plans[-1].cause.reason) == (0, Reason.AT_LIMIT)
    first, *_, last = (state.camera.rotation[:, 2] for state in episode.run.states)
    assert np.arccos(first @ last) == pytest.approx(0.145, abs=0.005)


@pytest.mark.parametrize("angle_deg", [30, -45])
def test_angled_scope_sees_the_work_and_centres_a_step(angle_deg):
    angled = {"scope_angle_deg": angle_deg}
    episode, _ = play("step", CENTRING | angled, **angled)
    first, summary = episode.run.states[0], episode.summary()
    view = first.camera.rotation[:, 2] @ episode.world.robot.tip(first.joints).rotation
    angle = np.radians(angle_deg)
    assert view == pytest.approx([0, np.sin(angle), np.cos(angle)], abs=1e-4)  # y is down.
    assert np.linalg.norm(optics.project(first.camera.actInv(first.tips[0]))) < 0.05
    assert (summary["settling_time_s"] < 2, summary["faults"]) == (True, {})
