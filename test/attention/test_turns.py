"""Who gets the attention. The pictures are drawn, and a script stands in for the network."""

import cv2
import numpy as np
import pytest

from surgatt_ros.attention.motion import Motion
from surgatt_ros.attention.observer import Detections
from surgatt_ros.attention.sightings import Sighting, find_sightings
from surgatt_ros.attention.tracker import Tracker, TrackerSettings
from surgatt_ros.attention.turns import PAUSE_S, WAIT_S
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.framing import Framing, cut_picture

SIZE, FPS = (320, 192), 12.5
HOOK, GRASPER = 0.98, 0.02


def texture(seed, size=SIZE):
    noise = np.random.default_rng(seed).integers(40, 255, (size[1] // 8, size[0] // 8, 3), np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def moved(image, x, y=0.0, border=cv2.BORDER_WRAP):
    shift = np.array([[1, 0, x * SIZE[0]], [0, 1, y * SIZE[1]]], float)
    return cv2.warpAffine(image, shift, SIZE, borderMode=border)


def picture(places, pan=0.0, seed=0):
    image = moved(texture(seed), pan)
    for x, y in places:
        patch = moved(texture(9, (40, 40)), x - 1 / 16, y - 0.1, 0)
        image = np.where(patch.min(2, keepdims=True) > 20, patch, image)
    return image


def stroke(time_s, start_s=0.0, end_s=np.inf):
    return 0.04 * np.sin(3 * (np.clip(time_s, start_s, end_s) - start_s))


@pytest.fixture(scope="module")
def trackers():
    return {on: Tracker(TrackerSettings(device="cpu", follow_graspers=on)) for on in (True, False)}


@pytest.fixture
def play(trackers, monkeypatch):
    """`script` maps a time to each instrument's x, y and type. The camera pans by `pan`."""

    def run(script, seconds, pan=lambda _: 0.0, follow_graspers=True, fps=FPS, scene=lambda _: 0):
        def observe(pixels, _, time_s):
            seen = [
                Sighting(Box(x + pan(time_s), y, 0.125, 0.2), 0.8, kind, (x, y))
                for x, y, kind in script(time_s)
            ]
            best = max(seen, key=lambda one: one.working)
            score = best.score * best.working
            return pixels, Detections([best.box], [score], 0, best.box, np.zeros((1, 1)), seen)

        tracker = trackers[follow_graspers]
        tracker.reset()
        monkeypatch.setattr(tracker.observer, "observe", observe)
        results = {}
        for t in np.arange(0, seconds, 1 / fps).tolist():
            places = [(x + pan(t), y) for x, y, _ in script(t)]
            results[t] = tracker.update(picture(places, pan(t), scene(t)), t)
        return results

    return run


def sides(results, start_s, end_s=np.inf):
    """Where the target was in that time."""
    seen = [one for time_s, one in results.items() if start_s <= time_s < end_s]
    return {("left" if one.box.x < 0.5 else "right") if one.valid else None for one in seen}


def taking_turns(t):
    return [(0.25 + stroke(t, 0, 2), 0.5, GRASPER), (0.75 + stroke(t, 4, 6), 0.5, GRASPER)]


@pytest.mark.parametrize("pan", [lambda _: 0.0, lambda t: 0.08 * np.sin(t)])
def test_grasper_that_moves_has_the_turn_and_keeps_it_through_a_pause(play, pan):
    results = play(taking_turns, 7, pan)
    assert (sides(results, 0.7, 4), sides(results, 5)) == ({"left"}, {"right"})
    ids = {tuple(one.id for one in seen.instruments) for seen in results.values()}
    assert len(ids) == 1
    assert results[max(results)].attended_id == ids.pop()[1]


def test_graspers_are_found_but_not_followed_if_that_is_off(play):
    results = play(taking_turns, 2, follow_graspers=False)
    assert sides(results, 0) == {None}
    assert [one.moving for one in results[max(results)].instruments] == [True, False]


def test_grasper_that_only_holds_gets_no_turn_though_the_camera_pans(play):
    results = play(lambda _: [(0.3, 0.5, GRASPER)], 3, lambda t: 0.12 * t)
    assert sides(results, 0.01) == {None}


def test_hook_outranks_a_faster_grasper_until_it_has_rested_for_long(play):
    def script(t):
        return [(0.25 + 2 * stroke(t), 0.5, GRASPER), (0.75 + stroke(t, 0, 1) / 2, 0.5, HOOK)]

    results = play(script, PAUSE_S + 4)
    assert (sides(results, 0, PAUSE_S), sides(results, PAUSE_S + 3)) == ({"right"}, {"left"})


def test_hook_that_comes_in_takes_the_turn(play):
    def script(t):
        return [(0.25 + stroke(t), 0.5, GRASPER)] + [(0.75, 0.5, HOOK)] * (t > 1.5)

    results = play(script, 3)
    assert (sides(results, 0.7, 1.5), sides(results, 2.3)) == ({"left"}, {"right"})


@pytest.mark.parametrize(("worked_s", "wait_s"), [(2.5, WAIT_S), (0.4, 1.3)])
def test_view_waits_for_a_hook_that_has_left_but_not_for_a_glimpse(play, worked_s, wait_s):
    def script(t):
        return [(0.25 + stroke(t), 0.5, GRASPER)] + [(0.75, 0.5, HOOK)] * (t < worked_s)

    results = play(script, worked_s + wait_s + 2, fps=6)
    assert sides(results, worked_s + 0.5, worked_s + wait_s - 0.3) == {None}
    assert sides(results, worked_s + wait_s + 1.5) == {"left"}


def test_unrelated_frames_are_each_judged_alone(play):
    def script(t):
        return [(0.25, 0.5, GRASPER) if round(t * FPS) % 2 else (0.75, 0.5, HOOK)]

    results = list(play(script, 0.4, scene=lambda t: round(t * FPS)).values())
    assert [round(one.x, 1) > 0.5 for one in results] == [True, False, True, False, True]
    assert all(one.valid for one in results)
    assert len({one.attended_id for one in results}) == len(results)


def test_id_lasts_through_a_short_absence_and_is_never_used_again(play):
    def script(t):
        is_hidden = 0.5 < t < 1 or 1.5 < t < 3
        return [(0.75, 0.5, HOOK)] + [(0.25, 0.5, GRASPER)] * (not is_hidden)

    results = play(script, 3.6)
    ids = [
        {one.id for t, seen in results.items() if a < t < b for one in seen.instruments}
        for a, b in ((0, 0.5), (1.3, 1.5), (3.3, 4))
    ]
    assert ids[0] == ids[1]
    assert (len(ids[2]), len(ids[2] & ids[0])) == (2, 1)


def test_instruments_of_a_crop_are_placed_in_the_whole_image(play):
    seen = play(lambda _: [(0.5, 0.4, HOOK)], 0.01)[0]
    right_half = cut_picture(np.zeros((100, 400, 3), np.uint8), Framing(crop="right"))
    (one,) = seen.in_whole(right_half).instruments
    assert (*one.box, *one.tip) == pytest.approx((0.75, 0.4, 0.0625, 0.2, 0.75, 0.4))


def test_speed_is_the_instruments_own():
    motion, aspect = Motion(), SIZE[0] / SIZE[1]
    boxes = [Box(0.32, 0.5, 0.125, 0.2), Box(0.73, 0.5, 0.125, 0.2)]
    assert motion.measure(picture([(0.3, 0.5), (0.7, 0.5)]), boxes, aspect, 0.0) is None
    speeds, _ = motion.measure(picture([box[:2] for box in boxes], 0.02), boxes, aspect, 0.2)
    assert speeds[0] < 0.005
    assert 0.025 < speeds[1] < 0.055


def test_parts_of_one_instrument_count_once_and_a_grasper_on_a_bag_counts():
    def anchor(x, y, width, height, score, shaft=(1, 0)):
        return (x, y, width, height, 0, score, x - width / 2, y, *shaft, np.log(12))

    jaws, lettering = anchor(100, 40, 40, 24, 0.7), anchor(170, 42, 50, 20, 0.3)
    bag, on_bag = anchor(150, 130, 140, 110, 0.8, (0, 1)), anchor(110, 120, 40, 30, 0.5, (-1, 0))
    found = find_sightings(np.array([jaws, lettering, bag, on_bag]), SIZE, SIZE)
    assert [one.score for one in found] == [0.8, 0.7, 0.5]
    assert (*found[1].tip, found[1].shaft_width) == pytest.approx((0.25, 40 / 192, 12 / 320))
