"""Records a run into a bag: the standard topics, the nodes' parameters and the models' hashes."""

import json
import math
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from pydantic import Field
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header, String

from surgatt_ros import __version__, msg
from surgatt_ros.data import topics
from surgatt_ros.data.bag_writer import BagWriter
from surgatt_ros.data.encodings import decode_image
from surgatt_ros.data.images import Pixels
from surgatt_ros.data.models import ModelFolder
from surgatt_ros.data.resources import bundled_model
from surgatt_ros.errors import InputError, SurgattError
from surgatt_ros.nodes.base import ERROR, OK, WARN, BaseNode, Health, run
from surgatt_ros.nodes.images import to_bytes
from surgatt_ros.settings import Settings

OUTPUTS = {
    topics.TARGET: msg.FovTarget,
    topics.HEATMAP: Image,
    topics.INTENT: msg.PrimaryIntention,
    topics.PROBABILITIES: msg.IntentProbabilities,
    topics.COMMAND: msg.HolderCommand,
    topics.STATUS: msg.PlannerStatus,
    topics.HOLDER_STATUS: msg.HolderStatus,
    topics.DIAGNOSTICS: DiagnosticArray,
}
INPUTS = {
    topics.JOINTS: JointState,
    topics.PEDAL: Bool,
    topics.JOG: TwistStamped,
    topics.CAMERA_INFO: CameraInfo,
}
_ALL = QoSProfile(depth=200)
_FROM_ANY_PUBLISHER = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_NODES = ("perception", "intent", "planner", "holder")
_MODELS = {"perception": "attention", "intent": "intent"}
_ASK_AGAIN_S = 3.0


