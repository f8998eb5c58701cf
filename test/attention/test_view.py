"""The view check, which guards every attention model."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import spoilt_views
from rendering import render

from surgatt_ros.attention.detections import Detection
from surgatt_ros.attention.observer import NetworkOutput
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.frames.sources import open_source

TROCARS = Path(__file__).parents[2] / "benchmarks/model_labelled/trocars.txt"
SPOILERS = {
    "black_frame": lambda image, _: image // 20,
    "smoke": spoilt_views.in_smoke,
    "smeared": spoilt_views.smeared,
    "inside_trocar": spoilt_views.inside_trocar,
}


@pytest.fixture(scope="module")
def credulous():
    """Perception with an attention model that is sure of a hook in any picture."""
    perception, box = Perception(TrackerSettings(device="cpu")), Box(0.5, 0.5, 0.1, 0.1)
    hook = Detection(box, 0.99, 1.0, box[:2])
    output = NetworkOutput([box], [0.99], 0, box, np.zeros((1, 1)), [hook])
    perception.observer.observe = lambda *_: output
    return perception


def look(perception, image, time_s=None):
    if time_s is None:
        perception.reset()
    return perception.update(cut_picture(image, Framing()), time_s or 0.0)


def spoilt(reason, seed):
    return SPOILERS[reason](render(size=(240, 135)), np.random.default_rng(seed))


@pytest.mark.parametrize("reason", SPOILERS)
def test_views_that_must_not_steer_are_named_whatever_the_model_sees(credulous, reason):
    seen = [look(credulous, spoilt(reason, seed)) for seed in range(5)]
    assert not any(one.valid or one.instruments for one in seen)
    assert sum(one.reason == reason for one in seen) >= 4


def test_drawn_theatres_and_rooms_are_outside_the_body(credulous):
    """A few of them have props that pass for instruments on a bench."""
    tissue, rng = render(None, size=(240, 135)), np.random.default_rng(0)
    seen = [look(credulous, spoilt_views.outside_body(tissue, rng)) for _ in range(60)]
    assert np.mean([one.reason == "outside_body" for one in seen]) >= 0.9


def test_leaving_the_body_stops_the_scope_at_once(credulous):
    room = spoilt_views.outside_body(render(None), np.random.default_rng(0))
    credulous.reset()
    assert all(look(credulous, render(None, seed=n), n / 25).valid for n in range(50))
    assert look(credulous, room, 2.0).reason == "outside_body"


@pytest.mark.parametrize(("reason", "clear_s"), [("black_frame", 0.3), ("inside_trocar", 1.0)])
def test_view_must_stay_clear_before_it_counts(credulous, reason, clear_s):
    assert look(credulous, spoilt(reason, 0)).reason == reason
    assert look(credulous, render(), clear_s - 0.1).reason == reason
    assert look(credulous, render(), clear_s + 0.1).reason != reason


def test_a_black_frame_does_not_shorten_the_wait_after_a_trocar(credulous):
    look(credulous, spoilt("inside_trocar", 0))
    look(credulous, spoilt("black_frame", 0), 0.04)
    assert not look(credulous, render(), 0.9).valid


def test_trocars_of_unseen_surgeries_never_steer(credulous, real_data):
    images = (read_image(real_data / name) for name in TROCARS.read_text().split())
    assert [look(credulous, image).valid for image in images] == [False] * 7


@pytest.mark.parametrize(
    "video",
    [
        "surgery/video01_005125.mp4",
        "robotic/Dataset2/Video.avi",
        "bench/pork_needle_6x.mp4",
        "trainer/task2_5_user.mp4",
    ],
)
def test_unseen_surgery_bench_and_trainer_are_usable(credulous, real_data, video):
    frames = islice(open_source(real_data / video).frames(), 0, None, 5)
    assert np.mean([look(credulous, frame.image).valid for frame in frames]) >= 0.98
