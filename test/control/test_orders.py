"""Hold, resume, store and recall, and the smoothing that a recall shares with the assistant."""

import measures
import numpy as np
import pinocchio as pin
import pytest
from assisting import Hand, Theatre

from surgatt_ros.control.follower.smoothing import AT_REST, JerkLimiter
from surgatt_ros.control.planning.orders import PEDAL_PATIENCE_S
from surgatt_ros.control.status import Reason


def apart(one, other):
    """In millimetres and degrees."""
    turn = np.linalg.norm(pin.log3(one.rotation.T @ other.rotation))
    return np.array([np.linalg.norm(one.position - other.position) * 1e3, np.degrees(turn)])


def away_from_a_stored_view(robot="ecm", **settings):
    theatre = Theatre(Hand((0, 0, 0, 150)), robot=robot, **settings)
    assert theatre.order("store_view").success
    stored = theatre.tip
    theatre.order("hold")
    theatre.jog(0.7, turn=(0.1, -0.15, 0.2), advance_m_s=-0.008)
    theatre.run(0.3)
    assert (apart(stored, theatre.tip) > 5).all()
    return theatre, stored


def stays(theatre, seconds):
    before = theatre.tip
    theatre.run(seconds)
    return (apart(before, theatre.tip) < 0.02).all()


@pytest.mark.parametrize("assistant", [False, True])
def test_hold_outlasts_the_pedal_and_ends_with_resume(assistant):
    theatre = Theatre(Hand((0, -24, 0, 150)), assistant=assistant, auto_zoom=False)
    theatre.order("hold")
    theatre.press()
    assert stays(theatre, 0.8)
    assert theatre.trace.plans[-1].cause.reason is Reason.HELD
    theatre.order("resume")
    assert not stays(theatre, 1.3)  # The dwell is longest just outside the dead zone.


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["ecm", "lbr_med7"])
def test_recall_waits_for_the_pedal_then_arrives_and_holds(robot):
    theatre, stored = away_from_a_stored_view(robot)
    theatre.pedal = False
    theatre.run(0.1)
    assert theatre.order("recall_view").success
    assert stays(theatre, 0.5)
    theatre.pedal = True
    theatre.run(4.5)
    assert (apart(stored, theatre.tip) < 0.5).all()
    assert theatre.trace.plans[-1].cause.reason is Reason.HELD
    assert (measures.violations(theatre), measures.faults(theatre)) == ([], set())


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["pedal", "jog", "hold", "stop", "forgotten"])
def test_recall_that_was_ended_does_not_go_on_at_the_next_press(ending):
    theatre, stored = away_from_a_stored_view()
    theatre.pedal = ending != "forgotten"
    theatre.run(0.05)
    theatre.order("recall_view")
    theatre.run(PEDAL_PATIENCE_S + 0.1 if ending == "forgotten" else 0.4)
    if ending == "jog":
        theatre.jog(0.05, advance_m_s=-0.001)
    elif ending == "hold":
        theatre.order("hold")
    elif ending == "stop":
        theatre.planner.supervisor.stop()
    theatre.pedal = ending != "pedal" and theatre.pedal
    theatre.run(0.5)
    theatre.press()
    assert stays(theatre, 0.5)
    assert apart(stored, theatre.tip)[0] > 3


def test_orders_that_cannot_be_obeyed_say_why():
    theatre = Theatre(Hand((0, 0, 0, 150)))
    assert theatre.order("recall_view") == (False, "No view is stored: use store_view first.")
    theatre.order("store_view")
    theatre.silent.add("joints")
    theatre.run(0.2)
    for order, cause in (("store_view", "No joint states"), ("recall_view", "fault")):
        answer = theatre.order(order)
        assert not answer.success
        assert cause in answer.message


@pytest.mark.parametrize("seed", range(5))
def test_glide_keeps_its_jerk_whatever_is_wanted_and_comes_to_rest(seed):
    rng, glide, velocities = np.random.default_rng(seed), JerkLimiter(0.3), [AT_REST] * 2
    for _ in range(20):
        wanted = tuple(rng.uniform(-0.02, 0.02, 3))
        velocities += [glide.follow(wanted, 0.01) for _ in range(rng.integers(1, 60))]
    assert np.linalg.norm(np.diff(velocities, 2, axis=0), axis=1).max() <= 0.3 * 0.01**2 * 1.001
    assert None in [glide.follow(AT_REST, 0.01) for _ in range(200)]


@pytest.mark.parametrize("auto_zoom", [False, True])
def test_standing_order_takes_new_parameters(auto_zoom):
    theatre = Theatre(Hand((0, 0, 0, 150)), auto_zoom=not auto_zoom)
    theatre.run(1.0)
    assert theatre.order("follow_both").success
    theatre.pedal = False
    theatre.run(0.5)
    changes = {"auto_zoom": auto_zoom, "working_distance_m": 0.07}
    planner = theatre.planner.with_settings(theatre.planner.settings.model_copy(update=changes))
    view = planner.orders.policy.view(theatre.planner.scene.describe())
    assert view.distance_m == (0.07 if auto_zoom else None)


def test_waiting_recall_takes_new_parameters():
    theatre = Theatre(Hand((0, 0, 0, 200)), auto_zoom=False)
    theatre.order("store_view")
    theatre.jog(1, advance_m_s=-0.009)
    theatre.pedal = False
    theatre.run(0.5)
    assert theatre.order("recall_view").success
    settings = theatre.planner.settings.model_copy(update={"min_tissue_distance_m": 0.06})
    planner = theatre.planner.with_settings(settings)
    planner.scene.tip = tip = theatre.tip
    planner.scene.tissue.add(tip.position[None] + 0.055 * tip.shaft, tip.position, theatre.time_s)
    planner.orders.recall.task(planner.scene, (0.2, 0.009), 0.01)
    assert planner.orders.recall.is_blocked