class Recorder:
    """Listens through `node` from the start, and writes from `open` until `close`.

    Topics are named as in `data.topics`. `written` gives the types of the topics that the owner
    `write`s: extra ones, or standard ones that it publishes and that need no subscription.
    """

    def __init__(
        self,
        node: Node,
        written: Mapping[str, type] | None = None,
        without: Collection[str] = (),
        now_ns: Callable[[], int] | None = None,
    ) -> None:
        self.bag: BagWriter | None = None
        self._node = node
        self._now_ns = now_ns or (lambda: node.get_clock().now().nanoseconds)
        written = {topics.IMAGE: CompressedImage, topics.PARAMETERS: String, **(written or {})}
        heard = {t: k for t, k in (OUTPUTS | INPUTS).items() if t not in (*written, *without)}
        self._types = heard | written
        # Not remapped, so that every bag has the same names whatever the robot calls its topics.
        self._names = {t: node.resolve_topic_name(t, only_expand=True) for t in self._types}
        self.subscriptions = {
            topic: node.create_subscription(
                kind,
                topic,
                partial(self.write, topic),
                _ALL if topic in OUTPUTS else _FROM_ANY_PUBLISHER,
                raw=True,
            )
            for topic, kind in heard.items()
        }
        self._notes: dict[str, str] = {}
        self._watch = _ParameterWatch(node, self.note)

    @property
    def noted(self) -> Collection[str]:
        """The nodes whose parameters are known."""
        return self._notes.keys()

    def open(self, path: Path) -> Self:
        types = {self._names[topic]: _type_name(kind) for topic, kind in self._types.items()}
        self.bag = BagWriter(path, types)
        for text in list(self._notes.values()):
            self.write(topics.PARAMETERS, String(data=text))
        return self

    def write(self, topic: str, message: Any) -> None:
        """Record a message, serialised or not, at the present time."""
        if self.bag:
            data = message if isinstance(message, bytes) else serialize_message(message)
            self.bag.write(self._names[topic], self._now_ns(), data)

    def write_frame(self, image: Pixels, header: Header, quality: int = 90) -> None:
        """Record a BGR frame as a JPEG."""
        if self.bag:
            jpeg = to_bytes(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1])
            kind = "bgr8; jpeg compressed bgr8"
            self.write(topics.IMAGE, CompressedImage(header=header, format=kind, data=jpeg))

    def note(self, node: str, parameters: Mapping[str, Any]) -> None:
        """Record a node's parameters. Those of the four standard nodes are fetched unasked."""
        note = {"format_version": 1, "surgatt_ros": __version__, "node": node}
        note["parameters"] = dict(parameters)
        if kind := _MODELS.get(node):
            with suppress(SurgattError):  # The model may be on another computer.
                path = Path(parameters.get("model") or bundled_model(kind))
                note["model_sha256"] = ModelFolder.open(path, kind).digest()
        if (text := json.dumps(note, default=str)) != self._notes.get(node):
            self._notes[node] = text
            self.write(topics.PARAMETERS, String(data=text))

    def close(self) -> None:
        if self.bag:
            self.bag.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _ParameterWatch:
    """Asks each node for its parameters when it appears, and again when they change."""

    def __init__(self, node: Node, on_values: Callable[[str, dict[str, Any]], None]) -> None:
        self._on_values = on_values
        self._names = {node.resolve_topic_name(name, only_expand=True): name for name in _NODES}
        self._clients = {
            name: (
                node.create_client(ListParameters, f"{name}/list_parameters"),
                node.create_client(GetParameters, f"{name}/get_parameters"),
            )
            for name in _NODES
        }
        self._due_s = dict.fromkeys(_NODES, 0.0)
        self._pending: dict[str, tuple[Any, Any]] = {}
        node.create_subscription(ParameterEvent, "/parameter_events", self._on_event, _ALL)
        node.create_timer(0.25, self._ask, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_event(self, event: ParameterEvent) -> None:
        if name := self._names.get(event.node):
            self._due_s[name] = 0.0

    def _ask(self) -> None:
        for name, clients in self._clients.items():
            if time.monotonic() > self._due_s[name] and all(c.service_is_ready() for c in clients):
                self._due_s[name] = time.monotonic() + _ASK_AGAIN_S
                self._call(name, clients[0], ListParameters.Request(), self._on_names)

    def _call(self, name: str, client: Any, request: Any, then: Callable[[str, Any], None]) -> None:
        if name in self._pending:
            earlier, future = self._pending[name]
            earlier.remove_pending_request(future)
        future = client.call_async(request)
        self._pending[name] = (client, future)
        future.add_done_callback(lambda done: then(name, done.result()))

    def _on_names(self, name: str, listed: ListParameters.Response) -> None:
        def on_values(_: str, got: GetParameters.Response) -> None:
            if len(got.values) == len(names):
                self._due_s[name] = math.inf if self._due_s[name] else 0.0
                values = map(parameter_value_to_python, got.values)
                self._on_values(name, dict(zip(names, values, strict=True)))

        names = listed.result.names
        self._call(name, self._clients[name][1], GetParameters.Request(names=names), on_values)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class RecorderSettings(Settings):
    folder: str = "bags"
    """Each run makes a new bag in here, named by the date and time."""
    images: bool = True
    """Whether to keep the camera's frames. They may show the patient."""
    image_transport: Literal["raw", "compressed"] = "raw"
    """Whether to read `image`, which is kept as JPEG, or `image/compressed`, kept as it is."""
    jpeg_quality: int = Field(90, ge=1, le=100)
    """For raw frames."""


class RecorderNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings = settings = self.read_settings(RecorderSettings)
        self._unreadable = ""
        self._recorder = Recorder(self)
        self._path = _new_bag_path(Path(settings.folder).expanduser().absolute())
        self._recorder.open(self._path)
        frames = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        if settings.images and settings.image_transport == "raw":
            self.create_subscription(Image, topics.RAW_IMAGE, self._on_image, frames, raw=True)
        elif settings.images:
            topic = self.resolve_topic_name(topics.RAW_IMAGE) + "/compressed"
            keep = partial(self._recorder.write, topics.IMAGE)
            self.create_subscription(CompressedImage, topic, keep, frames, raw=True)
        self.get_logger().info(f"Recording to {self._path}.")

    def health(self) -> Health:
        stopped = self._recorder.bag.problem if self._recorder.bag else ""
        level = ERROR if stopped else WARN if self._unreadable else OK
        return level, stopped or self._unreadable, {"bag": self._path}

    def close(self) -> None:
        self._recorder.close()

    def _on_image(self, serialised: bytes) -> None:
        message = deserialize_message(serialised, Image)
        try:
            image, self._unreadable = decode_image(message), ""
        except InputError as error:
            self._unreadable = f"Frames are not being recorded. {error}"
            return
        self._recorder.write_frame(image, message.header, self._settings.jpeg_quality)


def _new_bag_path(folder: Path) -> Path:
    name = time.strftime("run-%Y%m%d-%H%M%S")
    paths = (folder / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())


def main() -> None:
    run(RecorderNode)


if __name__ == "__main__":
    main()
