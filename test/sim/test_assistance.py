"""The assistant's scenarios are as hard as they claim, and its measures are right."""

import math
from functools import cache

import numpy as np
import pinocchio as pin
import pytest

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.evaluation.measures.truth import true_figures
from surgatt_ros.sim.ground_truth import GroundTruth
from surgatt_ros.sim.outcome import truth_of
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.scenario import Command, Scenario
from surgatt_ros.sim.scene.world import FRAME_S, Scene, State
from surgatt_ros.sim.simulation import open_engine
from surgatt_ros.sim.world import Belief


@cache
def scene_of(name):
    return Scene(Robot("ecm"), Scenario.load(name), 0)


def played(name, *times_s):
    """The engine's states at these times, with the scope still."""
    scene, states = scene_of(name), []
    engine = open_engine("mujoco", scene)
    for time_s in times_s:
        states.append(engine.advance(np.append(scene.start, scene.tool_setpoints(time_s)), 150))
    engine.close()
    return scene, states


def measured(scene, states, depths_m):
    beliefs = {cycle: Belief(depth_m) for cycle, depth_m in depths_m.items()}
    return true_figures(truth_of(scene, states, PlannerSettings(robot="ecm"), beliefs))


def moved(state, right_rad=0.0, advance_m=0.0):
    """With the camera turned about its own lens."""
    change = pin.SE3(pin.rpy.rpyToMatrix(0, right_rad, 0), np.array([0, 0, advance_m]))
    return State(state.joints, state.camera * change, state.tips)


def aimed(scene, state, point):
    """With the scope pivoted in its trocar, to centre the point."""
    turn = pin.Quaternion.FromTwoVectors(state.camera.rotation[:, 2], point - scene.trocar).matrix()
    pivot = pin.SE3(turn, scene.trocar - turn @ scene.trocar)
    return State(state.joints, pivot * state.camera, state.tips)


@pytest.mark.slow
def test_centring_the_hook_loses_the_grasper_where_both_would_fit():
    scene, states = played("two_handed", 7.5, 14, 21)

    def shows_both(state, point):
        tips = truth.very_tips(scene, aimed(scene, state, point))
        return optics.is_in_view(optics.project(tips)).all()

    assert not any(shows_both(state, state.tips[0]) for state in states)
    assert all(shows_both(state, state.tips.mean(0)) for state in states)


@pytest.mark.slow
def test_near_and_far_spans_35_to_110_mm_and_leaves_no_room_to_stay_in():
    scene, states = played("near_and_far", 8, 22)
    far, near = (aimed(scene, state, state.tips[0]) for state in states)
    depths_mm = [truth.very_tips(scene, state)[0, 2] * 1e3 for state in (far, near)]
    assert depths_mm == [pytest.approx(107, abs=7), pytest.approx(32, abs=7)]
    clearances = [
        measured(scene, [moved(near, advance_m=metres)], {})["tissue_clearance_min_mm"]
        for metres in (0, 0.015)
    ]
    assert clearances[0] > 22 > 20 > clearances[1]


def test_even_the_slowest_withdrawal_leaves_the_picture_and_comes_back_as_another():
    withdrawal = Scenario.load("slow_withdrawal").withdrawal
    assert [withdrawal.at(withdrawal.time_s + 1, seed) for seed in range(5)] == [3, 6, 10, 18, 30]
    scene, (there, gone) = played("slow_withdrawal", 0, Scenario.load("slow_withdrawal").duration_s)
    seeing = GroundTruth(scene)
    reports = [seeing.observe(state, 0) for state in (there, there, gone, there)]
    first, same, none, new = (report.attended_id for report in reports)
    assert (first, none, reports[2].valid) == (same, 0, False)
    assert new not in (0, first)


def test_ground_truth_attends_to_the_grasper_whose_turn_it_is():
    times_s = 9.3 + FRAME_S * np.arange(6)
    scene, states = played("box_trainer", *times_s)
    seeing = GroundTruth(scene)
    *_, last = map(seeing.observe, states, times_s)
    right, left = last.instruments
    assert left.tip[0] < right.tip[0]
    assert (last.attended_id, left.moving, right.moving) == (left.id, True, False)


def test_measures_of_a_scope_that_disobeys():
    scene, (state,) = played("nudge", 0)
    jogged, cycles = moved(state, 0.2), round(1 / PERIOD_S)
    states = [state] * 2 * cycles + [jogged] * 2 * cycles + [state] * 16 * cycles
    states += [moved(state, math.radians(2), 0.003)] * 4 * cycles
    depth_m = truth.very_tips(scene, state)[0, 2]
    summary = measured(scene, states, {0: None, 4: 1.25 * depth_m})
    assert summary["offset_error"] == pytest.approx(0.2 * optics.FOCAL_PX / optics.WIDTH, rel=0.1)
    assert (summary["recall_error_mm"], summary["recall_error_deg"]) == (3, 2)
    assert (summary["depth_known_fraction"], summary["depth_error_max"]) == (0.5, 0.25)
    assert (summary["all_tips_in_view_fraction"], summary["withdrawal_shift"]) == (1, None)
    assert measured(scene, states[:cycles], {})["offset_error"] is None


def test_shift_counts_from_the_withdrawal():
    scene, (state,) = played("slow_withdrawal", 0)
    states = [moved(state, -0.3)] * 10 + [state] * round(4 / PERIOD_S) + [moved(state, 0.1), state]
    shift = measured(scene, states, {})["withdrawal_shift"]
    assert shift == pytest.approx(0.1 * optics.FOCAL_PX / optics.WIDTH, rel=0.05)


def test_outcome_measures_the_true_poses():
    scene = scene_of("step")
    tip = scene.robot.tip(scene.start)

    def state(shift_m, right_m):
        camera = pin.SE3(tip.rotation, tip.position + shift_m * tip.rotation[:, 0]) * scene.mount
        return State(scene.start, camera, np.array([camera.act(np.array([right_m, 0, 0.06]))] * 2))

    states = [state(0, 0)] * 5 + [state(0, 0.03)] * 3 + [state(0.002, 0.05)] * 2
    summary = measured(scene, states, {})
    assert (summary["target_in_view_fraction"], summary["target_centred_fraction"]) == (0.8, 0.5)
    assert summary["rcm_error_max_mm"] == summary["scope_path_mm"] == pytest.approx(2)
    assert summary["limits_violated"] == {"tip speed": 1, "tip acceleration": 2}


def test_repeating_run_gives_each_command_once_a_round():
    commands = [Command(time_s=0, order="hold"), Command(time_s=5.99, order="resume")]
    scenario = Scenario.load("step").model_copy(update={"duration_s": 6, "commands": commands})
    times_s = [-1, *(scenario.wrapped(s) for s in np.arange(0, 11, 0.07))]
    orders = [order for at in map(scenario.orders_between, times_s, times_s[1:]) for order in at]
    assert orders == ["hold", "resume", "hold"]
