"""A few seconds of a running graph, for `doctor --live` to judge."""

import posixpath
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Bool

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.watchdog import is_another_device
from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import TRANSPORTS, header_of
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.framing import Framing, Picture, cut_picture
from surgatt_ros.data.frames.streams import FrameDecoder, is_packet
from surgatt_ros.errors import InputError
from surgatt_ros.msg import FovTarget, Observation
from surgatt_ros.nodes.common.base import EVERY, HOST, NEWEST, is_ros_own
from surgatt_ros.nodes.common.images import ImageSettings
from surgatt_ros.nodes.common.parameters import ParameterWatch
from surgatt_ros.nodes.doctor.listening import resolved
from surgatt_ros.nodes.holder import HolderNodeSettings
from surgatt_ros.nodes.planner import PlannerNodeSettings
from surgatt_ros.settings import nest

_NODES = ("perception", "intent", "planner", "holder", "joy_adapter")
_DISCOVERY_S = 2.0  # For DDS to find the running nodes.
_MATCHING_S = 0.5  # For their publishers to find our new subscriptions.
_PATIENCE_S = 10.0  # For each node to report, and to tell its parameters.
_NO_ROBOT = {"robot": ""}


@dataclass
class Stream:
    """What came on one topic."""

    topic: str
    received_s: list[float] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)
    last: Any = None
    packets: list[Any] = field(default_factory=list)
    """Every message, of a camera that sends video."""
    devices: dict[tuple[str, ...], "Stream"] = field(default_factory=dict)
    """For joint states: the part that each device sent, by its joints' names."""

    def add(self, message: Any, stamp_s: float, received_s: float) -> None:
        """Note a message. Both times are on the clock that stamps."""
        self.stamps_s.append(stamp_s)
        self.received_s.append(received_s)
        self.last = message

    def picture(self, framing: Framing) -> Picture:
        """What a camera showed. Raises InputError with the cause."""
        decoder, problem = FrameDecoder(framing.significant_bits), InputError("No frame came.")
        for message in self.packets or [self.last]:
            try:
                for shot in decoder.add(message):
                    return cut_picture(shot.pixels(), framing)
            except InputError as error:
                problem = error
        raise problem

    @property
    def rate_hz(self) -> float:
        """The mean rate of arrival."""
        span_s = self.received_s[-1] - self.received_s[0] if self.received_s else 0.0
        return (len(self.received_s) - 1) / span_s if span_s > 0 else 0.0

    @property
    def longest_gap_s(self) -> float:
        """Between two arrivals."""
        return float(np.diff(self.received_s).max(initial=0.0))

    @property
    def age_s(self) -> float:
        """Of the stamps, on arrival."""
        return float(np.median(np.subtract(self.received_s, self.stamps_s)))


