import measures
import numpy as np
import pytest
from episodes import run_episode
from rig import Rig

from surgatt_ros.control.status import PlannerState, Reason


def pressed(robot="lbr_med7", **options):
    rig = Rig(robot, assistant=False, **options)
    rig.press()
    return rig


def insertion(rig):
    return rig.trace.tips[-1].insertion(rig.trocar)


@pytest.mark.parametrize("robot", ["lbr_med7", "ecm"])
@pytest.mark.parametrize(
    "options",
    [{}, {"target_source": "centroid"}, {"scope_angle_deg": 30}, {"scope_angle_deg": -30}],
)
def test_step_settles_level_and_on_the_trocar(robot, options):
    rig = pressed(robot, **options)
    start = len(rig.trace.tips)
    rig.put_tool(0.3, 0.0)
    rig.run(2.2)
    settling_s, overshoot = measures.step_response(rig, start)
    assert 0.4 < settling_s <= 1.5
    assert overshoot < 0.04
    assert measures.horizon_error_deg(rig) < 2
    assert measures.rcm_error_m(rig) < 2e-4
    assert insertion(rig) == pytest.approx(0.09, abs=2e-4)
    assert measures.tip_speeds(rig)[-1] < 1e-6


@pytest.mark.parametrize("seed", range(30))
def test_no_episode_breaks_a_limit(seed):
    rig = run_episode(seed, assistant=bool(seed % 2))
    assert measures.violations(rig) == []
    assert measures.rcm_error_m(rig) < 2e-4
    assert measures.tip_speeds(rig)[-1] < 5e-4


def test_jitter_in_the_dead_zone_and_a_brief_excursion_move_nothing():
    rig, rng = pressed(), np.random.default_rng(0)
    for frame in range(60):
        rig.put_tool(*((0.3, 0) if 30 <= frame < 35 else rng.uniform(-0.06, 0.06, 2)))
        rig.run(0.04)
    assert np.ptp(rig.trace.setpoints, axis=0).max() == 0


def test_target_out_of_reach_ends_at_the_cone():
    rig = pressed(max_pivot_rad=0.1)
    rig.put_tool(0.45, 0)
    rig.run(3)
    assert rig.planner.solver.pivot_rad(rig.trace.tips[-1]) == pytest.approx(0.097, abs=0.003)
    assert rig.trace.plans[-1].cause.reason is Reason.AT_LIMIT


def test_motion_takes_out_a_small_trocar_offset_and_a_tilt():
    start = Rig("lbr_med7").robot.home + np.eye(7)[6] * 0.1
    rig = pressed(start=start, trocar_error_m=np.array([0, 0.001, 0]))
    rig.put_tool(0.4, 0)
    rig.run(2)
    assert rig.trace.tips[-1].rcm_error(rig.planner.trocar) < 1e-4
    scene = rig.planner.scene
    assert abs(scene.camera_at(rig.trace.tips[-1]).roll_rad(scene.up)) < 0.01


def test_vertical_scope_does_not_spin():
    rig = pressed("ecm", start=np.array([0.01, -np.pi / 4 + 0.03, 0.09, 0]))
    rig.put_tool(0.15, 0)
    rig.run(2)
    assert measures.tip_speeds(rig).max() > 0
    first, last = rig.trace.tips[0].rotation, rig.trace.tips[-1].rotation
    assert abs(first[:, 0] @ last[:, 1]) < 0.02


@pytest.mark.parametrize(
    ("auto_zoom", "depth", "low", "high"),
    [(False, 0.1, 0.0899, 0.0901), (True, 0.1, 0.12, 0.14), (True, 0.035, 0.06, 0.075)],
)
def test_zoom_is_opt_in_and_follows_the_box(auto_zoom, depth, low, high):
    rig = pressed(auto_zoom=auto_zoom, max_zoom_in_m=0.05)
    rig.put_tool(0, 0, depth)
    rig.run(6)
    assert low < insertion(rig) < high
    assert measures.violations(rig) == []


def test_intent_acts_only_through_a_profile():
    def top_speed(label, **options):
        rig = pressed(**options)
        rig.planner.on_intention(label, rig.now)
        rig.put_tool(0.4, 0)
        rig.run(1)
        return measures.tip_speeds(rig).max()

    profiles = {"cut": {"speed": 0.3}}
    assert top_speed("cut") == top_speed("other", profiles=profiles)
    assert top_speed("cut", profiles=profiles) < 0.4 * top_speed("cut")


def test_jog_turns_the_way_it_is_told_and_stops_with_its_messages():
    rig = pressed()
    for _ in range(3):
        rig.planner.on_jog(np.array([0, 0.1, 0]), -0.005, rig.time_s, rig.now)
        rig.run(0.05)
    assert rig.trace.plans[-1].state is PlannerState.JOG
    rig.run(0.8)
    assert rig.trace.places[-1][0] < -0.02  # The view turned right, so the tool went left.
    assert insertion(rig) < 0.089
    assert measures.tip_speeds(rig)[-1] < 1e-6
