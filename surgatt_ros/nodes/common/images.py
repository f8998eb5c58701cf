"""A node's camera input, and image messages."""

import array
import ctypes
import importlib
import math
import time
import traceback
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier
from rosbags.serde import SerdeError
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from surgatt_ros.data.bags.camera_types import TRANSPORTS, camera_types, header_of
from surgatt_ros.data.frames.framing import Framing, Picture, cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, Shot, is_packet, stands_alone
from surgatt_ros.data.topics import NO_CAMERAS
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.nodes.common.base import NEWEST, OK, WARN, BaseNode, Health, keeping
from surgatt_ros.nodes.launch.domains import DDS_PROFILE

_SILENCE_S = 3.0  # Without a frame for so long, the node warns.
_MAX_PACKETS = 120  # Of a video stream, that may wait to be decoded.
_MAX_FPS = 60  # Of the fastest camera, which fills that queue in 2 s.
_LARGE_BYTES = 10**6  # Subscribing anew costs less than receiving frames of this size
_LONG_PAUSE_S = 0.25  # for this long.
_POLL_S = 0.02  # Between looks at whether a frame is wanted again: under a frame's time.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


class ImageSettings(Framing):
    """How a node reads the camera."""

    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = "raw"
    """Whether to read `image`, `image/compressed`, `image/ffmpeg` or `image/foxglove`."""

    @property
    def qos(self) -> QoSProfile:
        """A compressed camera may send a video stream, which needs every packet."""
        return NEWEST if self.image_transport == "raw" else keeping(_MAX_PACKETS)

    def topic(self, image: str) -> tuple[Any, str]:
        """The type and the name of the topic to read, for a camera whose raw topic is `image`."""
        transport = self.image_transport
        package, _, name = TRANSPORTS[transport].split("/")
        try:
            kind = getattr(importlib.import_module(f"{package}.msg"), name)
        except (ImportError, AttributeError) as error:
            raise SettingError(
                f"image_transport is {transport}, so install the ROS package {package}."
            ) from error
        is_whole = transport == "raw" or image.endswith((f"/{transport}", f"_{transport}"))
        return kind, image if is_whole else f"{image}/{transport}"


