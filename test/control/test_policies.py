"""Any policy is one small class over the one follower."""

import logging
from dataclasses import replace

import measures
import numpy as np
import pytest
from assisting import LEFT_PORT, Hand, Theatre, in_view

from surgatt_ros import settings
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.policies.assistant import Assistant
from surgatt_ros.control.policies.centring import Centring
from surgatt_ros.control.status import Reason
from surgatt_ros.control.view import View


class Midpoint:
    def view(self, scene):
        tips = [one.tip_m for one in scene.instruments]
        return View(np.mean(tips, axis=0), dead_zone=(0.1, 0.1)) if tips else None


class Reckless:
    def view(self, scene):
        return scene.work and View(scene.work.tip_m, 0.001, gain_hz=10, speed=1)


@pytest.mark.parametrize(
    ("parameters", "policy"),
    [
        ({}, Assistant),
        ({"auto_zoom": True, "dwell_s": 1}, Assistant),
        ({"assistant": False}, Centring),
        ({"start_error": 0.2}, Centring),
        ({"target_source": "centroid"}, Centring),
        ({"auto_zoom": True, "zoom_box_size": 0.3}, Centring),
        ({"assistant": True, "start_error": 0.1, "gain_hz": 5}, Assistant),
    ],
)
def test_assistant_steers_unless_the_parameters_are_those_of_plain_centring(parameters, policy):
    assert type(Planner(PlannerSettings(robot="ecm", **parameters)).policy) is policy


def test_retired_parameter_loads_with_one_line(caplog):
    settings._warn_once.cache_clear()
    with caplog.at_level(logging.WARNING):
        found = [PlannerSettings.parse({"robot": "ecm", "check_background": False}) for _ in "ab"]
    assert found[0] == PlannerSettings(robot="ecm")
    assert caplog.messages == ["warning: retired, and no longer used: check_background."]


@pytest.mark.slow
def test_a_new_policy_needs_only_a_point():
    hands = Hand((0, 25, 0, 150)), Hand((0, 9, 14, 150), port=LEFT_PORT, passive=True)
    theatre = Theatre(*hands)
    theatre.planner.policy = Midpoint()
    theatre.run(4)
    assert abs(np.mean(theatre.places[0])) > 0.2
    assert abs(np.mean(theatre.places[-1])) < 0.05
    assert np.ptp(theatre.insertions_m()) < 2e-4


@pytest.mark.slow
def test_no_policy_takes_the_scope_nearer_than_the_stand_off():
    theatre = Theatre(Hand((0, 0, 0, 140)), max_zoom_in_m=0.2)
    theatre.planner.policy = Reckless()
    theatre.run(5)
    assert theatre.planner.settings.min_tissue_distance_m <= np.min(theatre.depths_m) < 0.046
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())


@pytest.mark.slow
@pytest.mark.parametrize("assistant", [False, True])
@pytest.mark.parametrize(("worked_s", "waits"), [(2.0, True), (0.1, False)])
def test_grasper_is_not_followed_while_the_hook_is_changed(assistant, worked_s, waits):
    hook = Hand((worked_s, 0, 0, 150, 0), (worked_s + 0.02, 0, 0, 150, 80))
    grasper = Hand((0, -28, 0, 150), port=LEFT_PORT, passive=True)
    theatre = Theatre(hook, grasper, assistant=assistant, auto_zoom=False, second_instrument_m=0)
    theatre.run(worked_s - 0.2)
    theatre.eyes.attended = 2
    theatre.run(4)
    assert in_view(theatre.places[-1][1])
    assert (theatre.turn_widths() < 0.01) == waits
    assert (theatre.trace.plans[-1].cause.reason is Reason.INSTRUMENT_LEAVING) == waits


def lost_at_the_edge(reason, end):
    """The hook works its way out of the top of the picture, faster than the scope follows."""
    theatre = Theatre(Hand((0.6, 0, 0, 150), end), auto_zoom=False)
    expose = theatre.expose
    theatre.expose = lambda tip: replace(seen := expose(tip), reason="" if seen.valid else reason)
    theatre.run(4)
    assert not all(in_view(place) for (place,) in theatre.places)
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())
    return theatre


@pytest.mark.slow
@pytest.mark.parametrize(("reason", "is_found"), [("no_instrument", True), ("smoke", False)])
def test_assistant_looks_where_the_work_left_a_clear_picture(reason, is_found):
    theatre = lost_at_the_edge(reason, (1.2, 0, -36, 150))
    assert in_view(theatre.places[-1][0]) == is_found


@pytest.mark.slow
def test_look_goes_no_further_than_where_the_work_was_last_seen():
    theatre = lost_at_the_edge("no_instrument", (2.1, 0, -90, 150))
    assert 0.1 < theatre.turn_widths() < 0.35
    assert measures.tip_speeds(theatre)[-50:].max() < 1e-5
    assert theatre.trace.plans[-1].cause.reason is Reason.TARGET_INVALID
