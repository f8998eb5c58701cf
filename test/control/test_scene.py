"""The scene: ports and hands, memory out of view, and the map of the tissue."""

import math
from dataclasses import replace

import measures
import numpy as np
import pytest
from assisting import ASPECT, FOCAL, LEFT_PORT, RIGHT_PORT, Eyes, Hand, Theatre, in_view

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.scene.geometry import CameraPose, FieldOfView
from surgatt_ros.control.scene.tissue import TissueMap
from surgatt_ros.control.scene.tracks import Tracks
from surgatt_ros.control.scene.triangulation import Triangulation
from surgatt_ros.control.status import Reason
from surgatt_ros.data.observation import Landmark, Observation

LENS = Camera.from_field_of_view(70, ASPECT)
BLANK = Observation(0.0, True, 1.0, (0.5, 0.5), (0.5, 0.5, 0.1, 0.1))
AHEAD = np.array([0, 0, 1.0])


def camera_at(position_m):
    return CameraPose(np.array(position_m, float), np.eye(3), FieldOfView(LENS, BLANK))


def watched(hands, seconds, change=lambda frame: frame):
    """Each frame's instruments, as a still scope that is 90 mm in knows them."""
    eyes, camera, tracks = Eyes(hands), camera_at((0, 0, 0.09)), Tracks(np.zeros(3), 0.005, 0.06)
    for time_s in np.arange(0, seconds, 0.04).tolist():
        tracks.update(change(eyes.see((0, 0, 90), np.eye(3), time_s, time_s)), LENS, camera)
        yield tracks.describe(tracks.work, camera)


def two_hands():
    right = Hand((0, 12, -12, 150), (2, -12, 12, 150))
    return right, Hand((0, -12, -10, 150), (2, 14, 8, 150), port=LEFT_PORT, passive=True)


def test_ports_name_the_hands_although_the_tips_have_crossed():
    *_, (right, left) = watched(two_hands(), 3)
    assert (right.hand, left.hand, right.tip_m[0] < left.tip_m[0]) == ("right", "left", True)
    for one, port_mm in ((right, RIGHT_PORT), (left, LEFT_PORT)):
        assert math.dist(one.port_m * 1000, port_mm) < 25


def test_identities_outlast_perception_s_swapping_them():
    def swapped(frame):
        if frame.stamp_s < 1.05:
            return frame
        instruments = tuple(one._replace(id=3 - one.id) for one in frame.instruments)
        return replace(frame, instruments=instruments, attended_id=frame.attended_id and 2)

    *_, last = watched(two_hands(), 3, swapped)
    assert {(one.id, one.hand, one.passive) for one in last} == {
        (1, "right", False),
        (2, "left", True),
    }


def test_next_instrument_through_a_port_has_its_identity():
    route = (1, 0, 0, 150, 0), (2, 0, 0, 150, 90), (5, 5, 15, 150, 90), (6, 5, 15, 150, 0)

    def renamed(frame):
        instruments = tuple(one._replace(id=7) for one in frame.instruments)
        later = replace(frame, instruments=instruments, attended_id=frame.attended_id and 7)
        return later if frame.stamp_s > 3 else frame

    scenes = list(watched([Hand(*route)], 7, renamed))
    (first,), gone, (last,) = scenes[10], scenes[120], scenes[-1]
    assert (gone, last.id, last.since_s > 5) == ((), first.id, True)


def test_instrument_out_of_view_is_remembered_ever_less_surely():
    scenes = list(watched([Hand((0.5, 0, 0, 150), (3, 0, -40, 150))], 9))
    (soon,), (late,) = scenes[75], scenes[-1]
    assert (late.in_view, late.hand, late.tip_m[1] < -0.015) == (False, "right", True)
    assert late.error_m > soon.error_m + 0.015


