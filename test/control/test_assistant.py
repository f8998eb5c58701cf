"""The assistant in a closed loop, against the true places of the instruments."""

from itertools import groupby

import measures
import numpy as np
import pytest
from assisting import LEFT_PORT, Hand, Theatre, in_view
from rig import Rig

from surgatt_ros.control.status import Reason

pytestmark = pytest.mark.slow
HERE = (0, 0, 150)  # The middle of the first view, 60 mm from the scope.


def played(seconds, *hands, **settings):
    theatre = Theatre(*hands, **settings)
    theatre.run(seconds)
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())
    return theatre


def test_work_inside_the_dead_zone_moves_nothing():
    theatre = played(3, Hand((0, 10, 4, 150), stroke_mm=3), noise={"tip_noise": 0.025})
    assert measures.tip_speeds(theatre).max() < 1e-6


@pytest.mark.parametrize("end", [(50, 11, 150), (-30, 35, 150)], ids=["towards its port", "across"])
def test_steady_stroke_takes_one_smooth_pan(end):
    theatre = played(8.5, Hand((0.5, *HERE), (6, *end), stroke_mm=0.5), auto_zoom=False)
    assert measures.starts(theatre.trace.tips) == 1
    assert all(in_view(place) for (place,) in theatre.places)
    assert abs(theatre.places[-1][0]) < 0.08
    limit = theatre.planner.settings.max_tip_jerk_m_s3
    assert measures.jerks(theatre.trace.tips).max() < 1.5 * limit


@pytest.mark.parametrize("assistant", [False, True])
def test_dwell_is_not_called_centred(assistant):
    rig = Rig("ecm", assistant=assistant)
    rig.press()
    rig.run(0.5)
    rig.put_tool(-0.3, 0)
    rig.run(1.5)
    reasons = [reason for reason, _ in groupby(plan.cause.reason for plan in rig.trace.plans)]
    waited = reasons.index(Reason.DWELLING)
    assert reasons[waited - 1 : waited + 2] == [Reason.CENTRED, Reason.DWELLING, Reason.NONE]


@pytest.mark.parametrize(("near_m", "is_kept"), [(0.05, True), (0.0, False)])
def test_second_instrument_is_kept_in_view(near_m, is_kept):
    hook = Hand((1, *HERE), (4, 8, 30, 150))
    grasper = Hand((1, -14, -8, 150), (4, -12, 0, 150), port=LEFT_PORT, passive=True)
    theatre = played(6, hook, grasper, second_instrument_m=near_m)
    assert all(in_view(first) for first, _ in theatre.places)
    assert all(in_view(second) for _, second in theatre.places) == is_kept


def test_grasper_that_crosses_the_view_and_turns_round_is_not_followed():
    route = [(t, x, -12, 145) for t, x in ((0, -40), (2, 27), (3.2, 27), (5, -40))]
    grasper = Hand(*route, port=LEFT_PORT, passive=True)
    assert played(5, Hand((0, *HERE)), grasper, auto_zoom=False).turn_widths() < 0.01


def test_carry_that_begins_with_a_dart_is_not_waited_out_as_a_pull():
    carrier = Hand((1.5, 3, 0, 150), (1.9, 19, 0, 150), (5, 50, 0, 150))
    holder = Hand((0, -8, 2, 150), port=LEFT_PORT, passive=True)
    theatre = played(6, carrier, holder, auto_zoom=False)
    assert all(in_view(first) for first, _ in theatre.places)


@pytest.mark.parametrize("speed_mm_s", [3, 10, 30])
def test_withdrawal_is_not_followed(speed_mm_s):
    seconds = 45 / speed_mm_s
    theatre = played(1.5 + seconds, Hand((1.5, *HERE, 0), (1.5 + seconds, *HERE, 45)))
    assert not in_view(theatre.places[-1][0])
    assert theatre.turn_widths() < 0.1
    assert Reason.INSTRUMENT_LEAVING in theatre.reasons


