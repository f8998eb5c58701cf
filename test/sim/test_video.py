"""Real video as a world, on drawn pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pinocchio as pin
import pytest

from surgatt_ros.attention.perception import Perception
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import Frame, Source, open_source
from surgatt_ros.data.observation import Observation
from surgatt_ros.sim.episode import Episode
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.video import VideoWorld
from surgatt_ros.sim.world import loop_parameters


def film(draw, times_s, fps=25):
    def frames(_=0.0):
        return (Frame(number, time_s, draw(time_s)) for number, time_s in enumerate(times_s))

    return Source(len(times_s), fps, frames)


def spot(x, y, size=(480, 270)):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    centre = np.round((np.multiply((x, y), size) - 0.5) * 16).astype(int).tolist()
    return cv2.circle(image, centre, 5 * 16, (255, 255, 255), -1, cv2.LINE_AA, 4)


def find_spot(image):
    """In fractions of the image."""
    moments = cv2.moments(image[..., 0])
    return (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / image.shape[1::-1]


class SpotWorld(VideoWorld):
    """The target is the spot as the window shows it."""

    gives_truth = True

    def _expose(self):
        exposure = super()._expose()
        seen = Observation(0.0, False, 1.0, (0.5, 0.5), (0.5, 0.5, 0.1, 0.1))
        if exposure.image.any():
            x, y = find_spot(exposure.image).tolist()
            seen = replace(seen, valid=True, centroid=(x, y), box=(x, y, 0.1, 0.1))
        return exposure._replace(truth=replace(seen, aspect=self.size[0] / self.size[1]))


def test_window_shows_what_a_pinhole_would_see_of_a_flat_picture():
    robot = Robot("ecm")
    world = VideoWorld(film(lambda _: spot(0.6, 0.4), np.arange(50) / 25), robot, 0.6, "ideal")
    first = robot.tip(robot.home)
    across = np.array([0.1, -0.1 * 9 / 16]) / 0.6 * 2 * np.tan(np.radians(35))
    point = first.position + first.rotation @ np.append(across, 1) * 0.06
    world.driver.on_positions(robot.home + np.array([0.04, -0.03, 0.01, 0.3]))
    *_, last = filter(None, (world.step() for _ in range(100)))
    tip = robot.tip(world.driver.joints)
    expected = optics.project(pin.SE3(tip.rotation, tip.position).actInv(point))
    assert (find_spot(last.image) - 0.5) * (1, 9 / 16) == pytest.approx(expected, abs=0.002)
    assert world.on_picture(0.6, 0.4) == pytest.approx(point, abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("robot", "size"), [("lbr_med7", (480, 270)), ("ecm", (300, 360))])
def test_scope_follows_to_the_edge_and_the_window_stays_inside(robot, size):
    def circling(time_s):
        return spot(0.5 + 0.27 * np.cos(time_s), 0.5 + 0.27 * np.sin(time_s), size)

    world = SpotWorld(film(circling, np.arange(160) / 25), Robot(robot), 0.6)
    lab = {"assistant": False, "auto_zoom": True, "zoom_box_size": 0.05, "camera_delay_s": 0.3}
    episode = Episode(world, loop_parameters(robot, world.tuned({"planner": lab})))
    while not world.is_over:
        episode.step()
    corners = np.array([world.outline(state.camera) for state in episode.run.states])
    gap = 0.5 - np.abs(corners / world.picture_size - 0.5).max()
    assert 0 < gap < 0.04
    summary = episode.summary()
    assert (summary["limit_violations"], summary["faults"]) == (0, {})


@pytest.mark.parametrize("fps", [2, 25, 60])
def test_scope_takes_the_newest_frame_whatever_the_videos_rate(fps):
    def clock(time_s):
        return np.full((90, 160, 3), round((time_s - 7) * 100), np.uint8)

    world = VideoWorld(film(clock, 7 + np.arange(2 * fps) / fps, fps), Robot("ecm"), 0.6)
    exposures = [world.step() for _ in iter(lambda: world.is_over, True)]
    ages_s = [one.time_s - one.image[0, 0, 0] / 100 for one in exposures if one]
    assert (world.time_s, len(ages_s)) == (2, 47)
    assert -0.006 < min(ages_s) <= max(ages_s) < 1 / fps + 0.006


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scenario", "step"], "--scenario is for a rendered scene"),
        (["--ground-truth"], "--ground-truth is for a rendered scene"),
        (["--window", 0.9], "no room to move"),
        (["--window", 0], "too small"),
        (["--start", 1.5], "shorter than 1 s"),
        (["--start", 9], "after the recording's last frame"),
    ],
)
def test_option_that_makes_no_sense_is_refused(refused, video, tmp_path, options, cause):
    pytest.importorskip("surgatt_ros.msg")
    assert cause in refused("sim", "--video", video, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_videos_option_is_refused_without_one(refused, tmp_path):
    assert "--window is for a video" in refused("sim", "--window", 0.5, "--out", tmp_path)


@pytest.mark.slow
def test_model_brings_a_real_instrument_nearer_the_centre(real_data):
    source = open_source(real_data / "robotic/Dataset3/Video.avi")
    world = VideoWorld(source, Robot("lbr_med7"), 0.6, playback=Playback(duration=6))
    world.judge = Perception()
    episode = Episode(world, loop_parameters("lbr_med7", world.tuned({})))
    while not world.is_over:
        episode.step()
    summary = episode.summary()
    assert summary["image_error_mean"] < 0.9 * summary["fixed_camera_image_error_mean"]
    assert (summary["limit_violations"], summary["faults"]) == (0, {})
