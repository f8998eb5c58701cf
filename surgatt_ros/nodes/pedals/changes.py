"""A pedal that sends a `Joy` only when it changes, as the dVRK's do."""

from sensor_msgs.msg import JointState, Joy

from surgatt_ros.nodes.common.base import NEWEST, RELIABLE, BaseNode, take, waiting
from surgatt_ros.nodes.common.control_node import Throttle

_SURVEY_PERIOD_S = 0.2  # The default joy_timeout_s.


class ChangesPedal:
    """Its last state holds only while the node that sent it goes on sending a heartbeat."""

    def __init__(self, node: BaseNode, topic: str, heartbeat_topic: str) -> None:
        self._node = node
        # Reliable, since a release is sent once. Volatile, since an old press must not be replayed.
        self._changes = node.create_subscription(Joy, topic, lambda _: None, RELIABLE)
        self._beats = node.create_subscription(
            JointState, heartbeat_topic, lambda _: None, NEWEST, raw=True
        )
        for subscription in (self._changes, self._beats):
            node.stop_waking_for(subscription)
        self._surveying = Throttle(_SURVEY_PERIOD_S)
        self._buttons: list[int] = []
        self._senders: set[tuple[str, str]] = set()
        self.is_refused = False

    @property
    def problem(self) -> str:
        """Why it gives no buttons."""
        topic, beats = self._changes.topic_name, self._beats.topic_name
        if self.is_refused:
            return (
                f"{topic} cannot be the pedal: its node does not publish {beats}, so its loss "
                "would not be noticed. Correct pedal_heartbeat_topic."
            )
        if not self._senders:
            return f"Nothing publishes the pedal {topic}. Start its driver."
        return "" if self._buttons else f"Press and release the pedal once, for {topic} to tell."

    def read(self) -> list[int] | None:
        """Its buttons, or None if no heartbeat has come since the last reading."""
        if self._surveying.is_due(self._node.now().steady_s):
            self._senders = self._nodes_on(self._changes.topic_name)
            self.is_refused = not self._senders <= self._nodes_on(self._beats.topic_name)
            self._buttons = self._buttons if self._senders else []
        for change in waiting(self._changes):
            self._buttons = list(change.buttons)
        if self.is_refused or not self._senders:
            return []
        return self._buttons if take(self._beats) else None

    def close(self) -> None:
        """Its subscriptions end with the node."""

    def _nodes_on(self, topic: str) -> set[tuple[str, str]]:
        offers = self._node.get_publishers_info_by_topic(topic)
        return {(offer.node_namespace, offer.node_name) for offer in offers}
