import numpy as np
import pytest

from surgatt_ros.data.boxes import Box
from surgatt_ros.evaluation.attention import kalman, motion
from surgatt_ros.evaluation.attention.scores import bootstrap_interval

TIMES = np.arange(100) / 25


def path(times):
    return np.stack([100 * np.sin(times), 50 * times], 1)


def test_lag_is_found_and_needs_dense_labels():
    assert motion.lag_s(TIMES, path(TIMES - 0.14), path(TIMES)) == pytest.approx(0.14)
    assert motion.lag_s(TIMES * 25, path(TIMES), path(TIMES)) is None


def test_jitter_is_the_motion_that_the_label_does_not_share():
    shaky = path(TIMES) + np.array([[0, 0], [120, 0]] * 50)
    assert motion.jitter_px(TIMES, shaky, path(TIMES), 1.3) == pytest.approx(120)


def test_kalman_filter_halves_the_noise_on_a_steady_motion():
    truth = 0.2 + 0.1 * TIMES
    noisy = truth + np.random.default_rng(0).normal(0, 0.02, 100)
    boxes = kalman.smooth(
        TIMES, [Box(x, 0.5, 0.1, 0.1) for x in noisy], [1] * 100, kalman.KalmanSettings(1, 0), 1.3
    )
    assert np.abs(np.array(boxes)[50:, 0] - truth[50:]).mean() < np.abs(noisy - truth).mean() / 2


def test_bootstrap_interval_is_the_normal_one_for_independent_frames():
    low, high = bootstrap_interval(np.random.default_rng(0).normal(50, 20, 1600))
    assert high - low == pytest.approx(2 * 1.96 * 20 / 40, rel=0.2)
