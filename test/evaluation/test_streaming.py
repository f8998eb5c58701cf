import numpy as np
import pytest

from surgatt_ros.control.open_loop import OpenLoopArm
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data.observation import Observation
from surgatt_ros.evaluation.measures.streaming import Numbers, Timeline, WorstMoments
from surgatt_ros.evaluation.measures.tally import Tally


def test_percentiles_are_numpys_to_three_digits():
    values, distribution = np.random.default_rng(0).lognormal(3, 1, 20_000), Numbers()
    for value in [*values.tolist(), np.nan]:
        distribution.add(value)
    expected = np.percentile(values, (50, 95, 100))
    assert list(distribution.summary().values()) == pytest.approx(expected, rel=0.006)


def test_long_timeline_stays_small_and_keeps_a_spike_and_a_fault():
    timeline = Timeline()
    for second in range(30_000):
        timeline.plot("error", second, 9.0 if second == 77 else 1.0)
        timeline.mark("planner", second, "FAULT" if second == 77 else "TRACKING")
    summary = timeline.summary()
    curve = summary["curves"]["error"]
    assert 500 <= len(curve) <= 1000
    (spike_s,) = [time_s for time_s, _, top in curve if top == 9]
    assert spike_s <= 77 < spike_s + summary["bin_s"]
    assert [t for t, label in summary["bands"]["planner"] if label == "FAULT"] == [spike_s]


def test_worst_moments_are_the_peaks_of_separate_events():
    worst = WorstMoments()
    for time_s in np.arange(0, 50, 0.1):
        badness = (time_s // 10 + 1) * max(0, 1 - abs(time_s % 10 - 5))
        worst.offer("kind", badness, time_s, "", lambda: None)
    assert [moment.time_s for moment in worst.kinds["kind"]] == pytest.approx([45, 35, 25])


def drive(times_s):
    arm, tally = OpenLoopArm("lbr_med7", {}), Tally()
    for time_s in times_s:
        for cycle_s, plan in arm.run_until(time_s):
            tally.add_plan(cycle_s, plan)
        arm.on_observation(Observation(time_s, True, 0.9, (0.8, 0.5), (0.8, 0.5, 0.1, 0.1)))
    return plan, tally.summary()


def test_arm_turns_to_a_recorded_target_once_and_rests():
    """The recording is taken as filmed from the arm's first pose, so the arm does not drift."""
    plan, figures = drive(np.arange(0, 8, 0.04))
    assert (figures["commanded_starts"], figures["stops"], figures["faults"]) == (1, {}, {})
    assert plan.cause.reason is Reason.CENTRED
    seen_deg = np.degrees(np.arctan(2 * 0.3 * np.tan(np.radians(35))))
    assert seen_deg / 3 < figures["commanded_turn_deg"] < seen_deg  # The lens swings too.


def test_day_without_frames_is_one_fault_and_the_pedal_presses_again():
    plan, figures = drive([*np.arange(0, 2, 0.04), *np.arange(86_400, 86_402, 0.04)])
    assert (figures["faults"], plan.state) == ({"TARGET_SILENT": 1}, PlannerState.TRACKING)
