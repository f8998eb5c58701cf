"""What the viz node and the console share: inputs that are read only while someone looks."""

import math
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from functools import partial
from ipaddress import ip_address
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, Field
from sensor_msgs.msg import Image

from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import TRANSPORTS, camera_types, header_of
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.errors import SurgattError
from surgatt_ros.msg import FovTarget, HolderCommand, Instruments, PlannerStatus, PrimaryIntention
from surgatt_ros.nodes.common.base import OK, WARN, BaseNode, Health, keeping
from surgatt_ros.nodes.common.images import ImageSettings
from surgatt_ros.nodes.common.parameters import MaskWatch
from surgatt_ros.settings import Settings

WAITING_FRAMES = 12  # For their results: more than the planner's target timeout, at 30 frames/s.
FULL_ARROW_RAD_S = 0.2  # Half of the default limit on the pivot's speed.
_AUDIENCE_PERIOD_S = 0.25  # Soon enough for someone who has just opened a view.
_FRESH_S = 1.0  # Twenty periods of a status.
_FRESH_BY_ROLE_S = {topics.INTENT: 5.0, topics.CAMERA_INFO: math.inf}

S = TypeVar("S", bound=Settings)


class _ViewerSettings(Settings):
    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = "raw"
    """As for perception. That of a running perception wins."""


class VizSettings(_ViewerSettings):
    """The viz node's parameters. Unlike that node, they need no full ROS 2."""

    robot: str = ""
    """The arm to draw. That of a running planner wins."""


class ConsoleSettings(_ViewerSettings):
    """The console's parameters."""

    address: Annotated[str, AfterValidator(lambda text: str(ip_address(text)))] = "127.0.0.1"
    """The IP address to listen on. With `0.0.0.0`, anyone on the network can watch and stop."""
    port: int = Field(8470, ge=0, le=65535)
    """0 takes any free one."""


class Input(NamedTuple):
    """A topic that a viewer reads."""

    role: str
    """The topic's name in `data.topics`."""
    kind: type
    topic: str = ""
    """Where it is read, if not there."""
    depth: int = 5
    """How many messages may wait. A few, so that a frame and its results are skipped together."""


class ByStamp(OrderedDict[int, Any]):
    """Something for each of the last few frames."""

    def put(self, stamp_ns: int, value: Any) -> None:
        """Add it, and forget the oldest."""
        self[stamp_ns] = value
        while len(self) > WAITING_FRAMES:
            self.popitem(last=False)


class ViewerNode(BaseNode):
    """Subscribes to what `wanted` gives, and hands it to `on_shot` and `on_message`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.values: dict[str, Any] = {}
        """Its own parameters, and over them those of a running perception and planner."""
        self.problem = ""
        """Why the camera's frames cannot be shown."""
        self._inputs: dict[Input, Any] = {}
        self._heard: dict[str, tuple[float, Any]] = {}
        self._watch = MaskWatch(self, self.configure, ("perception", "planner"))
        self.create_timer(_AUDIENCE_PERIOD_S, self._follow_audience, clock=self._steady_clock)

    def wanted(self) -> Iterable[Input]:
        """What the present audience needs."""
        raise NotImplementedError

    def on_shot(self, shot: Shot, frame_id: str) -> None:
        """Take one of the camera's frames, whose pixels come masked."""
        raise NotImplementedError

    def on_message(self, role: str, message: Any) -> None:
        """Keep any other message for `latest`."""
        self._heard[role] = time.monotonic(), message

    def latest(self) -> dict[str, Any]:
        """The newest message of each role, unless it is old. Any thread may ask."""
        return {
            role: message
            for role, (heard_s, message) in self._heard.copy().items()
            if time.monotonic() - heard_s < _FRESH_BY_ROLE_S.get(role, _FRESH_S)
        }

    def health(self) -> Health:
        """A warning while frames cannot be shown."""
        return WARN if self.problem else OK, self.problem, {}

    def configure(self, _node: str, values: Mapping[str, Any]) -> None:
        """Take a node's parameters."""
        self.values |= values
        self._images = self.part(ImageSettings)

    def part(self, kind: type[S]) -> S:
        """Those of the parameters that belong to `kind`."""
        return kind.parse({k: v for k, v in self.values.items() if k in kind.model_fields})

    def captions(self) -> list[Input]:
        """What is written on an overlay."""
        is_shadow = self.values.get("mode") == "shadow"
        return [
            Input(topics.STATUS, PlannerStatus, depth=1),
            Input(topics.INTENT, PrimaryIntention, depth=1),
            Input(topics.COMMAND, HolderCommand, topics.SHADOW_COMMAND if is_shadow else ""),
        ]

    def pictures(self) -> list[Input]:
        """The frames, and their results on the topics that bags of every release hold."""
        return [
            Input(topics.IMAGE, *self._images.topic(self.resolve_topic_name(topics.RAW_IMAGE))),
            Input(topics.INSTRUMENTS, Instruments),
            Input(topics.TARGET, FovTarget),
            Input(topics.HEATMAP, Image),
        ]

    def _follow_audience(self) -> None:
        wanted = set(self.wanted())
        for stale in self._inputs.keys() - wanted:
            self.destroy_subscription(self._inputs.pop(stale))
        for new in wanted - self._inputs.keys():
            self._inputs[new] = self._subscribe(*new)

    def _subscribe(self, role: str, kind: type, topic: str, depth: int) -> Any:
        if role != topics.IMAGE:
            on_message = partial(self.on_message, role)
            return self.create_subscription(kind, topic or role, on_message, keeping(depth))
        images = self._images
        decoder = FrameDecoder(images.significant_bits)
        on_image = partial(self._on_image, decoder, TRANSPORTS[images.image_transport])
        qos = keeping(depth) if kind is Image else images.qos
        return self.create_subscription(kind, topic, on_image, qos, raw=True)

    def _on_image(self, decoder: FrameDecoder, kind: str, data: bytes) -> None:
        message = camera_types().deserialize_cdr(memoryview(data), kind)
        try:
            shots = decoder.add(message)
        except SurgattError as error:
            self.problem = f"There is no overlay. {error}"
            return
        for shot in shots if self._watch.is_settled else ():
            hidden = shot._replace(pixels=partial(self._masked, shot))
            self.on_shot(hidden, header_of(message).frame_id)

    def _masked(self, shot: Shot) -> Pixels:
        return masked(shot.pixels(), self._watch.masks)
