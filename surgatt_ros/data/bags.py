"""ROS bags, read and written without ROS."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from surgatt_ros.data.resources import share
from surgatt_ros.errors import InputError, SurgattError

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
HEATMAP_TOPIC = "attention/heatmap"


@cache
def typestore() -> Typestore:
    """Jazzy's messages, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((share() / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"surgatt_ros/msg/{path.stem}"))
    return store


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(any(path.glob(name)) for name in ("metadata.yaml", "*.mcap", "*.db3"))
    return path.suffix in (".bag", ".mcap", ".db3")


class BagReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as reader:
            self.types: dict[str, str] = {c.topic: c.msgtype for c in reader.connections}
            self.counts: dict[str, int] = {name: t.msgcount for name, t in reader.topics.items()}

    def image_topic(self, wanted: str | None) -> str:
        """The camera's topic. Raises InputError with the choices unless there is exactly one."""
        images = [t for t, kind in self.types.items() if kind in IMAGE_TYPES and self.counts[t]]
        cameras = [topic for topic in images if not topic.endswith(HEATMAP_TOPIC)]
        matches = [t for t in images if t.strip("/") == wanted.strip("/")] if wanted else cameras
        if len(matches) == 1:
            return matches[0]
        if images:
            raise InputError(f"{self.path}: choose the camera with --topic: {', '.join(images)}.")
        topics = ", ".join(self.types) or "none"
        raise InputError(f"{self.path} holds no images. Its topics: {topics}.")

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The topic, the time of recording in nanoseconds, and the message; oldest first."""
        with self._open() as reader:
            if isinstance(reader, rosbag1.Reader):
                decode = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
            else:
                decode = typestore().deserialize_cdr
            if connections := [c for c in reader.connections if c.topic in topics]:
                for connection, time_ns, data in reader.messages(connections):
                    yield connection.topic, time_ns, decode(data, connection.msgtype)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with (rosbag1.Reader if self.path.suffix == ".bag" else rosbag2.Reader)(
                self.path
            ) as reader:
                yield reader
        except SurgattError:
            raise
        except Exception as error:  # Each storage format fails with its own types.
            raise InputError(f"{self.path} is not a readable bag: {error}") from error


class BagWriter:
    """Writes messages that are already serialised to an MCAP bag, from any thread."""

    def __init__(self, path: Path, types: Mapping[str, str]) -> None:
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.open()
        self._connections = {
            topic: self._writer.add_connection(topic, kind, typestore=typestore())
            for topic, kind in types.items()
        }
        self._lock = threading.Lock()
        self._open = True

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        with self._lock:
            if self._open:
                self._writer.write(self._connections[topic], time_ns, data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open = False
            self._writer.close()
