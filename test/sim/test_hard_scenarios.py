"""The defaults on the hard scenarios. The benchmark has more seeds, and the model in every run."""

from pathlib import Path

import numpy as np
import pytest
from simulating import play

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.status import Reason
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.meshes import Part

pytestmark = pytest.mark.slow
OWN = Path(__file__).parents[2] / "benchmarks/scenarios"


def figures(scenario, planner=(), **settings):
    episode, plans = play(scenario, dict(planner), seed=101, **settings)
    summary = episode.summary()
    assert (summary["faults"], summary["limit_violations"]) == ({}, 0)
    return summary, episode, {plan.cause.reason for plan in plans}


def insertions_m(episode):
    trocar = episode.world.scene.trocar
    return np.linalg.norm([s.camera.translation - trocar for s in episode.run.states], axis=1)


def test_model_keeps_both_hands_of_a_peg_transfer_in_view_and_never_inserts():
    summary, episode, _ = figures("peg", ground_truth=False)
    assert summary["target_in_view_fraction"] >= 0.95 > summary["fixed_camera_in_view_fraction"]
    assert summary["hand_named_fraction"] >= 0.95
    depths_m = insertions_m(episode)
    assert (depths_m - np.minimum.accumulate(depths_m)).max() < 5e-4


def test_view_stays_on_the_stitch():
    summary, _, _ = figures("suture", robot="ecm")
    assert summary["first_site_centred_fraction"] == 1
    assert summary["scope_path_mm"] < 10  # To follow one pull out takes 30.


def test_zoom_keeps_off_a_slope_that_the_work_climbs():
    summary, _, reasons = figures(OWN / "tune_slope.yaml", {"auto_zoom": True}, robot="ecm")
    assert summary["tissue_clearance_min_mm"] >= 20
    assert summary["target_in_view_fraction"] >= 0.95
    assert Reason.UNMAPPED in reasons


def test_each_order_shows_what_it_names():
    _, episode, _ = figures("orders", robot="ecm")

    def places(time_s):
        state = episode.run.states[round(time_s / PERIOD_S)]
        return optics.project(np.array([state.camera.actInv(tip) for tip in state.tips])) @ (1, 1j)

    assert abs(places(4)[1]) < 0.15
    assert abs(places(8)[0]) < 0.15
    assert abs(places(12)).max() < 0.32
    assert insertions_m(episode)[-1] < 0.05


def test_surface_has_points_all_along_a_cliff():
    grid = np.array([[[0, 0, 0], [0.001, 0, 0.06]], [[0, 0.001, 0], [0.001, 0.001, 0.06]]])
    assert np.diff(np.unique(Part("cliff", grid).surface(0.003)[:, 2])).max() < 0.003