class Survey:
    """A running node's own parameters and topics count, and those given for one that is not."""

    def __init__(self, node: Node, given: Mapping[str, Mapping[str, Any]]) -> None:
        self.node = node
        self.reports: dict[str, DiagnosticStatus] = {}
        """The latest diagnostics of each running node."""
        self.lateness_s: dict[str, list[float]] = {}
        """For each host, from the stamps of its nodes' diagnostics until they arrived here."""
        self._clock_s: float | None = None
        self._is_listening = False
        self._names = {resolved(node, name).lstrip("/"): name for name in _NODES}
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, EVERY)
        node.create_subscription(Clock, "/clock", self._on_clock, NEWEST)
        answers: dict[str, dict[str, Any]] = {}
        self._watch = ParameterWatch(node, answers.__setitem__)
        time.sleep(_DISCOVERY_S)
        deadline_s = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline_s:
            names = (f"{space}/{name}" for name, space in node.get_node_names_and_namespaces())
            self.running = {self._names.get(name.lstrip("/"), "") for name in names} - {""}
            if self.running <= set(self.reports) and self.running & set(given) <= set(answers):
                break
            time.sleep(0.1)
        found = {**given, **answers}
        self.simulated = self._clock_s is not None and found["planner"].get("use_sim_time", True)
        self.parameters = {
            name: {k: v for k, v in values.items() if v is not None and not is_ros_own(k)}
            for name, values in found.items()
        }
        self.planner = PlannerNodeSettings.parse(_NO_ROBOT | nest(self.parameters["planner"]))
        self.holder = HolderNodeSettings.parse(_NO_ROBOT | nest(self.parameters["holder"]))
        self.framing = {name: self._framing(name) for name in ("perception", "intent")}

    def listen(self, image: str | None, camera_info: str | None, duration_s: float) -> None:
        """Fill the streams. A camera's topic that is not given is the one that the nodes read."""
        framing = self.framing["perception"]
        raw = (image or topics.RAW_IMAGE).removesuffix(f"/{framing.image_transport}")
        beside = posixpath.join(posixpath.dirname(raw), topics.CAMERA_INFO)
        camera_info = camera_info or self._subscribed("planner", "CameraInfo") or beside
        image = image or self._subscribed("perception", TRANSPORTS[framing.image_transport])
        kind, image = framing.topic(resolved(self.node, image or topics.RAW_IMAGE))
        # Subscribing would pull every frame across the network.
        is_remote = self.camera_host != HOST
        self.images = Stream(image) if is_remote else self._stream(kind, image, is_camera=True)
        self.infos = self._stream(CameraInfo, camera_info)
        self.all_joints = self._stream(JointState, self.planner.joint_states_topic)
        self.pedal = self._stream(Bool, topics.PEDAL)
        self.observations = self._stream(*self._steered_by())
        # A trajectory controller's state is no JointState.
        seed_topic = "" if self.holder.output == "trajectory" else self.holder.seed_topic
        self.seeds = self._stream(JointState, seed_topic) if seed_topic else None
        time.sleep(_MATCHING_S)
        self._is_listening = True
        time.sleep(duration_s)
        self._is_listening = False
        self.joints = self._of_the_arm(self.all_joints)

    def _steered_by(self) -> tuple[type, str]:
        """The planner reads targets only if nothing publishes observations."""
        has_targets = self.node.count_publishers(resolved(self.node, topics.TARGET))
        if has_targets and not self.node.count_publishers(resolved(self.node, topics.OBSERVATION)):
            return FovTarget, topics.TARGET
        return Observation, topics.OBSERVATION

    def _of_the_arm(self, stream: Stream) -> Stream:
        """Of the devices that name the robot's joints, or else of all, the one with the most."""
        devices = list(stream.devices)
        if self.planner.robot:
            robot = Robot(self.planner.robot)
            devices = [names for names in devices if not is_another_device(robot, names)] or devices
        return stream.devices[max(devices, key=len)] if devices else stream

    @property
    def camera_host(self) -> str:
        """The computer on which the frames are read."""
        return self.reports["perception"].hardware_id if "perception" in self.reports else HOST

    @property
    def has_clock(self) -> bool:
        """Whether anything publishes /clock."""
        return self._clock_s is not None

    def _framing(self, name: str) -> ImageSettings:
        values = self.parameters[name].items()
        return ImageSettings.parse({k: v for k, v in values if k in ImageSettings.model_fields})

    def _subscribed(self, name: str, kind: str) -> str | None:
        """The topic on which a running node takes a type, after its remappings."""
        if name not in self.running:
            return None
        found = self.node.get_subscriber_names_and_types_by_node(name, self.node.get_namespace())
        return next((topic for topic, kinds in found if kinds[0].endswith(kind)), None)

    def _stream(self, kind: Any, topic: str, is_camera: bool = False) -> Stream:
        stream = Stream(resolved(self.node, topic))

        def on_message(message: Any) -> None:
            if self._is_listening:
                now_s = self._clock_s if self.simulated and self._clock_s else time.time()
                stamp_s = now_s if kind is Bool else seconds(header_of(message).stamp)
                stream.add(message, stamp_s, now_s)
                if kind is JointState:
                    device = stream.devices.setdefault(tuple(message.name), Stream(stream.topic))
                    device.add(message, stamp_s, now_s)
                if is_camera and is_packet(message):
                    stream.packets.append(message)

        qos = self.framing["perception"].qos if is_camera else EVERY
        self.node.create_subscription(kind, stream.topic, on_message, qos)
        return stream

    def _on_clock(self, message: Clock) -> None:
        self._clock_s = seconds(message.clock)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        late_s = time.time() - seconds(message.header.stamp)
        for status in message.status:
            if status.name in self._names:
                self.reports[self._names[status.name]] = status
                self.lateness_s.setdefault(status.hardware_id, []).append(late_s)
