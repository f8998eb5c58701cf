"""A gamepad beside an emulated arm, as `joy_node` would report it."""

import math
import time

from rclpy.node import Node
from sensor_msgs.msg import Joy

from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import RELIABLE
from surgatt_ros.nodes.common.conversions import to_header

PERIOD_S = 0.05  # The default autorepeat_rate of joy_node.
ACTS = {
    "press": "let go of the gamepad's button 0, which is the pedal, and then hold it down",
    "release": "let go of that button",
    "left": "push the left stick to the left for a second",
    "right": "push it to the right for a second",
}
_UP_S = 0.5  # Long enough for every node to hear that the pedal is up.
_PUSH_S = 1.0  # As ACTS says.
_PANS = {"left": 0.7, "right": -0.7}


class Gamepad:
    """Call `publish` every `PERIOD_S`."""

    def __init__(self, node: Node) -> None:
        self._joys = node.create_publisher(Joy, topics.JOY, RELIABLE)
        self._down_s = self._pushed_s = math.inf
        self._pan = 0.0

    def act(self, name: str) -> None:
        """One of `ACTS`."""
        now_s = time.monotonic()
        if name in _PANS:  # The adapter ignores a stick that was pushed before the press.
            self._pan, self._pushed_s = _PANS[name], max(now_s, self._down_s)
        else:
            self._down_s, self._pushed_s = now_s + _UP_S if name == "press" else math.inf, math.inf

    def publish(self) -> None:
        """Report the button and the stick."""
        now_s = time.monotonic()
        pan = self._pan if 0 <= now_s - self._pushed_s < _PUSH_S else 0.0
        axes, buttons = [pan, *[0.0] * 5], [int(now_s >= self._down_s)]
        self._joys.publish(Joy(header=to_header(time.time()), axes=axes, buttons=buttons))
