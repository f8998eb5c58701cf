"""What tells a camera that has failed from one that works."""

import cv2
import numpy as np
import pytest
from rendering import render

from surgatt_ros.api import AttentionTracker, read_frames
from surgatt_ros.attention.flow import Flow


def follow(frames):
    """For each frame but the first: how far the background has gone, and whether it is still."""
    flow, found = Flow(), []
    for frame in frames:
        flow.update(cv2.resize(frame, (320, 192)), frame.shape[1] / frame.shape[0])
        found.append((flow.background, flow.is_still))
    return found[1:]


def verdicts(frames):
    return [is_still for _, is_still in follow(frames)]


def frozen(image):
    """As a capture card shows it: with noise, and a running clock."""
    rng = np.random.default_rng(0)
    for number in range(12):
        frame = (image + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)
        place = (image.shape[1] // 3, image.shape[0] // 4)
        yield cv2.putText(frame, f"12:00:{number * 37}", place, 0, 0.8, (255, 255, 255), 2)


def panned(image, widths_a_frame):
    """The rim and a followed instrument stay where they are."""
    for number in range(12):
        shift = np.array([[1, 0, number * widths_a_frame * image.shape[1]], [0, 1, 0]])
        frame = cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        frame[image.max(2) < 20] = 0
        rows, columns = image.shape[:2]
        yield cv2.line(frame, (columns // 2, rows // 2), (columns, 0), (60, 60, 60), columns // 12)


def test_frozen_picture_stands_still_under_noise_and_a_clock():
    assert all(verdicts(frozen(render(size=(640, 360)))))


def test_instrument_that_moves_alone_is_no_motion_of_the_background():
    assert all(verdicts(render((0.7 - 0.02 * n, 0.4), seed=n) for n in range(12)))


def test_turning_scope_is_seen_however_slowly_it_turns():
    assert not any(verdicts(panned(render(None), 0.01)))
    assert not all(verdicts(panned(render(None), 0.0008)))


@pytest.mark.parametrize("step", [(0.02, 0), (-0.004, 0.003), (0, -0.015)])
def test_way_is_measured_in_fractions_of_the_whole_image(step):
    frames = [render(shift=np.multiply(step, n), seed=n) for n in range(11)]
    tracker = AttentionTracker(crop="left")
    for number, frame in enumerate(frames):
        gone = tracker.update(np.hstack([frame, 0 * frame]), number / 25).background
    assert gone[:2] == pytest.approx((10 * step[0] / 2, 10 * step[1] * 16 / 9), abs=0.01)


def test_landmarks_keep_their_ids_and_go_with_the_background():
    tracker = AttentionTracker()
    frames = [render(None, shift=(0.004 * n, 0), seed=n) for n in range(12)]
    _, first, *_, last = (tracker.update(f, n / 25).landmarks for n, f in enumerate(frames))
    starts = {one.id: one for one in first}
    ways = [np.subtract(one, starts[one.id])[1:] for one in last if one.id in starts]
    assert len(ways) > 15
    assert np.median(ways, axis=0) == pytest.approx((0.04, 0), abs=0.004)


def test_blank_picture_decides_nothing():
    assert set(follow(frozen(np.full((360, 640, 3), 120, np.uint8)))) == {(None, False)}


def test_frame_that_cannot_be_followed_ends_the_run():
    frames = [render(), render(), np.zeros((180, 320, 3), np.uint8), render(), render()]
    (first, _), (blank, _), *_, (last, _) = follow(frames)
    assert blank is None
    assert last.run != first.run


@pytest.mark.parametrize("clip", ["clips/VID26_693.mp4", "trainer/rings.mp4"])
def test_real_pictures_tell_frozen_from_turning(real_data, clip):
    image, _ = next(read_frames(real_data / clip))
    assert all(verdicts(frozen(image)))
    assert not any(verdicts(panned(image, 0.01)))
    assert follow(panned(image, 0.01))[-1][0][:2] == pytest.approx((0.11, 0), abs=0.01)


@pytest.mark.parametrize("step_s", [0.0, 1e-6])
def test_target_ends_though_the_cameras_clock_stands_still(real_data, step_s):
    tracker, (image, _) = AttentionTracker(), next(read_frames(real_data / "clips/VID26_693.mp4"))
    assert [tracker.update(image, 5 + n * step_s).valid for n in range(5)][-1]
    assert not [
        tracker.update(render(None, image.shape[1::-1]), 5 + n * step_s).valid for n in range(5, 20)
    ][-1]
