"""The same measures score a motion as it was commanded and as it truly was."""

import numpy as np
import pytest

from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot, Tip
from surgatt_ros.evaluation.measures.plot import plot_truth
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.measures.truth import Field, TrueArm, TrueWork, Truth

RATE, REACH_M = 2 * np.pi, 0.002
TIMES_S = np.arange(360) / 100


def bursts_m(times_s):
    """Three smooth moves of a second each, with 0.2 s of rest after each."""
    count, within_s = np.divmod(times_s, 1.2)
    phase = RATE * within_s.clip(0, 1)
    return REACH_M * (count * 2 * np.pi + phase - np.sin(phase))


def truth_of(path_m, places=(), fixed_places=(), step_s=None):
    robot = Robot("ecm")
    tips = [Tip(np.array([x, 0, 0.09]), np.eye(3)) for x in path_m]
    joints = np.tile(robot.home, (len(tips), 1))
    arm = TrueArm(TIMES_S, joints, tips, robot, PlannerSettings(robot="ecm"), np.zeros(3))
    both = np.reshape(places, (-1, 2)), np.reshape(fixed_places, (-1, 2))
    return Truth(arm, TrueWork(np.arange(len(places)) / 25, *both, Field(16 / 9), step_s))


@pytest.mark.parametrize("period_s", [0.01, 0.007])
def test_path_starts_and_jerk_of_three_bursts(period_s):
    tally, times_s = Tally(), np.arange(0, 3.6, period_s)
    for time_s, step_m in zip(times_s, np.diff(bursts_m(times_s)), strict=False):
        tally.add_command(time_s, (step_m / period_s, 0, 0, 0, 0, 0))
    trembling_m = bursts_m(TIMES_S) + 1e-6 * (np.arange(len(TIMES_S)) % 2)
    found = tally.summary(truth_of(trembling_m))
    assert (found["starts"], found["commanded_starts"]) == (3, 3)
    paths_mm = [found["scope_path_mm"], found["commanded_path_mm"]]
    assert paths_mm == pytest.approx([3 * 2 * np.pi * REACH_M * 1e3] * 2, rel=0.005)
    jerks = [found["jerk_max_m_s3"], found["commanded_jerk_max_m_s3"]]
    assert jerks == pytest.approx([REACH_M * RATE**3] * 2, rel=0.02)


def test_picture_without_a_circle_is_framed_beside_a_fixed_one():
    places = [(0.48, 0.27), (0.2, 0), (0.04, 0), (0, 0)]
    fixed_places = [(0.48, 0.27), (0.51, 0), (0, 0.29), (0.3, 0)]
    found = Tally().summary(truth_of(0 * TIMES_S, places, fixed_places, step_s=0.01))
    assert (found["target_in_view_fraction"], found["target_centred_fraction"]) == (1, 0.75)
    fixed = found["fixed_camera_in_view_fraction"], found["fixed_camera_centred_fraction"]
    assert (fixed, found["settling_time_s"]) == ((0.5, 0), 0.07)
    assert found["image_error_mean"] == pytest.approx((np.hypot(0.48, 0.27) + 0.24) / 4, abs=1e-4)


def test_run_in_which_no_work_was_seen_has_no_framing(tmp_path):
    truth = truth_of(0 * TIMES_S)
    assert Tally().summary(truth)["target_in_view_fraction"] is None
    plot_truth(truth).savefig(tmp_path / "plots.png")


def test_figures_can_be_read_while_the_run_goes_on():
    tally = Tally()
    assert tally.summary()["pedal_presses"] is None
    for time_s, presses in enumerate([1, 1, 2]):
        tally.add_pedal(time_s, time_s != 1)
        assert tally.summary()["pedal_presses"] == presses
    assert tally.summary()["pedal_down_s"] == 1
