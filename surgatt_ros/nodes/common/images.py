"""A node's camera input, and image messages."""

import array
import math
import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from surgatt_ros.data.frames.framing import Framing, Picture, read_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.topics import NO_CAMERAS
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.common.base import NEWEST, OK, WARN, BaseNode, Health
from surgatt_ros.nodes.launch.domains import DDS_PROFILE

_SILENCE_S = 3.0
_TRANSPORTS = {"sensor_msgs/msg/Image": "raw", "sensor_msgs/msg/CompressedImage": "compressed"}


class ImageSettings(Framing):
    image_transport: Literal["raw", "compressed"] = "raw"
    """Whether to read `image` or `image/compressed`."""

    def topic(self, image: str) -> tuple[Any, str]:
        """The type and the name of the topic to read, for a camera whose raw topic is `image`."""
        if self.image_transport == "compressed":
            return CompressedImage, image.removesuffix("/compressed") + "/compressed"
        return Image, image


class ImageInput:
    """Hands on the newest frame. One that cannot be read is dropped and counted."""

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
        kind, self._topic = settings.topic(node.resolve_topic_name("image"))
        self._type = f"sensor_msgs/msg/{kind.__name__}"
        # rosbags leaves the pixels in the received bytes, where rclpy would copy them twice.
        self._deserialise: Any = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr
        self.taken_s = time.monotonic()
        """When the last message was taken."""
        self._frames = self._unreadable = 0
        self._problem, self._problem_s = "", -math.inf
        node.create_subscription(kind, self._topic, self._on_message, NEWEST, raw=True)

    def health(self, **figures: Any) -> Health:
        figures |= {"frames": self._frames, "unreadable_frames": self._unreadable}
        problem = self._problem if time.monotonic() - self._problem_s < _SILENCE_S else ""
        if time.monotonic() - self.taken_s > _SILENCE_S:
            cause = why_no_images(self._node, self._topic, self._settings)
            problem = f"Waiting for images on {self._topic}. {cause}"
        return WARN if problem else OK, problem, figures

    def _on_message(self, serialised: bytes) -> None:
        self.taken_s = time.monotonic()
        if not self._is_wanted():
            return
        try:
            message = self._deserialise(memoryview(serialised), self._type)
            picture = read_picture(message, self._settings)
        except (InputError, SerdeError) as error:
            self._unreadable += 1
            self._problem = f"Dropping frames from {self._topic}. {error}"
            self._problem_s = self.taken_s
            return
        self._frames += 1
        stamp = Time(sec=message.header.stamp.sec, nanosec=message.header.stamp.nanosec)
        self._on_frame(picture, Header(stamp=stamp, frame_id=message.header.frame_id))


def why_no_images(node: Node, topic: str, settings: ImageSettings) -> str:
    """The likely cause of silence on a camera's topic, with its remedy."""
    cameras = {
        name: _TRANSPORTS[publisher.topic_type]
        for name, _ in node.get_topic_names_and_types()
        for publisher in node.get_publishers_info_by_topic(name)
        if publisher.topic_type in _TRANSPORTS and not name.endswith(NO_CAMERAS)
    }
    if cameras.get(topic) == settings.image_transport:
        return (
            f"Its publisher is silent, or its frames are being lost: start the camera with "
            f"{DDS_PROFILE} set to one of config/fastdds_*.xml."
        )
    for name in (topic, f"{topic}/compressed", topic.removesuffix("/compressed")):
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