class ImageInput:
    """Hands on the newest frame. One that cannot be read is dropped and counted.

    DDS copies every frame to every subscriber, taken or not. So where large raw frames are seldom
    wanted, the subscription exists only while one is.
    """

    def __init__(
        self,
        node: BaseNode,
        settings: ImageSettings,
        on_frame: Callable[[Picture, Header], None],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self._node, self._settings = node, settings
        self._on_frame, self._is_wanted = on_frame, is_wanted
        # Resolved first, so that remapping `image` moves its compressed topic too.
        self._kind, self._topic = settings.topic(node.resolve_topic_name("image"))
        self._decoder = FrameDecoder(settings.significant_bits)
        self._waiting: list[Any] = []
        self.taken_s = time.monotonic()
        """When the last message was taken."""
        self._frames = self._unreadable = 0
        self._problem, self._problem_s = "", -math.inf
        self._wanted_s, self._pause_s = self.taken_s, 0.0
        # A simulation must not depend on how long discovery takes.
        self._may_pause = not node.get_parameter("use_sim_time").value
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._poll = node.create_timer(_POLL_S, self._resume_if_wanted, clock=steady)
        self._types = camera_types()
        keep_freed_memory()
        self._subscribe()

    def health(self, **figures: Any) -> Health:
        """A warning while frames are missing or unreadable, with counts added to `figures`."""
        figures |= {"frames": self._frames, "unreadable_frames": self._unreadable}
        now_s = time.monotonic()
        problem = self._problem if now_s - self._problem_s < _SILENCE_S else ""
        if self._subscription and now_s - max(self.taken_s, self._subscribed_s) > _SILENCE_S:
            cause = why_no_images(self._node, self._topic, self._settings)
            problem = f"Waiting for images on {self._topic}. {cause}"
        return WARN if problem else OK, problem, figures

    def _subscribe(self) -> None:
        self._poll.cancel()
        self._subscribed_s = time.monotonic()
        events = SubscriptionEventCallbacks(
            message_lost=None if self._kind is Image else self._on_loss,
            use_default_callbacks=False,  # As for every subscription of a BaseNode.
        )
        # rosbags leaves the pixels in the received bytes, where rclpy would copy them twice.
        self._subscription: Any = self._node.create_subscription(
            self._kind,
            self._topic,
            self._on_message,
            self._settings.qos,
            event_callbacks=events,
            raw=True,
        )

    def _on_message(self, serialised: bytes) -> None:
        self.taken_s = time.monotonic()
        try:
            kind = TRANSPORTS[self._settings.image_transport]
            message = self._types.deserialize_cdr(memoryview(serialised), kind)
        except SerdeError as error:
            self._drop(error)
            return
        self._queue(message)
        is_wanted = self._is_wanted()
        if not is_wanted:
            self._pause_s = self.taken_s - self._wanted_s
        may_pause = self._may_pause and self._kind is Image and len(serialised) > _LARGE_BYTES
        if may_pause and self._pause_s > _LONG_PAUSE_S and self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
            self._poll_in(0.9 * min(self._pause_s, 1.0))  # It will last about as long as the last.
        if is_wanted or len(self._waiting) > _MAX_PACKETS:
            # The executor queues an event for every frame, even one that DDS drops. Work done in
            # this callback would let a fast camera pile them up in front of timers and services.
            # The executor also closes a paused subscription before it runs the task.
            self._node.executor.create_task(self._hand_on_or_drop)

    def _queue(self, message: Any) -> None:
        """Keep the messages that the newest frame needs."""
        if self._waiting and stands_alone(message):
            self._waiting.clear()
            self._decoder.restart()
        self._waiting.append(message)

    def _on_loss(self, _: Any) -> None:
        """A decoder that went on would show a smear of older pictures."""
        if self._waiting and is_packet(self._waiting[-1]):
            self._waiting.clear()
        self._decoder.restart()

    def _hand_on_or_drop(self) -> None:
        """As with any other message, a frame whose work fails does not end the node."""
        try:
            self._hand_on()
        except InputError as error:
            self._drop(error)
        except OSError:
            raise
        except Exception as error:
            self._drop(repr(error))
            trace = f"{self._problem}\n{traceback.format_exc()}"
            self._node.get_logger().error(trace, throttle_duration_sec=5)

    def _hand_on(self) -> None:
        is_wanted = self._is_wanted()
        if not is_wanted and len(self._waiting) <= _MAX_PACKETS:
            return
        waiting, self._waiting, shots = self._waiting, [], list[Shot]()
        for message in waiting:
            try:
                shots = self._decoder.add(message) or shots
            except InputError as error:
                self._drop(error)
        if not (shots and is_wanted):
            return
        picture = cut_picture(shots[-1].pixels(), self._settings)
        self._frames, self._wanted_s = self._frames + 1, self.taken_s
        sec, nanosec = divmod(shots[-1].stamp_ns, 10**9)
        frame_id = header_of(waiting[-1]).frame_id
        self._on_frame(picture, Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id))
        if time.monotonic() - self.taken_s > _MAX_PACKETS / _MAX_FPS:
            self._decoder.restart()  # DDS does not tell when its own queue has overflowed.

    def _drop(self, error: Exception | str) -> None:
        self._unreadable += 1
        self._problem = f"Dropping frames from {self._topic}. {error}"
        self._problem_s = self.taken_s

    def _poll_in(self, delay_s: float) -> None:
        self._poll.timer_period_ns = round(delay_s * 1e9)
        self._poll.reset()

    def _resume_if_wanted(self) -> None:
        if self._subscription is None and self._is_wanted():
            self._pause_s = time.monotonic() - self._wanted_s
            self._subscribe()
        elif self._subscription is None:
            self._poll_in(_POLL_S)


def keep_freed_memory() -> None:
    """Otherwise glibc returns each frame's memory, and the next pays a fault for every page."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # The most that it accepts.
        mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def against_lost_frames() -> str:
    """The remedy for large frames that this ROS's DDS drops."""
    if "cyclone" in get_rmw_implementation_identifier():
        return "`sudo sysctl -w net.core.rmem_max=67108864`, and start the nodes again"
    return f"start the camera with {DDS_PROFILE} set to one of config/fastdds_*.xml"


def why_no_images(node: Node, topic: str, settings: ImageSettings) -> str:
    """The likely cause of silence on a camera's topic, with its remedy."""
    transports = {kind: name for name, kind in TRANSPORTS.items()}
    cameras = {
        name: transports[publisher.topic_type]
        for name, _ in node.get_topic_names_and_types()
        for publisher in node.get_publishers_info_by_topic(name)
        if publisher.topic_type in transports and not name.endswith(NO_CAMERAS)
    }
    if cameras.get(topic) == settings.image_transport:
        return f"Its publisher is silent, or its frames are being lost: {against_lost_frames()}."
    raw = topic.removesuffix(f"/{settings.image_transport}")
    for name in (topic, raw, *(f"{raw}/{transport}" for transport in TRANSPORTS)):
        if name in cameras:
            return f"{name} has {cameras[name]} images: set image_transport to {cameras[name]}."
    if cameras:
        return f"Nothing publishes it: remap image to one of {', '.join(sorted(cameras)[:6])}."
    return "Nothing publishes it, or any other image: check the camera's driver and ROS_DOMAIN_ID."


def to_bytes(values: Any) -> "array.array[int]":
    """The one type that a message's `data` takes without checking every byte."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(values).data.cast("B"))
    return data


def to_image_message(image: Pixels, header: Header) -> Image:
    """A grey or BGR image as `mono8` or `bgr8`."""
    height, width = image.shape[:2]
    encoding, step = ("mono8", width) if image.ndim == 2 else ("bgr8", 3 * width)
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=step,
        data=to_bytes(image),
    )
