"""What the viz node and the console share: inputs that are read only while someone looks."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import TRANSPORTS, camera_types, header_of
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.errors import SurgattError
from surgatt_ros.msg import HolderCommand, Instruments, PlannerStatus, PrimaryIntention
from surgatt_ros.nodes.common.base import NEWEST, OK, WARN, BaseNode, Health, keeping
from surgatt_ros.nodes.common.images import ImageSettings
from surgatt_ros.nodes.common.parameters import MaskWatch
from surgatt_ros.settings import Settings

FEW = keeping(5)
WAITING_FRAMES = 12
"""How many frames may wait for their results."""
FULL_ARROW_RAD_S = 0.2
_FRESH_S = {topics.INTENT: 5.0, topics.CAMERA_INFO: math.inf}
_USUALLY_FRESH_S = 1.0

S = TypeVar("S", bound=Settings)


class Input(NamedTuple):
    role: str
    """The topic's name in `data.topics`."""
    kind: type
    topic: str = ""
    """Where it is read, if not there."""


class ByStamp(OrderedDict[int, Any]):
    """Something for each of the last few frames."""

    def put(self, stamp_ns: int, value: Any) -> None:
        self[stamp_ns] = value
        while len(self) > WAITING_FRAMES:
            self.popitem(last=False)


class ViewerNode(BaseNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.values: dict[str, Any] = {}
        """Its own parameters, and over them those of a running perception and planner."""
        self.problem = ""
        """Why the camera's frames cannot be shown."""
        self.inputs: dict[Input, list[Any]] = {}
        self._heard: dict[str, tuple[float, type, bytes]] = {}
        self._watch = MaskWatch(self, self.configure, ("perception", "planner"))
        self.create_timer(0.25, self._follow_audience, clock=self._steady_clock)

    def wanted(self) -> Iterable[Input]:
        """What the present audience needs."""
        raise NotImplementedError

    def health(self) -> Health:
        return WARN if self.problem else OK, self.problem, {}

    def configure(self, _node: str, values: Mapping[str, Any]) -> None:
        self.values |= values
        self._images = self.part(ImageSettings)

    def part(self, kind: type[S]) -> S:
        return kind.parse({k: v for k, v in self.values.items() if k in kind.model_fields})

    def captions(self) -> list[Input]:
        """What is written on an overlay."""
        is_shadow = self.values.get("mode") == "shadow"
        return [
            Input(topics.STATUS, PlannerStatus),
            Input(topics.INTENT, PrimaryIntention),
            Input(topics.COMMAND, HolderCommand, topics.SHADOW_COMMAND * is_shadow),
        ]

    def pictures(self) -> list[Input]:
        return [
            Input(topics.IMAGE, *self._images.topic(self.resolve_topic_name(topics.RAW_IMAGE))),
            Input(topics.INSTRUMENTS, Instruments),
        ]

    def subscribe(self, source: Input) -> list[Any]:
        return [self.listen(source, partial(self.keep, source))]

    def listen(
        self, source: Input, on_data: Callable[[bytes], None], qos: QoSProfile = NEWEST
    ) -> Any:
        topic = source.topic or source.role
        return self.create_subscription(source.kind, topic, on_data, qos, raw=True)

    def listen_to_camera(self, source: Input, on_shot: Callable[[Shot, str], None]) -> Any:
        """`on_shot` gets each frame, masked, and its `frame_id`."""
        decoder = FrameDecoder(self._images.significant_bits)
        kind = TRANSPORTS[self._images.image_transport]

        def pixels(shot: Shot) -> Pixels:
            return masked(shot.pixels(), self._watch.masks)

        def on_data(data: bytes) -> None:
            message = camera_types().deserialize_cdr(memoryview(data), kind)
            try:
                shots = decoder.add(message)
            except SurgattError as error:
                self.problem = f"There is no overlay. {error}"
                return
            for shot in shots if self._watch.is_settled else ():
                on_shot(shot._replace(pixels=partial(pixels, shot)), header_of(message).frame_id)

        return self.listen(source, on_data, FEW if source.kind is Image else self._images.qos)

    def keep(self, source: Input, data: bytes) -> None:
        """As bytes, since most are never looked at."""
        self._heard[source.role] = (time.monotonic(), source.kind, data)

    def latest(self, role: str) -> Any:
        """The newest message, or None if it is old. Any thread may ask."""
        heard_s, kind, data = self._heard.get(role, (-math.inf, None, b""))
        is_fresh = time.monotonic() - heard_s < _FRESH_S.get(role, _USUALLY_FRESH_S)
        return deserialize_message(data, kind) if is_fresh else None

    def _follow_audience(self) -> None:
        wanted = set(self.wanted())
        for stale in self.inputs.keys() - wanted:
            for subscription in self.inputs.pop(stale):
                self.destroy_subscription(subscription)
        for new in wanted - self.inputs.keys():
            self.inputs[new] = self.subscribe(new)
