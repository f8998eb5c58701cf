from itertools import islice
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from rendering import render
from scipy.special import expit, logit

from surgatt_ros.attention.observer import NetworkOutput
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.scope_circle import CircleFinder, find_circle
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.errors import SettingError
from surgatt_ros.networks.devices import cuda_available


@pytest.fixture(scope="module")
def loaded():
    return Perception(TrackerSettings(device="cpu"))


@pytest.fixture
def tracker(loaded):
    loaded.reset()
    return loaded


def look(tracker, image, time_s):
    return tracker.update(cut_picture(image, Framing()), time_s)


def clip(real_data, name, step=1):
    return islice(open_source(real_data / "clips" / f"{name}.mp4").frames(), 0, None, step)


@pytest.mark.parametrize(
    ("size", "circle"), [((854, 480), (0.55, 0.46, 0.36)), ((600, 600), (0.48, 0.52, 0.45))]
)
def test_circle_is_found_despite_dark_tissue_and_text(size, circle):
    image = render(size=size, circle=circle)
    image[: size[1] // 2, : size[0] // 3] = 0
    cv2.putText(image, "REC", (5, size[1] - 10), 0, 1, (255, 255, 255), 2)
    expected = (*circle, circle[2] * size[0] / size[1])
    assert find_circle(image) == pytest.approx(expected, abs=0.01)


def test_full_picture_has_no_circle():
    assert find_circle(render(circle=(0.5, 0.5, 2))) is None


@pytest.mark.parametrize("channels", [(2, 1, 0), (1, 2, 0), (1, 1, 1)])
def test_no_colour_vetoes_an_instrument(tracker, real_data, channels):
    image = next(clip(real_data, "VID43_147")).image
    assert look(tracker, np.ascontiguousarray(image[..., channels]), 0).valid


def test_reference_is_dropped_after_a_gap_or_a_step_back(tracker):
    for time_s, expected in ((0, False), (1.2, True), (2.6, False), (2.64, True), (1.0, False)):
        look(tracker, render(), time_s)
        assert tracker.output.had_reference == expected


def test_drift_is_left_once_the_detector_has_been_surer_elsewhere(tracker, monkeypatch):
    tissue, hook = Box(0.2, 0.5, 0.1, 0.1), Box(0.7, 0.5, 0.1, 0.1)

    def stubborn(pixels, aspect, memory, time_s):
        """A reranker that never leaves its reference, and whose first choice is wrong."""
        box = memory.box if memory else hook if time_s else tissue
        return NetworkOutput([hook, tissue], [0.9, 0.05], 0, box, np.zeros((1, 1)))

    monkeypatch.setattr(tracker.observer, "observe", stubborn)
    seen = [look(tracker, render(), time_s) for time_s in np.arange(10) / 25]
    assert (seen[0].box, seen[0].reason) == (tissue, "no_instrument")
    assert (seen[7].box, seen[9].valid) == (hook, True)


def test_validity_does_not_flicker_at_the_threshold(tracker, monkeypatch):
    slope, offset = tracker.observer.spec.calibration
    hook, confidences = Box(0.7, 0.5, 0.1, 0.1), [0.45, 0.55, 0.45, 0.3, 0.45]

    def scripted(pixels, aspect, memory, time_s):
        score = expit((logit(confidences[int(time_s)]) - offset) / slope)
        return NetworkOutput([hook], [score], 0, hook, np.zeros((1, 1)))

    monkeypatch.setattr(tracker.observer, "observe", scripted)
    assert [int(look(tracker, render(), second).valid) for second in range(5)] == [0, 1, 1, 0, 0]


def test_repeated_frame_is_flagged(tracker):
    flags = [
        look(tracker, render(seed=seed), n / 25).frame_repeated for n, seed in enumerate((0, 0, 1))
    ]
    assert flags == [False, True, False]


@pytest.mark.parametrize("shape", [(16, 16), (16, 900), (900, 16), (2160, 3840)])
def test_any_size_gives_a_finite_guess(tracker, shape):
    look(tracker, render(), 0)
    seen = look(tracker, np.zeros((*shape, 3), np.uint8), 0.04)
    assert seen.reason == "black_frame"
    assert all(0 <= value <= 1 for value in (*seen.centroid, *seen.box))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_agrees_with_openvino(tracker, device):
    if device == "cuda" and not cuda_available():
        with pytest.raises(SettingError, match="no usable GPU"):
            Perception(TrackerSettings(device="cuda"))
        pytest.skip("no GPU")
    other = Perception(TrackerSettings(device=device, backend="torch"))
    for number in range(3):
        ours, theirs = (look(t, render(seed=number), number / 25) for t in (tracker, other))
        assert ours.box == pytest.approx(theirs.box, abs=0.02)


def test_trocar_never_steers(tracker, real_data):
    valid = [look(tracker, f.image, f.time_s).valid for f in clip(real_data, "VID05_1858", 5)]
    assert np.mean(valid) <= 0.05


def test_hook_is_tracked(tracker, real_data):
    seen = [look(tracker, f.image, f.time_s) for f in clip(real_data, "VID26_693", 5)]
    assert np.mean([one.valid for one in seen]) >= 0.8
    types = [one.type for s in seen for one in s.instruments if one.id == s.attended_id]
    assert types.count("hook") >= 0.8 * len(types)


def test_flash_is_ignored_and_a_lasting_shift_is_followed(tracker, real_data):
    image = resize(next(clip(real_data, "VID43_147")).image, (640, 360))
    shifted = np.roll(image, -160, axis=1)
    frames = [image] * 5 + [shifted] * 2 + [image] * 5 + [shifted] * 8
    xs = np.array([look(tracker, frame, n / 25).box.x for n, frame in enumerate(frames)])
    assert np.ptp(xs[:12]) < 0.03
    assert xs[-1] == pytest.approx(xs[0] - 0.25, abs=0.03)


def test_circle_is_fitted_rarely_until_it_changes(monkeypatch):
    wide, zoomed = (render(size=(480, 270), circle=(0.5, 0.5, r)) for r in (0.3, 0.4))
    fit, finder = Mock(wraps=find_circle), CircleFinder()
    monkeypatch.setattr("surgatt_ros.attention.scope_circle.find_circle", fit)
    before = [finder.update(wide, n / 25) for n in range(500)]
    assert fit.call_count < 0.03 * len(before)
    after = [finder.update(zoomed, 20 + n / 25) for n in range(100)]
    assert (before[0].radius_x, after[-1].radius_x) == pytest.approx((0.3, 0.4), abs=0.01)
