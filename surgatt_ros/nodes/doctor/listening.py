"""Listening to a lab's running arm and camera. Nothing here publishes to them."""

import os
import queue
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rclpy.exceptions import InvalidNamespaceException, InvalidTopicNameException
from rclpy.node import Node
from sensor_msgs.msg import JointState

from surgatt_ros.data.frames.streams import is_packet
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.nodes.common.base import EVERY, choose_dds_profile
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.common.images import ImageSettings, why_no_images

_SILENCE_S = 4.0  # Twice the time that the doctor gives DDS to find a publisher.
_MAX_BACKLOG = 30  # A second of frames. Beyond it, they are dropped.


@contextmanager
def listener(name: str, namespace: str) -> Iterator[Node]:
    """A spinning node on the user's own ROS domain."""
    choose_dds_profile()
    try:
        with spinning(lambda: Node(f"{name}_{os.getpid()}", namespace=namespace)) as node:
            yield node
    except (InvalidNamespaceException, InvalidTopicNameException) as error:
        raise SettingError(" ".join(str(error).rstrip("^ \n").split())) from error


def resolved(node: Node, topic: str) -> str:
    """The topic's full name. Raises SettingError if it can have none."""
    try:
        return str(node.resolve_topic_name(topic))
    except RuntimeError as error:
        raise SettingError(f"{topic!r} is not a valid name for a topic.") from error


def published(node: Node, kind: str) -> list[str]:
    """The topics on which a message type, such as `JointState`, has a publisher."""
    topics = (name for name, _ in node.get_topic_names_and_types())
    return sorted(
        name
        for name in topics
        if any(p.topic_type.endswith(f"/{kind}") for p in node.get_publishers_info_by_topic(name))
    )


def why_no_joints(node: Node, topic: str) -> str:
    """The likely cause of silence on this topic, with its remedy."""
    others = published(node, "JointState")
    if topic in others:
        return "Its publisher is silent: activate the arm's joint state broadcaster."
    if others:
        return f"Set joint_states_topic to one of {', '.join(others[:6])}."
    return "Nothing publishes joint states: check the arm's driver and ROS_DOMAIN_ID."


def listen(
    namespace: str, joint_topic: str, camera: tuple[str, str] | None, duration_s: float
) -> Generator[tuple[float, float, Any], None, None]:
    """The seconds since the start, the time of receipt, and each joint state or image.

    `camera` is the image's topic and transport. Raises InputError if a topic stays silent.
    """
    messages: queue.SimpleQueue[tuple[float, Any]] = queue.SimpleQueue()
    heard: set[bool] = set()

    def on_message(message: Any) -> None:
        is_image = not isinstance(message, JointState)
        heard.add(is_image)
        if not is_image or is_packet(message) or messages.qsize() <= _MAX_BACKLOG:
            messages.put((time.time(), message))

    with listener("calibrate", namespace) as node:
        joint_topic = resolved(node, joint_topic)
        node.create_subscription(JointState, joint_topic, on_message, EVERY)
        if camera:
            settings = ImageSettings.parse({"image_transport": camera[1]})
            kind, image_topic = settings.topic(resolved(node, camera[0]))
            node.create_subscription(kind, image_topic, on_message, settings.qos)
        start_s = time.monotonic()
        while True:
            elapsed_s = time.monotonic() - start_s
            if elapsed_s > min(_SILENCE_S, duration_s):
                if False not in heard:
                    cause = why_no_joints(node, joint_topic)
                    raise InputError(f"No joint states came on {joint_topic}. {cause}")
                if camera and True not in heard:
                    cause = why_no_images(node, image_topic, settings)
                    raise InputError(f"No images came on {image_topic}. {cause}")
            if elapsed_s > duration_s:
                return
            with suppress(queue.Empty):
                yield elapsed_s, *messages.get(timeout=0.1)
