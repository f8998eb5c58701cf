"""Records a run into a bag: the standard topics, the nodes' parameters and the models' hashes."""

import json
import os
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
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header, String

from surgatt_ros import __version__, msg
from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import header_of
from surgatt_ros.data.bags.writer import BagWriter
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, is_packet
from surgatt_ros.errors import InputError, SurgattError
from surgatt_ros.nodes.common.base import ERROR, EVERY, OK, WARN, BaseNode, Health, keeping, run
from surgatt_ros.nodes.common.conversions import type_name
from surgatt_ros.nodes.common.images import ImageSettings, keep_freed_memory, to_bytes
from surgatt_ros.nodes.common.parameters import STANDARD_NODES, MaskWatch
from surgatt_ros.settings import Settings

OUTPUTS = {
    topics.OBSERVATION: msg.Observation,
    topics.TARGET: msg.FovTarget,
    topics.INSTRUMENTS: msg.Instruments,
    topics.HEATMAP: Image,
    topics.INTENT: msg.PrimaryIntention,
    topics.WORKFLOW: msg.Workflow,
    topics.PROBABILITIES: msg.IntentProbabilities,
    topics.COMMAND: msg.HolderCommand,
    topics.SHADOW_COMMAND: msg.HolderCommand,
    topics.STATUS: msg.PlannerStatus,
    topics.SCENE: msg.Scene,
    topics.HOLDER_STATUS: msg.HolderStatus,
    topics.DIAGNOSTICS: DiagnosticArray,
}
INPUTS = {
    topics.JOINTS: JointState,
    topics.PEDAL: Bool,
    topics.JOG: TwistStamped,
    topics.CAMERA_INFO: CameraInfo,
}
_FRAMES = keeping(10)
_NICENESS = 10  # A tenth of a share, so that encoding a frame does not delay perception.
_MODELS = {"perception": "attention", "intent": "intent"}


class Recorder:
    """Listens through `node` from the start, and writes from `open` until `close`.

    Topics are named as in `data.topics`. `written` gives the types of the topics that the owner
    `write`s: extra ones, or standard ones that it publishes and that need no subscription.
    `on_parameters` takes the other nodes' parameters in place of `note`.
    """

    def __init__(
        self,
        node: Node,
        written: Mapping[str, type] | None = None,
        without: Collection[str] = (),
        now_ns: Callable[[], int] | None = None,
        on_parameters: Callable[[str, dict[str, Any]], None] | None = None,
    ) -> None:
        self.bag: BagWriter | None = None
        self.left_out: Collection[str] = ()
        """Topics that are no longer written."""
        self._now_ns = now_ns or (lambda: node.get_clock().now().nanoseconds)
        written = {topics.IMAGE: CompressedImage, topics.PARAMETERS: String, **(written or {})}
        heard = {t: k for t, k in (OUTPUTS | INPUTS).items() if t not in (*written, *without)}
        self._types = heard | written
        # Not remapped, so that every bag has the same names whatever the robot calls its topics.
        self._names = {t: node.resolve_topic_name(t, only_expand=True) for t in self._types}
        self.subscriptions = {
            topic: node.create_subscription(
                kind, topic, partial(self.write, topic), _qos(topic), raw=True
            )
            for topic, kind in heard.items()
        }
        self._notes: dict[str, str] = {}
        self.watch = MaskWatch(node, on_parameters or self.note, STANDARD_NODES)

    @property
    def noted(self) -> Collection[str]:
        """The nodes whose parameters are known."""
        return self._notes.keys()

    @property
    def problem(self) -> str:
        """Why recording has stopped, if it has."""
        return self.bag.problem if self.bag else ""

    def open(self, path: Path) -> Self:
        """Start a bag there, with the parameters that are known."""
        types = {self._names[topic]: type_name(kind) for topic, kind in self._types.items()}
        self.bag = BagWriter(path, types)
        for text in list(self._notes.values()):
            self.write(topics.PARAMETERS, String(data=text))
        return self

    def write(self, topic: str, message: Any, time_ns: int | None = None) -> None:
        """Record a message, serialised or not; by default at the present time."""
        if self.bag and topic not in self.left_out:
            data = message if isinstance(message, bytes) else serialize_message(message)
            self.bag.write(self._names[topic], time_ns or self._now_ns(), data)

    def write_frame(self, image: Pixels, header: Header, quality: int = 90) -> None:
        """Record a BGR frame as a JPEG, with the nodes' masks."""
        if self.bag:
            image = masked(image, self.watch.masks)
            jpeg = to_bytes(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1])
            kind = "bgr8; jpeg compressed bgr8"
            self.write(topics.IMAGE, CompressedImage(header=header, format=kind, data=jpeg))

    def note(self, node: str, parameters: Mapping[str, Any]) -> None:
        """Record a node's parameters. Those of the four standard nodes are fetched unasked."""
        note = {"format_version": 1, "surgatt_ros": __version__, "node": node}
        note["parameters"] = dict(parameters)
        if kind := _MODELS.get(node):
            with suppress(SurgattError):  # The model may be on another computer.
                path = find_model(kind, parameters.get("model"))
                note["model_sha256"] = ModelFolder.open(path, kind).digest()
        if (text := json.dumps(note, default=str)) != self._notes.get(node):
            self._notes[node] = text
            self.write(topics.PARAMETERS, String(data=text))

    def close(self) -> None:
        """Finish the bag."""
        if self.bag:
            self.bag.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _qos(topic: str) -> QoSProfile:
    """Our own nodes publish reliably, and a lab's drivers may not."""
    return QoSProfile(depth=EVERY.depth) if topic in OUTPUTS else EVERY


