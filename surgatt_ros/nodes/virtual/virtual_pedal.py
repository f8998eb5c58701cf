"""The virtual pedal's topics."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Bool, Empty

from surgatt_ros.control.loop import LOOSE_TIMEOUT_S, VirtualPedal
from surgatt_ros.data import topics
from surgatt_ros.msg import FovTarget, PlannerStatus
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE


class PedalLink:
    """Call `work` every `VirtualPedal.PERIOD_S`."""

    def __init__(
        self,
        node: Node,
        now_s: Callable[[], float],
        timeout_s: float = LOOSE_TIMEOUT_S,
        may_press: Callable[[], bool] = lambda: True,
    ) -> None:
        self._pedal, self._now_s, self._may_press = VirtualPedal(timeout_s), now_s, may_press
        self._state = None
        self._enable = node.create_publisher(Bool, topics.PEDAL, RELIABLE)
        node.create_subscription(FovTarget, topics.TARGET, self._on_target, NEWEST, raw=True)
        node.create_subscription(PlannerStatus, topics.STATUS, self._on_status, NEWEST)
        node.create_subscription(Empty, topics.STOP, self._on_stop, RELIABLE)

    def work(self) -> None:
        self._enable.publish(
            Bool(data=self._pedal.is_down(self._now_s(), self._state, self._may_press()))
        )

    def _on_stop(self, _: Empty) -> None:
        """A person has stopped the arm, so it is not for a program to start it again."""
        self._may_press = lambda: False

    def _on_target(self, _: bytes) -> None:
        self._pedal.target_s = self._now_s()

    def _on_status(self, message: PlannerStatus) -> None:
        self._state = message.state
