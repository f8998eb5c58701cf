"""What the planner's and the holder's nodes share: a cycle that messages wake, and its inputs."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from sensor_msgs.msg import JointState

from surgatt_ros.control.status import FINE, Cause, Now, Reason
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.nodes.common.base import BaseNode, keeping, waiting
from surgatt_ros.settings import Settings

_STATUS_PERIOD_S = 0.048  # Just short of 20 Hz, so that a cycle's jitter does not put it off.
_RIVALS_PERIOD_S = 0.25  # As soon as docs/safety.md promises.
_JOINT_BACKLOG = 50  # A gripper at 1 kHz sends as many in the default joints_timeout_s.


class JointSettings(Settings):
    """Where a node reads the arm's joints."""

    joint_states_topic: str = topics.JOINTS
    """Where the arm reports its measured joints."""


class Throttle:
    """Keeps work that a cycle does only now and then to its own period."""

    def __init__(self, period_s: float) -> None:
        self._period_s, self._done_s = period_s, -math.inf

    def is_due(self, now_s: float, is_urgent: bool = False) -> bool:
        """Whether to do it now, which starts a new period. A clock that goes back makes it due."""
        if not is_urgent and 0 <= now_s - self._done_s < self._period_s:
            return False
        self._done_s = now_s
        return True


class ControlNode(BaseNode):
    """`cycle` runs when `wake` is called, and otherwise at the control rate."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._polled: list[Any] = []
        self._told: tuple[int, Reason] | None = None
        self._telling = Throttle(_STATUS_PERIOD_S)
        self._rival = FINE
        self._counting = Throttle(_RIVALS_PERIOD_S)

    def cycle(self, now: Now) -> None:
        """The node's own work. Every polled message that came before `now` has been heard."""
        raise NotImplementedError

    def start_cycling(self, period_s: float, patience: float = 1.0) -> None:
        """After a `wake`, the timer waits for `patience` periods."""
        self._beat = self.every(period_s, self.on_timer)
        self._patience_s = period_s * patience

    def on_timer(self) -> None:
        """A cycle is due, and no message has woken one."""
        self.run_cycle()

    def wake(self) -> None:
        """Run a cycle at once, in place of the timer's next."""
        self._beat.due_s = time.monotonic() + self._patience_s
        self.run_cycle()

    def run_cycle(self) -> None:
        """The clock is read first. A pause after the polling would look like silent inputs."""
        now = self.now()
        for subscription in self._polled:
            for message in waiting(subscription):
                subscription.callback(message)
        self.cycle(now)

    def poll(self, subscription: Any) -> Any:
        """Have each cycle take the messages that wait on this subscription, and return it.

        They then wake nothing, which costs less, and a late cycle never misses one.
        """
        self.stop_waking_for(subscription)
        self._polled.append(subscription)
        return subscription

    def listen_to_joints(
        self, topic: str, on_joints: Callable[[list[str], Any, float, Now], None]
    ) -> None:
        """Pass on each device's newest message, so that a gripper's never hides the arm's."""

        def on_oldest(oldest: JointState) -> None:
            newest = {tuple(state.name): state for state in (oldest, *waiting(subscription))}
            for state in newest.values():
                on_joints(state.name, state.position, seconds(state.header.stamp), self.now())

        qos = keeping(_JOINT_BACKLOG)
        subscription = self.poll(self.create_subscription(JointState, topic, on_oldest, qos))

    def rivals(self, now: Now, only_one: Mapping[str, Reason]) -> Cause:
        """A second publisher on one of these topics. The graph is asked a few times a second."""
        if self._counting.is_due(now.steady_s):
            doubled = (r for topic, r in only_one.items() if self.count_publishers(topic) > 1)
            self._rival = Cause(next(doubled, Reason.NONE))
        return self._rival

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
        told, self._told = self._told, (state, cause.reason)
        return self._telling.is_due(now.steady_s, is_urgent=told != self._told)
