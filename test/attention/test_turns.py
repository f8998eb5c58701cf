"""Who gets the attention. The pictures are drawn, and a script stands in for the networks."""

import cv2
import numpy as np
import pytest

from surgatt_ros.attention.detections import Detection, find_detections
from surgatt_ros.attention.flow import Flow
from surgatt_ros.attention.observer import NetworkOutput
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.attention.tracks import Track, Tracks
from surgatt_ros.attention.turns import PAUSE_S, clearest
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
    return {
        on: Perception(TrackerSettings(device="cpu", follow_graspers=on)) for on in (True, False)
    }


@pytest.fixture
def play(trackers, monkeypatch):
    """`script` maps a time to each instrument's x, y, type and perhaps score."""

    def run(
        script,
        seconds,
        pan=lambda _: 0.0,
        follow_graspers=True,
        fps=FPS,
        scene=lambda _: 0,
        cut=lambda image: cut_picture(image, Framing()),
    ):
        def observe(pixels, aspect, memory, time_s):
            seen = [
                Detection(Box(x + pan(time_s), y, 0.125, 0.2), (*score, 0.8)[0], kind, (x, y))
                for x, y, kind, *score in script(time_s)
            ]
            best = max(seen, key=lambda one: one.working)
            score = best.score * best.working
            return NetworkOutput([best.box], [score], 0, best.box, np.zeros((1, 1)), seen)

        tracker = trackers[follow_graspers]
        tracker.reset()
        monkeypatch.setattr(tracker.observer, "observe", observe)
        monkeypatch.setattr(tracker.view, "update", lambda *_: "")
        results = {}
        for t in np.arange(0, seconds, 1 / fps).tolist():
            places = [(x + pan(t), y) for x, y, *_ in script(t)]
            results[t] = tracker.update(cut(picture(places, pan(t), scene(t))), t)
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


def test_grasper_that_has_long_worked_keeps_the_turn_through_the_others_twitch(play):
    def script(t):
        slowing = stroke(t) if t < 6 else stroke(6) + (stroke(t) - stroke(6)) * 0.3
        return [(0.25 + slowing, 0.5, GRASPER), (0.75 + stroke(t, 6, 6.8), 0.5, GRASPER)]

    assert sides(play(script, 8), 0.7) == {"left"}


@pytest.mark.parametrize(("holder", "side"), [(GRASPER, "right"), (None, None)])
def test_doubtful_grasper_takes_the_turn_from_another_but_begins_none(play, trackers, holder, side):
    confidence_of = trackers[True].observer.spec.confidence_of
    score = min(np.arange(0.01, 1, 0.01), key=lambda score: abs(confidence_of(score) - 0.6))

    def script(t):
        working = (0.75 + stroke(t, 4, 6), 0.5, GRASPER, score)
        return [working] + [(0.25 + stroke(t, 0, 2), 0.5, holder)] * (holder is not None)

    assert sides(play(script, 6), 5) == {side}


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


def test_hook_keeps_its_turn_while_it_is_hidden_and_no_longer(play):
    def script(t):
        is_away = 2 < t < 2.7 or t > 4
        return [(0.25 + stroke(t), 0.5, GRASPER)] + [(0.75, 0.5, HOOK)] * (not is_away)

    results = play(script, 6.5)
    assert (sides(results, 0, 4.9), sides(results, 5.4)) == ({"right", None}, {"left"})


def test_every_switch_must_last_as_long_as_the_setting_says(play, trackers, monkeypatch):
    def first_switch_s():
        return min(t for t, seen in play(taking_turns, 7).items() if t > 4 and seen.box.x > 0.5)

    usual_s = first_switch_s()
    monkeypatch.setitem(trackers, True, Perception(TrackerSettings(switch_after_s=0.6)))
    assert first_switch_s() - usual_s == pytest.approx(0.4, abs=1 / FPS)


def test_hook_that_jumps_stays_valid_while_the_switch_is_held_back(play):
    results = play(lambda t: [(0.25 if t < 1 else 0.75, 0.5, HOOK, 0.95)], 2, fps=25)
    assert (sides(results, 0.5, 1.1), sides(results, 1.3)) == ({"left"}, {"right"})
    assert None not in sides(results, 0.5)


def test_in_stills_a_hint_of_a_hook_keeps_the_box_only_if_one_worked_lately(play):
    def script(t):
        return [(0.25, 0.5, GRASPER), (0.75, 0.5, HOOK, 0.8 if t == 2 else 0.025)]

    results = play(script, 70, fps=0.5)
    assert [results[t].box.x > 0.5 for t in (0, 2, 4, 60, 64)] == [False, True, True, True, False]


