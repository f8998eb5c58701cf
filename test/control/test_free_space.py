"""A recall, a zoom and a roll do not go blind."""

import measures
import numpy as np
import pytest
from assisting import Hand, Theatre, in_view
from rig import Rig

from surgatt_ros.control.status import Reason

pytestmark = pytest.mark.slow


def recalled(theatre, seconds):
    """The scope's poses during the recall."""
    start = len(theatre.trace.tips)
    assert theatre.order("recall_view").success
    for _ in range(round(seconds / 0.5)):
        theatre.run(0.5)
        if theatre.trace.plans[-1].cause.reason not in (Reason.RECALLING, Reason.SLOWED):
            break
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())
    return theatre.trace.tips[start:]


def clearance_mm(theatre, tips, points_mm):
    """From the whole of the shaft inside the body to points that are given as a Hand's are."""
    points = theatre.trocar + np.atleast_2d(points_mm) @ theatre.trace.tips[0].rotation.T / 1000
    least = np.inf
    for tip in tips:
        behind = np.minimum((points - tip.position) @ tip.shaft, 0)
        nearest = tip.position + behind[:, None] * tip.shaft
        least = min(least, np.linalg.norm(points - nearest, axis=1).min())
    return least * 1000


@pytest.mark.parametrize("way", ["beside it", "above it"])
def test_recall_goes_back_round_an_organ_that_the_surgeon_steered_round(way):
    theatre = Theatre(Hand((0, 0, 0, 170)), assistant=False, auto_zoom=False)
    theatre.order("store_view")
    theatre.order("hold")
    stored, organ_mm = theatre.tip, (12, 0, 86)
    away = {"turn": (0.2, 0, 0)} if way == "beside it" else {"advance_m_s": -0.009}
    back = {name: np.negative(value) for name, value in away.items()}
    seconds = 0.6 if way == "beside it" else 1.5
    for duration_s, stick in ((seconds, away), (1.4, {"turn": (0, 0.2, 0)}), (seconds, back)):
        theatre.jog(duration_s, **stick)
    theatre.run(0.3)
    assert clearance_mm(theatre, theatre.trace.tips, organ_mm) > 7
    assert clearance_mm(theatre, recalled(theatre, 12), organ_mm) > 5
    assert np.linalg.norm(theatre.tip.position - stored.position) < 5e-4


@pytest.mark.parametrize("assistant", [False, True])
@pytest.mark.parametrize("gives_widths", [True, False])
def test_recall_stops_short_of_an_instrument_that_has_come_into_its_way(assistant, gives_widths):
    hand = Hand((0, 0, 0, 150), (3, 0, 0, 150), (5, 0, 0, 88))
    noise = {"gives_widths": gives_widths}
    theatre = Theatre(hand, assistant=assistant, auto_zoom=False, noise=noise)
    theatre.order("store_view")
    theatre.order("hold")
    theatre.jog(5, turn=(0, 0.01, 0), advance_m_s=-0.009)
    theatre.run(0.5)
    tip, up = hand.at(6)
    assert clearance_mm(theatre, recalled(theatre, 8), tip + np.arange(60)[:, None] * up) > 10
    assert theatre.trace.plans[-1].cause.reason is Reason.RECALL_BLOCKED


@pytest.mark.parametrize("seed", range(3))
def test_zoom_is_given_back_before_the_scope_pans_after_work_that_climbs_unmeasured(seed):
    theatre = Theatre(Hand((4.5, 0, 0, 182), (9.5, -40, 0, 122)), seed=seed)
    theatre.run(4.5)
    assert np.ptp(theatre.insertions_m()) > 0.012
    theatre.eyes.gives_widths = False  # As for near work, whose shaft the picture cuts off.
    theatre.run(5)
    slope_mm = np.linspace((0, 0, 182), (-40, 0, 122))
    assert clearance_mm(theatre, theatre.trace.tips, slope_mm) > 20


@pytest.mark.parametrize("angle_deg", [0, 30, -30, 45, 70])
@pytest.mark.parametrize(("place", "depth_m"), [(0j, 0.06), (0.05j, 0.1), (0.08 + 0j, 0.035)])
def test_roll_keeps_the_work_in_its_place_at_any_viewing_angle(angle_deg, place, depth_m):
    rig = Rig("lbr_med7", scope_angle_deg=angle_deg)
    rig.put_tool(place.real, place.imag, depth_m)
    rig.press()
    for _ in range(60):
        rig.planner.on_jog(np.array([0, 0, 0.4]), 0.0, rig.time_s, rig.now)
        rig.run(0.05)
    places = np.array(rig.trace.places) @ (1, 1j)
    assert all(map(in_view, places))
    assert np.abs(places - place).max() < 0.06
    first, last = (rig.trace.tips[n].rotation @ rig.optical for n in (0, -1))
    assert np.arccos(first[:, 0] @ last[:, 0]) > (1.0 if abs(angle_deg) < 45 else 0.6)
    assert (measures.violations(rig), measures.faults(rig)) == ([], set())