def test_still_thing_that_looks_like_a_hook_does_not_take_the_work_from_a_hand():
    def fooled(frame):
        if frame.stamp_s < 2 or not frame.instruments:
            return frame
        box = frame.instruments[0].box._replace(x=0.3, y=0.2)
        block = frame.instruments[0]._replace(id=9, box=box, tip=(0.3, 0.25), shaft=(0.0, -1.0))
        return replace(frame, instruments=(*frame.instruments, block), attended_id=9, box=box)

    *_, (only,) = watched([Hand((0, 5, 0, 150))], 4, fooled)
    assert (only.id, only.working) == (1, True)


def mapped(tissue_m_s, lens_m_s, rest_s=0.0):
    """The points that a lens finds, as it sets off past a step from 30 to 90 mm."""
    x, y = np.mgrid[-0.5:0.5:10j, -0.3:0.3:6j].reshape(2, -1)
    points = np.column_stack([x, y, np.ones(60)]) * np.where(x < 0, 0.03, 0.09)[:, None]
    rng, finder, found = np.random.default_rng(0), Triangulation(), [np.zeros((0, 3))]
    for time_s in np.arange(0, rest_s + 0.8, 0.04).tolist():
        camera = camera_at((lens_m_s * max(time_s - rest_s, 0), 0, 0))
        seen = points + np.array([tissue_m_s * time_s, 0, 0]) - camera.position
        places = 0.5 + (seen[:, :2] / seen[:, 2:] * FOCAL + rng.normal(0, 5e-4, (60, 2))) * (
            1,
            ASPECT,
        )
        marks = tuple(map(Landmark, range(60), *places.T))
        fix = finder.update(replace(BLANK, stamp_s=time_s, landmarks=marks), LENS, camera)
        found += [] if fix is None else [fix]
    return np.vstack(found)


def test_background_s_motion_gives_its_depth():
    depths_m = mapped(0.0, 0.01)[:, 2]
    near, far = depths_m[depths_m < 0.05], depths_m[depths_m >= 0.05]
    assert min(len(near), len(far)) > 30
    assert near == pytest.approx(0.03, rel=0.1)
    assert far == pytest.approx(0.09, rel=0.15)


def test_tissue_that_moves_by_itself_is_not_taken_for_near():
    assert mapped(-0.004, 0.003, rest_s=2.0)[:, 2].min(initial=1) > 0.025


def test_free_insertion_agrees_with_brute_force():
    rng, tissue = np.random.default_rng(0), TissueMap(np.zeros(3))
    points = rng.uniform((-0.05, -0.05, 0.09), (0.05, 0.05, 0.16), (12, 3))
    tissue.add(points, np.zeros(3), 0.0)
    for shaft in rng.normal(AHEAD, 0.15, (20, 3)):
        shaft /= np.linalg.norm(shaft)
        depths_m = np.arange(0, 0.2, 1e-4)
        gaps_m = np.linalg.norm(depths_m[:, None, None] * shaft - points, axis=2).min(1)
        first_m = depths_m[gaps_m < 0.03].min(initial=math.inf)
        assert tissue.free_insertion_m(shaft[None], 0.03) == pytest.approx(first_m, abs=2e-4)


def test_map_keeps_a_near_edge_and_drops_what_is_seen_through_or_swept():
    x, y = np.mgrid[-0.04:0.04:11j, -0.03:0.03:9j].reshape(2, -1)
    wall, lens, speck = np.column_stack([x, y, 0.15 + 0 * x]), AHEAD * 0.09, AHEAD[None] * 0.11

    def has_speck_after(change):
        tissue = TissueMap(np.zeros(3))
        tissue.add(speck, lens, 0.0)
        change(tissue)
        return bool((tissue.points_m[:, 2] < 0.12).any())

    assert has_speck_after(lambda tissue: tissue.add(wall[x > 0.001], lens, 1.0))
    assert has_speck_after(lambda tissue: tissue.sweep(AHEAD, 0.1, 1.0))
    assert not has_speck_after(lambda tissue: tissue.add(wall, lens, 1.0))
    assert not has_speck_after(lambda tissue: tissue.sweep(AHEAD, 0.115, 1.0))
    assert not has_speck_after(lambda tissue: tissue.sweep(AHEAD, -0.01, 1.0))


