"""What the planner's and the holder's nodes share: a cycle that messages wake, and its inputs."""

import math
import time
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from sensor_msgs.msg import JointState

from surgatt_ros.control.status import FINE, Cause, Now, Reason
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import BaseNode, keeping, take
from surgatt_ros.nodes.common.conversions import joint_reader
from surgatt_ros.nodes.common.wire import Reader
from surgatt_ros.settings import Settings

_STATUS_PERIOD_S = 0.05
_RIVALS_PERIOD_S = 0.25
_JOINT_BACKLOG = 50  # A gripper at 1 kHz sends as many in the default joints_timeout_s.


class JointSettings(Settings):
    joint_states_topic: str = topics.JOINTS
    """Where the arm reports its measured joints."""


class ControlNode(BaseNode):
    """`cycle` runs when `wake` is called, and otherwise at the control rate."""

    _status_s = _rivals_s = -math.inf
    _status: tuple[Any, ...] = ()
    _rivals = FINE

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._polled: list[Any] = []

    def cycle(self, now: Now) -> None:
        raise NotImplementedError

    def start_cycling(self, period_s: float, patience: float = 1.0) -> None:
        """After a `wake`, the timer waits for `patience` periods."""
        self._beat, self._patience_s = self.every(period_s, self.on_timer), period_s * patience

    def on_timer(self) -> None:
        self.run_cycle()

    def run_cycle(self) -> None:
        for subscription in self._polled:
            if waiting := take(subscription):
                subscription.callback(waiting[0])
        self.cycle(self.now())

    def wake(self) -> None:
        self._beat.due_s = time.monotonic() + self._patience_s
        self.run_cycle()

    def poll(self, subscription: Any) -> None:
        """Have each cycle take a message that waits on this topic, which then wakes nothing.

        So an arm that reports at 1 kHz costs little more than one at 100 Hz, and a cycle that
        runs late never misses joint states that are waiting for it.
        """
        self.stop_waking_for(subscription)
        self._polled.append(subscription)

    def listen_to_joints(
        self, topic: str, on_joints: Callable[[list[str], Any, float, Now], None]
    ) -> None:
        """Pass on each device's newest message, so that a gripper's never hides the arm's."""
        read = Reader(JointState, joint_reader)

        def on_message(oldest: bytes) -> None:
            later = islice(iter(lambda: take(subscription), None), _JOINT_BACKLOG)
            states = map(read, (oldest, *(data for data, _ in later)))
            for state in {tuple(state[0]): state for state in states}.values():
                on_joints(*state, self.now())

        qos = keeping(_JOINT_BACKLOG)
        subscription = self.create_subscription(JointState, topic, on_message, qos, raw=True)
        self.poll(subscription)

    def rivals(self, now: Now, only_one: Mapping[str, Reason]) -> Cause:
        """A second publisher on one of these topics. The graph is asked a few times a second."""
        if not 0 <= now.steady_s - self._rivals_s < _RIVALS_PERIOD_S:
            doubled = (r for topic, r in only_one.items() if self.count_publishers(topic) > 1)
            self._rivals, self._rivals_s = Cause(next(doubled, Reason.NONE)), now.steady_s
        return self._rivals

    def explain(self, cause: Cause, inputs: Mapping[Reason, str]) -> str:
        """The cause's sentence and, if it is the silence of one of `inputs`, why that may be."""
        if cause.reason not in inputs:
            return str(cause)
        topic = self.resolve_topic_name(inputs[cause.reason])
        if self.count_publishers(topic):
            return f"{cause} The publisher of {topic} is silent, or too slow."
        return f"{cause} Nothing publishes {topic}."

    def is_status_due(self, now: Now, state: int, cause: Cause) -> bool:
        """At once when the state or its reason changes, and otherwise at 20 Hz."""
        unchanged = (state, cause.reason) == self._status
        if unchanged and 0 <= now.steady_s - self._status_s < _STATUS_PERIOD_S - 0.002:
            return False
        self._status, self._status_s = (state, cause.reason), now.steady_s
        return True
