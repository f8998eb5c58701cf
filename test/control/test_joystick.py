"""Gamepads as `joy_node` and `game_controller_node` report them."""

import numpy as np
import pytest

from surgatt_ros.control.joystick import JoySettings, Joystick
from surgatt_ros.errors import SettingError

STILL = ((0, 0, 0), 0)
PADS = {  # At rest; the right stick's two axes; the triggers.
    "game_controller_node": ([0, 0, 0, 0, 0, 0], (2, 3), (4, 5)),
    "joy_node, Xbox": ([0, 0, 1, 0, 0, 1, 0, 0], (3, 4), (2, 5)),
    "joy_node, Xbox with no hat": ([0, 0, 1, 0, 0, 1], (3, 4), (2, 5)),
    "joy_node, triggers that read 0 until touched": ([0] * 8, (3, 4), (2, 5)),
    "joy_node, Xbox over Bluetooth": ([0, 0, 0, 0, 1, 1, 0, 0], (2, 3), (4, 5)),
    "joy_node, PlayStation": ([0, 0, 0, 0, 1, 1], (2, 3), (4, 5)),
}


class Hand:
    def __init__(self, rest, **settings):
        self.stick, self.rest, self.time_s = Joystick(JoySettings(**settings)), rest, 0.0
        self.hold(0)

    def hold(self, button, moved=None):
        self.time_s += 0.05
        axes = [(moved or {}).get(axis, value) for axis, value in enumerate(self.rest)]
        self.stick.on_joy(axes, [button], self.time_s)
        return self.stick.jog(self.time_s)


@pytest.mark.parametrize("pad", PADS)
def test_right_stick_rolls_and_inserts(pad):
    rest, (sideways, upward), _ = PADS[pad]
    hand = Hand(rest)
    assert (hand.hold(1), hand.stick.problem()) == (STILL, "")
    assert hand.hold(1, {sideways: 1.0}) == ((0, 0, -0.4), 0)
    assert hand.hold(1, {upward: 1.0}) == ((0, 0, 0), 0.008)


@pytest.mark.parametrize("pad", PADS)
def test_no_trigger_moves_the_scope_whenever_it_is_pulled(pad):
    rest, _, triggers = PADS[pad]
    rng, hand = np.random.default_rng(0), Hand(rest)
    released = 0 if pad == "game_controller_node" else 1
    for _ in range(200):
        trigger, button = rng.choice(triggers), rng.integers(2)
        for value in (0.0, -1.0, 0.0, released):
            button = button or rng.integers(2)
            assert hand.hold(button, {trigger: value}) == STILL


def test_trigger_that_is_chosen_as_an_axis_never_jogs():
    hand = Hand(PADS["joy_node, Xbox"][0], roll_axis=2)
    hand.hold(0, {2: 0.0})
    assert hand.hold(1, {2: 0.0}) == hand.hold(1) == STILL
    assert "change roll_axis" in hand.stick.problem()


def test_stick_that_was_pushed_before_the_press_counts_again_once_it_has_rested():
    hand = Hand([0] * 6)
    hand.hold(0, {0: 1.0})
    assert hand.hold(1, {0: 1.0}) == STILL
    for _ in range(25):
        hand.hold(0)
    assert hand.hold(1, {0: 1.0}) == ((0, -0.2, 0), 0)


def test_button_gives_its_order_once_and_only_after_it_was_seen_up():
    joystick = Joystick(JoySettings(hold_button=1, recall_view_button=2))
    presses = [(0, 0, 1), (0, 0, 0), (0, 0, 1), (0, 0, 1), (0, 0, 0), (0, 1, 1), (0,)]
    given = [joystick.on_joy([], buttons, step / 20) for step, buttons in enumerate(presses)]
    assert given == [[], [], ["recall_view"], [], [], ["hold"], []]
    assert Joystick(JoySettings()).on_joy([], [0] * 8, 0) == []


def test_button_cannot_have_two_jobs():
    with pytest.raises(SettingError, match="enable_button and hold_button are both 0"):
        JoySettings.parse({"hold_button": 0})
