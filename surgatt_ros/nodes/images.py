"""A node's camera input, and image messages."""

import array
import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from surgatt_ros.data.encodings import decode_image
from surgatt_ros.data.images import Pixels
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.base import NEWEST, OK, WARN, BaseNode, Health
from surgatt_ros.settings import Settings

_SILENCE_S = 3.0


class ImageSettings(Settings):
    image_transport: Literal["raw", "compressed"] = "raw"
    """Whether to read `image` or `image/compressed`."""


class ImageInput:
    """Hands on the newest frame. One that cannot be read is dropped and counted."""

    def __init__(
        self,
        node: BaseNode,
        settings: ImageSettings,
        on_frame: Callable[[Pixels, Header], None],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        compressed = settings.image_transport == "compressed"
        self._node, self._on_frame, self._is_wanted = node, on_frame, is_wanted
        self._type = CompressedImage if compressed else Image
        # Resolved first, so that remapping `image` moves its compressed topic too.
        self._topic = node.resolve_topic_name("image") + "/compressed" * compressed
        self.taken_s = time.monotonic()
        """When the last message was taken."""
        self._frames = self._unreadable = 0
        self._problem = ""
        # Raw, so that a frame which is not wanted is not deserialised.
        node.create_subscription(self._type, self._topic, self._on_message, NEWEST, raw=True)

    def health(self, **figures: Any) -> Health:
        figures |= {"frames": self._frames, "unreadable_frames": self._unreadable}
        problem = self._problem
        if time.monotonic() - self.taken_s > _SILENCE_S:
            cause = "Nothing publishes it: check the camera, the remapping and image_transport."
            if self._node.count_publishers(self._topic):
                cause = "Its publisher is silent, sends another type, or its frames are being lost."
            problem = f"Waiting for images on {self._topic}. {cause}"
        return WARN if problem else OK, problem, figures

    def _on_message(self, serialised: bytes) -> None:
        self.taken_s = time.monotonic()
        if not self._is_wanted():
            return
        message = deserialize_message(serialised, self._type)
        try:
            image = decode_image(message)
        except InputError as error:
            self._unreadable, self._problem = self._unreadable + 1, str(error)
            return
        self._frames, self._problem = self._frames + 1, ""
        self._on_frame(image, message.header)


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
