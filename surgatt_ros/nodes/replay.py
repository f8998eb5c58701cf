"""Plays frames through the live graph, with a virtual arm and pedal, and records a bag."""

import math
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header
from tqdm import tqdm

from surgatt_ros import msg
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import PlannerState
from surgatt_ros.control.virtual_arm import trocar_for
from surgatt_ros.data.bags import BagWriter
from surgatt_ros.data.images import Pixels
from surgatt_ros.data.outputs import OutputFolder
from surgatt_ros.data.sources import Source
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation import recording
from surgatt_ros.nodes.base import NEWEST, RELIABLE
from surgatt_ros.nodes.images import to_bytes, to_image_message
from surgatt_ros.nodes.processes import NodeProcesses, private_domain
from surgatt_ros.nodes.virtual_arm import COMMAND_TOPIC

PAN_RAD_S = 0.05
"""The view never follows the arm, which at full speed would sit at its limit within seconds."""
_RATE_HZ = 50.0
_TIMEOUT_S = 1.0
_START_TIMEOUT_S = 300.0
_PEDAL_TOPIC = "/planner/enable"
_RECORDED = {
    recording.TARGET: msg.FovTarget,
    recording.HEATMAP: Image,
    recording.INTENT: msg.PrimaryIntention,
    recording.COMMAND: msg.HolderCommand,
    recording.STATUS: msg.PlannerStatus,
    recording.DIAGNOSTICS: DiagnosticArray,
    "/intent/probabilities": msg.IntentProbabilities,
    "/holder/status": msg.HolderStatus,
    "/joint_states": JointState,
}
_WRITTEN = {recording.IMAGE: CompressedImage, _PEDAL_TOPIC: Bool}


class ReplayNode(Node):
    """The camera, the pedal and the recorder."""

    def __init__(self) -> None:
        super().__init__("replay")
        self.bag: BagWriter | None = None
        self.heard_s = dict.fromkeys(_RECORDED, -math.inf)
        self._status: bytes | None = None
        self._pressed_s = self._released_s = -math.inf
        self._images = self.create_publisher(Image, "image", NEWEST)
        self._pedal = self.create_publisher(Bool, _PEDAL_TOPIC, RELIABLE)
        self._recorded = [
            self.create_subscription(
                kind, topic, partial(self._record, topic), QoSProfile(depth=200), raw=True
            )
            for topic, kind in _RECORDED.items()
        ]
        self.create_timer(0.1, self._work_pedal)

    @property
    def is_connected(self) -> bool:
        publishing = all(subscription.get_publisher_count() for subscription in self._recorded)
        return publishing and self._images.get_subscription_count() >= 2

    def show(self, image: Pixels) -> None:
        stamp = self.get_clock().now()
        header = Header(stamp=stamp.to_msg(), frame_id="camera")
        self._images.publish(to_image_message(image, header))
        jpeg = to_bytes(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 90))[1])
        message = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=jpeg)
        if self.bag:
            self.bag.write(recording.IMAGE, stamp.nanoseconds, serialize_message(message))

    def _record(self, topic: str, data: bytes) -> None:
        if self.bag:
            self.bag.write(topic, time.time_ns(), data)
        self.heard_s[topic] = time.monotonic()
        self._status = data if topic == recording.STATUS else self._status

    def _work_pedal(self) -> None:
        """Press once targets flow; if the planner is not armed by then, release and press again."""
        now = time.monotonic()
        state = self._status and deserialize_message(self._status, msg.PlannerStatus).state
        is_down = self._pressed_s > self._released_s
        if (
            is_down
            and state in (PlannerState.DISABLED, PlannerState.FAULT)
            and now - self._pressed_s > 0.5
        ):
            self._released_s, is_down = now, False
        elif not is_down and now - self.heard_s[recording.TARGET] < _TIMEOUT_S / 2:
            self._pressed_s, is_down = now, True
        self._pedal.publish(Bool(data=is_down))
        if self.bag:
            self.bag.write(_PEDAL_TOPIC, time.time_ns(), serialize_message(Bool(data=is_down)))


def replay(
    source: Source,
    out: OutputFolder,
    robot: str,
    perception: Mapping[str, Any],
    intent: Mapping[str, Any],
) -> bool:
    """Write `bag/` and `logs/`. Returns False if interrupted; the bag is whole even then."""
    parameters = {"perception": perception, "intent": intent, **_arm_parameters(robot)}
    with ExitStack() as stack:
        interrupted = stack.enter_context(_interruptible())
        domain = stack.enter_context(private_domain())
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surgatt")))
        processes = stack.enter_context(NodeProcesses(logs))
        tqdm.write(f"Starting the nodes, on ROS_DOMAIN_ID={domain}.")
        for name, values in parameters.items():
            processes.start(name, values)
        node = stack.enter_context(_spinning())
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not node.is_connected and not interrupted.wait(0.1):
            processes.check()
            if time.monotonic() > deadline:
                raise SurgattError(
                    "The nodes did not find each other. `surgatt doctor` may say why."
                )
        if interrupted.wait(0.7):  # Discovery also has to reach the other ends.
            raise KeyboardInterrupt

        folder = out.create()
        stack.callback(shutil.copytree, logs, folder / "logs")
        types = {topic: _type_name(kind) for topic, kind in (_RECORDED | _WRITTEN).items()}
        node.bag = stack.enter_context(BagWriter(folder / "bag", types))
        start_s = None
        for frame in tqdm(source.frames(), "Playing", source.count, unit="frame", disable=None):
            start_s = time.monotonic() - frame.time_s if start_s is None else start_s
            if interrupted.wait(max(0.0, start_s + frame.time_s - time.monotonic())):
                break
            processes.check()
            node.show(frame.image)
        interrupted.wait(_TIMEOUT_S / 2)  # The last frame's results are on their way.
        return not interrupted.is_set()


def _arm_parameters(name: str) -> dict[str, dict[str, Any]]:
    """A shared computer is no real-time one, so the loop is slower and the timeouts looser."""
    robot = Robot(name)
    arm = {"robot": name, "rate_hz": _RATE_HZ}
    shared = arm | dict.fromkeys(("joints_timeout_s", "command_timeout_s"), _TIMEOUT_S)
    shared |= {
        "trocar_m": trocar_for(robot, robot.home).tolist(),
        "max_stamp_error_s": 2 * _TIMEOUT_S,
    }
    timeouts = ("pedal_timeout_s", "target_timeout_s", "holder_timeout_s", "frozen_image_s")
    planner = {"field_of_view_deg": 70.0, "max_pivot_speed_rad_s": PAN_RAD_S, "max_pivot_rad": 0.75}
    return {
        "planner": shared | planner | dict.fromkeys(timeouts, _TIMEOUT_S),
        "holder": shared | {"output_topic": COMMAND_TOPIC},
        "virtual_arm": arm,
    }


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Turn Ctrl-C and its like into an event, so that they cannot cut a write or a clean-up."""
    event = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # From a new thread: a handler that set the event itself could meet its own thread's lock.
    before = [
        signal.signal(n, lambda *_: threading.Thread(target=event.set).start()) for n in numbers
    ]
    try:
        yield event
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def _spinning() -> Iterator[ReplayNode]:
    rclpy.init(
        args=["--ros-args", "--disable-external-lib-logs"],
        signal_handler_options=SignalHandlerOptions.NO,
    )
    node, executor, done = ReplayNode(), EventsExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        node.destroy_node()
        rclpy.shutdown()
