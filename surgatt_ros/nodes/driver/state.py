"""Listening to the topics on which a driver gives the arm's state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data

from surgatt_ros.control.safety.arm_state import Signal, controller_signal, gravest
from surgatt_ros.control.status import FINE, Cause, Reason
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.control_node import Throttle
from surgatt_ros.nodes.driver.messages import Decoder
from surgatt_ros.nodes.driver.outputs import OutputSettings

_LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_DECODE_PERIOD_S = 0.04  # A Franka's state comes at 1 kHz, and is slow to decode.
_SILENCE_S = 0.5  # Many periods of any driver's stream of states.


@dataclass(eq=False)
class _Topic:
    name: str
    decode: Decoder
    signals: list[Signal] = field(default_factory=list)
    waiting: bytes | None = None
    heard_s: float | None = None
    """None while nothing publishes it."""
    said: Cause | None = None
    """None until its publisher has been heard."""
    is_offered: bool = False
    problem: Cause = FINE
    hears_volatile: bool = False

    @property
    def cause(self) -> Cause:
        if self.said is None and any(signal.is_needed for signal in self.signals):
            advice = "Start the driver's state broadcaster, or correct the holder's arm_state."
            unheard = f"Nothing has come on {self.name}. {advice}"
            return self.problem or Cause(Reason.ARM_STATE_UNKNOWN, unheard)
        return self.problem or self.said or FINE


class ArmState:
    """Call `update` in each cycle, and `survey` about once a second."""

    def __init__(
        self,
        node: Node,
        settings: OutputSettings,
        on_change: Callable[[Cause], None] = lambda _: None,
        poll: Callable[[Any], Any] = lambda _: None,
    ) -> None:
        """`poll` gets the subscriptions that are too frequent to wake the node."""
        self.cause = FINE
        self._node, self._on_change = node, on_change
        self._silence_s = max(_SILENCE_S, settings.joints_timeout_s)
        self._topics: dict[str, _Topic] = {}
        self._decoding, self._now_s = Throttle(_DECODE_PERIOD_S), 0.0
        controller = controller_signal(node.resolve_topic_name(settings.output_topic))
        for signal in (*settings.arm_state.values(), controller):
            if signal and signal.topic:
                name = node.resolve_topic_name(signal.topic)
                topic = self._topics.setdefault(name, _Topic(name, Decoder(signal.type)))
                topic.signals.append(signal)
        self._streams = [topic for topic in self._topics.values() if not topic.signals[0].latched]
        for topic in self._topics.values():
            if topic in self._streams:
                poll(self._subscribe(topic, partial(setattr, topic, "waiting"), NEWEST))
            else:
                self._subscribe(topic, partial(self._hear, topic), _LATCHED)

    def published(self) -> list[str]:
        """The topics that had a publisher at the last survey."""
        return [topic.name for topic in self._topics.values() if topic.heard_s is not None]

    def is_waiting(self) -> bool:
        """Whether a topic that is needed has a publisher, whose first message is still to come."""
        topics = self._topics.values()
        return any(t.is_offered and t.said is None and t.cause and not t.problem for t in topics)

    def update(self, now_s: float) -> None:
        """Judge the newest message of each stream, or its silence."""
        self._now_s = now_s
        if not self._decoding.is_due(now_s):
            return
        for topic in self._streams:
            if (data := topic.waiting) is not None:
                topic.waiting = None
                self._hear(topic, data)
            elif topic.heard_s is not None and now_s - topic.heard_s > self._silence_s:
                # A driver that gives up after a stop has still told of that stop.
                silent = Cause(Reason.ARM_STATE_UNKNOWN, f"{topic.name} is silent.")
                topic.said = topic.said or silent
                self._judge()

    def survey(self) -> None:
        """Find out which topics have publishers, and whether those can be heard."""
        for topic in self._topics.values():
            offers = self._node.get_publishers_info_by_topic(topic.name)
            why = topic.decode.why_deaf(self._node, topic.name) if offers else ""
            topic.problem = Cause(Reason.ARM_STATE_UNKNOWN, why) if why else FINE
            if topic.is_offered and not offers:
                topic.heard_s = topic.said = None
            elif offers and topic.heard_s is None:
                topic.heard_s = self._now_s
            topic.is_offered = bool(offers)
            is_volatile = any(o.qos_profile.durability != _LATCHED.durability for o in offers)
            if is_volatile and not (topic.hears_volatile or topic in self._streams):
                topic.hears_volatile = True
                self._subscribe(topic, partial(self._hear, topic), qos_profile_sensor_data)
        self._judge()

    def _subscribe(self, topic: _Topic, take: Callable[[bytes], None], quality: QoSProfile) -> Any:
        return self._node.create_subscription(
            topic.decode.kind, topic.name, take, quality, raw=True
        )

    def _hear(self, topic: _Topic, data: bytes) -> None:
        topic.heard_s, message = self._now_s, topic.decode(data)
        topic.said = gravest(signal.judge(message) for signal in topic.signals)
        self._judge()

    def _judge(self) -> None:
        cause = gravest(topic.cause for topic in self._topics.values())
        if cause != self.cause:
            self.cause = cause
            self._on_change(cause)