class RecorderSettings(Settings):
    """The recorder's parameters."""

    folder: str = "bags"
    """Each run makes a new bag in here, named by the date and time."""
    images: bool = True
    """Whether to keep the camera's frames. They may show the patient."""
    image_transport: Literal["auto", "raw", "compressed", "ffmpeg", "foxglove"] = "auto"
    """Without masks, JPEG and PNG are kept as they are. `auto` follows perception."""
    jpeg_quality: int = Field(90, ge=1, le=100)
    """For raw frames, video streams and masked frames."""


class RecorderNode(BaseNode):
    """Records from its start, and reads the joints and the camera where the other nodes do."""

    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings = settings = self.read_settings(RecorderSettings)
        self._unreadable, self._decoder = "", FrameDecoder()
        self._recorder = Recorder(self, {topics.JOINTS: JointState}, on_parameters=self._follow)
        self._path = _new_bag_path(Path(settings.folder).expanduser().absolute())
        self._recorder.open(self._path)
        self._inputs: dict[str, Any] = {}
        self._listen_to_joints(topics.JOINTS)
        self._listen_to_camera("raw")
        self.get_logger().info(f"Recording to {self._path}.")

    def health(self) -> Health:
        """Why the bag or its frames have stopped, if they have."""
        stopped = self._recorder.problem
        level = ERROR if stopped else WARN if self._unreadable else OK
        return level, stopped or self._unreadable, {"bag": self._path}

    def close(self) -> None:
        """Finish the bag."""
        self._recorder.close()

    def _follow(self, node: str, parameters: dict[str, Any]) -> None:
        self._recorder.note(node, parameters)
        if node == "planner":
            self._listen_to_joints(parameters.get("joint_states_topic") or topics.JOINTS)
        elif node == "perception":
            self._decoder = FrameDecoder(parameters.get("significant_bits") or 16)
            self._listen_to_camera(parameters.get("image_transport") or "raw")

    def _listen_to_joints(self, topic: str) -> None:
        keep = partial(self._recorder.write, topics.JOINTS)
        self._listen("joints", JointState, topic, keep, EVERY)

    def _listen_to_camera(self, perceptions: Any) -> None:
        if self._settings.images:
            own = self._settings.image_transport
            wanted = ImageSettings(image_transport=perceptions if own == "auto" else own)
            kind, topic = wanted.topic(self.resolve_topic_name(topics.RAW_IMAGE))
            qos = _FRAMES if kind is Image else wanted.qos
            self._listen("camera", kind, topic, lambda data: self._on_image(data, kind), qos)

    def _listen(
        self, role: str, kind: Any, topic: str, keep: Callable[[bytes], None], qos: QoSProfile
    ) -> None:
        earlier = self._inputs.get(role)
        if not earlier or earlier.topic_name != self.resolve_topic_name(topic):
            if earlier:
                self.destroy_subscription(earlier)
            self._inputs[role] = self.create_subscription(kind, topic, keep, qos, raw=True)

    def _on_image(self, serialised: bytes, kind: type) -> None:
        message, watch = deserialize_message(serialised, kind), self._recorder.watch
        try:
            shots = self._decoder.add(message)  # A video stream needs every packet.
            if not watch.is_settled:
                return
            if kind is CompressedImage and not (is_packet(message) or watch.masks):
                self._recorder.write(topics.IMAGE, serialised)
                return
            for shot in shots:
                stamp = Time(nanoseconds=shot.stamp_ns).to_msg()
                header = Header(stamp=stamp, frame_id=header_of(message).frame_id)
                self._recorder.write_frame(shot.pixels(), header, self._settings.jpeg_quality)
                self._unreadable = ""
        except InputError as error:
            self._unreadable = f"Frames are not being recorded. {error}"


def _new_bag_path(folder: Path) -> Path:
    name = time.strftime("run-%Y%m%d-%H%M%S")
    paths = (folder / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())


def main() -> None:
    """The executable `recorder_node`."""
    os.nice(_NICENESS)
    keep_freed_memory()
    run(RecorderNode)


if __name__ == "__main__":
    main()
