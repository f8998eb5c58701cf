"""`api.Episode`, and its Gymnasium environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from simulating import changed_scenario

from surgatt_ros.api import Episode, SurgattError, View
from surgatt_ros.api.gym import ScopeEnv
from surgatt_ros.sim.scene.tissue import Tissue

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def unpainted(monkeypatch):
    """Nothing is rendered here, and the texture is half of each reset's time."""
    monkeypatch.setattr(Tissue, "_paint", lambda _: None)


@pytest.fixture
def step(tmp_path):
    hook = [{"time_s": 0.3}, {"time_s": 0.5, "right_mm": -22, "down_mm": 9}]
    return changed_scenario(tmp_path, "step", duration_s=3, step_s=None, hook=hook)


def test_policy_that_stays_gives_the_fixed_cameras_figures(step):
    with Episode(step, ground_truth=True) as episode:
        episode.reset(seed=3)
        with pytest.raises(SurgattError, match="point_m"):
            episode.step(View([np.nan] * 3))
        assert episode.step(None, "clip").intention == "clip"
        while not episode.is_over:
            episode.step(None)
        with pytest.raises(SurgattError, match="call reset"):
            episode.step(None)
    found = episode.summary()
    assert (found["starts"], found["image_error_mean"] > 0.2) == (0, True)
    fixed = found["fixed_camera_image_error_mean"]
    assert found["image_error_mean"] == pytest.approx(fixed, abs=3e-4)  # The encoders' noise.
    assert found["target_centred_fraction"] == found["fixed_camera_centred_fraction"]


def test_policy_that_aims_into_the_tissue_is_kept_off_it(tmp_path):
    still = changed_scenario(tmp_path, "step", duration_s=8, hook=[{"time_s": 0}])
    with Episode(still, ground_truth=True, auto_zoom=True, max_zoom_in_m=0.2) as episode:
        scene = episode.reset()
        deep_m = scene.camera.position + scene.camera.rotation[:, 2] * 0.2
        while not episode.is_over:
            episode.step(View(deep_m, 0.001, gain_hz=10, speed=1))
        found = episode.summary()
        assert (episode.reason, found["limit_violations"]) == (
            "The policy asks for a view too near the tissue. The scope keeps off.",
            0,
        )
    assert (found["scope_path_mm"] > 10, found["tissue_clearance_min_mm"] > 30) == (True, True)


def test_environment_passes_the_checker_and_rewards_following(step):
    with gymnasium.make("surgatt/Scope-v0", scenario=step) as env:
        assert type(env.unwrapped) is ScopeEnv
        check_env(env.unwrapped, skip_render_check=True, skip_close_check=True)
        (seen, _), rewards, is_over = env.reset(seed=1), [], False
        while not is_over:
            seen, reward, _, is_over, info = env.step(2 * seen[0, :2])
            rewards.append(reward)
    assert (min(rewards) < -0.2, rewards[-1] > -0.1, info["summary"]["faults"]) == (True, True, {})