def with_organ(place_mm, *hands, **settings):
    """A theatre whose planner has seen one point of tissue, which is returned too."""
    theatre = Theatre(*hands, auto_zoom=False, **settings)
    point = theatre.trocar + theatre.tip.rotation @ np.array(place_mm) / 1000
    theatre.planner.scene.tissue.add(point[None], theatre.tip.position, theatre.time_s)
    return theatre, point


def clearance_m(theatre, point):
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())
    return min(math.dist(tip.position, point) for tip in theatre.trace.tips)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place_mm", "stick"),
    [((0, 0, 128), {"advance_m_s": 0.009}), ((38, 0, 92), {"turn": (0, 0.2, 0)})],
)
def test_jog_stops_short_of_the_tissue_and_says_so(place_mm, stick):
    theatre, point = with_organ(place_mm, Hand((0, 0, 0, 170)), mode="manual")
    theatre.jog(2, **stick)
    assert 0.029 < clearance_m(theatre, point) < 0.032
    assert Reason.NEAR_TISSUE in theatre.reasons


@pytest.mark.slow
def test_recall_stops_short_of_tissue_that_has_come_into_its_way():
    theatre = Theatre(Hand((0, 0, 0, 170)), mode="manual")
    theatre.order("store_view")
    theatre.jog(2.2, advance_m_s=-0.009)
    point = theatre.trocar + theatre.tip.shaft * 0.11
    theatre.planner.scene.tissue.add(point[None], theatre.tip.position, theatre.time_s)
    theatre.trace.tips[:-1] = []
    theatre.order("recall_view")
    theatre.run(3.5)
    assert 0.029 < min(math.dist(tip.position, point) for tip in theatre.trace.tips) < 0.035
    assert theatre.trace.plans[-1].cause.reason is Reason.RECALL_BLOCKED


@pytest.mark.slow
@pytest.mark.parametrize("assistant", [False, True])
def test_tracking_retracts_to_pass_an_organ(assistant):
    hook = Hand((0.5, 0, 0, 170), (4, -55, 0, 160))
    theatre, point = with_organ((-30, 12, 102), hook, assistant=assistant)
    theatre.run(6)
    assert clearance_m(theatre, point) > 0.028
    assert abs(theatre.places[-1][0]) < 0.1
    assert np.diff(theatre.insertions_m()).max() < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("assistant", [False, True])
def test_order_waits_for_the_pedal_and_for_its_hand(assistant):
    left = Hand((1.5, -16, 0, 150, 90), (1.6, -16, 0, 150, 0), port=LEFT_PORT, passive=True)
    theatre = Theatre(Hand((0, 6, 0, 150)), left, assistant=assistant, auto_zoom=False)
    theatre.eyes.moving = True
    assert theatre.order("follow_left").success
    theatre.run(1)
    assert theatre.trace.plans[-1].cause.reason is Reason.NO_SUCH_HAND
    theatre.pedal = False
    theatre.run(1.5)
    assert theatre.turn_widths() < 1e-3
    theatre.pedal = True
    theatre.run(2)
    assert abs(theatre.places[-1][1]) < 0.06
    theatre.order("resume")
    theatre.run(2.5)
    assert abs(theatre.places[-1][0]) < 0.2
    assert all(map(in_view, theatre.places[-1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("intention", "least_m", "most_m"),
    [("clip_cystic_duct", 0.035, 0.05), ("pack", 0.08, 0.1), ("unknown", 0.0599, 0.0601)],
)
def test_intention_chooses_the_distance(intention, least_m, most_m):
    theatre = Theatre(Hand((0, 0, 0, 150)))
    for _ in range(7):
        theatre.planner.on_intention(intention, theatre.now)
        theatre.run(1)
    assert least_m < theatre.depths_m[-1][0] < most_m