def test_unrelated_frames_are_each_judged_alone(play):
    def script(t):
        return [(0.25, 0.5, GRASPER) if round(t * FPS) % 2 else (0.75, 0.5, HOOK)]

    results = list(play(script, 0.4, scene=lambda t: round(t * FPS)).values())
    assert [round(one.centroid[0], 1) > 0.5 for one in results] == [True, False, True, False, True]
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
    def right_half(image):
        return cut_picture(np.hstack([0 * image, image]), Framing(crop="right"))

    (one,) = play(lambda _: [(0.5, 0.4, HOOK)], 0.01, cut=right_half)[0].instruments
    assert (*one.box, *one.tip) == pytest.approx((0.75, 0.4, 0.0625, 0.2, 0.75, 0.4))


@pytest.mark.parametrize("frames", [1, 5])
def test_speed_is_the_instruments_own(frames):
    """The camera pans by 0.05 widths a second, and the second instrument by 0.025 more."""

    def places(share):
        return [(0.3 + 0.02 * share, 0.5), (0.7 + 0.03 * share, 0.5)]

    tracks = [Track(1, Detection(Box(*at, 0.125, 0.2), 1, 0, at), 1) for at in places(0)]
    flow, aspect = Flow(), SIZE[0] / SIZE[1]
    flow.update(picture(places(0)), aspect)
    for share in np.arange(1, 10 * frames + 1) / frames:
        image = picture(places(share / 2), 0.01 * share)
        shifts = flow.update(image, aspect, [track.instrument() for track in tracks])
        for track, shift, at in zip(tracks, shifts, places(share / 2), strict=True):
            track.move(shift, 0.2 / frames)
            track.box = Box(*at, 0.125, 0.2)
    assert tracks[0].speed < 0.005
    assert tracks[1].speed == pytest.approx(0.025 - 0.2 * 0.05, abs=0.005)


def test_type_is_steadied_over_the_track():
    def seen(kind):
        return Detection(Box(0.5, 0.5, 0.1, 0.1), 0.8, HOOK, (0.5, 0.5), type=kind)

    track, told = Track(1, seen("hook"), 1), []
    for kind in ["hook"] * 25 + ["clipper"] * 50:
        track.see(seen(kind), 1, 1 / 25)
        told.append(track.instrument().type)
    assert (set(told[:35]), told[-1]) == ({"hook"}, "clipper")


@pytest.mark.parametrize(
    ("classes", "types"),
    [
        (
            ["hook", "passive grasper", "attention", "other"],
            ["hook", "grasper", "unknown", "unknown"],
        ),
        (["tool"], ["unknown"]),
    ],
)
def test_only_a_class_that_names_an_instrument_is_a_type(classes, types):
    spec = AttentionSpec(SIZE, classes, classes[:1], {})
    assert [spec.type_of(index) for index in range(len(classes))] == types


def test_parts_of_one_instrument_count_once_and_a_grasper_on_a_bag_counts():
    def anchor(x, y, width, height, score, shaft=(1, 0)):
        return (x, y, width, height, 0, score, x - width / 2, y, *shaft, np.log(12))

    jaws, lettering = anchor(100, 40, 40, 24, 0.7), anchor(170, 42, 50, 20, 0.3)
    bag, on_bag = anchor(150, 130, 140, 110, 0.8, (0, 1)), anchor(110, 120, 40, 30, 0.5, (-1, 0))
    spec = AttentionSpec(SIZE, ["grasper", "bag"], ["grasper"], {})
    found = find_detections(np.array([jaws, lettering, bag, on_bag]), [0, 0, 1, 0], spec, 320 / 192)
    assert [(one.score, one.type) for one in found] == [
        (0.8, "bag"),
        (0.7, "grasper"),
        (0.5, "grasper"),
    ]
    assert (*found[1].tip, found[1].shaft_width) == pytest.approx((0.25, 40 / 192, 12 / 320))


@pytest.mark.parametrize(
    ("confidence", "valid", "is_chosen"), [(0.6, 0.5, False), (0.8, 0.5, True), (0.6, 0.3, True)]
)
def test_doubtful_grasper_in_a_still_is_listed_but_gets_no_attention(confidence, valid, is_chosen):
    tracks = Tracks(lambda score: score, threshold=valid)
    grasper = Detection(Box(0.3, 0.5, 0.1, 0.1), confidence, 0.0, (0.3, 0.5))
    tracks.update([grasper], 16 / 9, 1.0, is_still=True)
    assert tracks.all[0].is_sure
    assert (clearest(tracks.all) is not None) == is_chosen