def test_instrument_that_comes_back_finds_the_view_where_it_was():
    route = (1.5, *HERE, 0), (3.5, *HERE, 50), (4, *HERE, 50), (6.5, *HERE, 0)
    assert played(7, Hand(*route)).turn_widths() < 0.1


def test_zoom_brings_far_work_nearer_and_no_further_than_it_may():
    theatre = played(5.5, Hand((0, 0, 0, 200)))
    assert theatre.planner.depth.metres == pytest.approx(theatre.depths_m[-1][0], rel=0.2)
    gone_m = theatre.insertions_m().max() - theatre.insertions_m()[0]
    assert 0.018 < gone_m <= theatre.planner.settings.max_zoom_in_m


@pytest.mark.parametrize("diameter_mm", [5, 10])
def test_zoom_keeps_the_stand_off_however_close_it_is_asked_to_go(diameter_mm):
    hand = Hand((0, 0, 0, 140), diameter_mm=diameter_mm)
    theatre = played(5, hand, working_distance_m=0.02, max_zoom_in_m=0.2)
    assert np.min(theatre.depths_m) >= theatre.planner.settings.min_tissue_distance_m
    assert (np.min(theatre.depths_m) < 0.046) == (diameter_mm == 5)


def test_nothing_is_inserted_while_the_depth_is_unknown():
    theatre = Theatre(Hand((0, 0, 0, 200)), noise={"gives_widths": False})
    theatre.run(3)
    assert theatre.planner.depth is None
    assert np.ptp(theatre.insertions_m()) < 1e-5


def test_scope_s_own_motion_gives_the_depth_of_a_tip_that_stands_still():
    theatre = Theatre(Hand((0, 8, 0, 130)), noise={"gives_widths": False}, auto_zoom=False)
    theatre.jog(1.5, turn=(0, 0.1, 0))
    theatre.run(0.6)
    assert theatre.planner.depth.metres == pytest.approx(theatre.depths_m[-1][0], rel=0.1)


def test_jog_is_kept_through_the_next_move_until_resume_drops_it():
    theatre = Theatre(Hand((3, *HERE), (5, -10, 26, 150)), auto_zoom=False)
    theatre.jog(1, turn=(0, 0.16, 0))
    theatre.run(0.3)
    (chosen,) = theatre.places[-1]
    assert chosen.real < -0.26
    theatre.run(6)
    assert abs(theatre.places[-1][0] - chosen) < 0.03
    assert theatre.order("resume").success
    theatre.run(3)
    assert abs(theatre.places[-1][0]) < 0.05


def test_jogged_distance_is_kept():
    theatre = Theatre(Hand((0, *HERE)))
    theatre.jog(3, advance_m_s=-0.009)
    theatre.run(0.3)
    chosen_m = theatre.insertions_m()[-1]
    assert chosen_m < 0.068
    theatre.run(3)
    assert theatre.insertions_m()[-1] == pytest.approx(chosen_m, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_no_perception_however_wild_breaks_a_limit(seed):
    rng = np.random.default_rng(seed)
    routes = [[(s, *rng.uniform((-25, -15, 110), (25, 15, 200))) for s in range(5)] for _ in "ab"]
    noise = {"tip_noise": 0.1, "width_noise": 0.8, "dropouts": 0.3}
    hands = Hand(*routes[0]), Hand(*routes[1], port=LEFT_PORT, passive=True)
    theatre = Theatre(*hands, robot=("ecm", "lbr_med7")[seed % 2], noise=noise, seed=seed)
    for _ in range(8):
        theatre.eyes.attended = int(rng.integers(1, 3))
        theatre.run(0.5)
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())
    assert measures.rcm_error_m(theatre) < 1e-3


def test_plain_centring_steers_by_the_box_alone():
    boxes, plain = (Theatre(Hand((0, -20, 0, 150)), assistant=False, auto_zoom=False) for _ in "ab")
    boxes.eyes.gives_widths = False
    for theatre in (boxes, plain):
        theatre.run(1)
    assert measures.starts(plain.trace.tips) == 1
    assert np.array_equal(boxes.trace.joints, plain.trace.joints)
