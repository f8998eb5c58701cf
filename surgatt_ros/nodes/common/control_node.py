"""What the planner's and the holder's nodes share: joint states in, and a paced status out."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from sensor_msgs.msg import JointState

from surgatt_ros.control.status import Cause, Now, Reason
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.nodes.common.base import NEWEST, BaseNode
from surgatt_ros.settings import Settings

_STATUS_PERIOD_S = 0.05


class JointSettings(Settings):
    joint_states_topic: str = topics.JOINTS
    """Where the arm reports its measured joints."""


class ArmNode(BaseNode):
    _status_s = -math.inf
    _status: tuple[Any, ...] = ()

    def listen_to_joints(
        self, topic: str, on_joints: Callable[[list[str], list[float], float, Now], None]
    ) -> None:
        def on_message(message: JointState) -> None:
            on_joints(message.name, message.position, seconds(message.header.stamp), self.now())

        self.create_subscription(JointState, topic, on_message, NEWEST)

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
