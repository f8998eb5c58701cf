"""Writes rosbag2 bags in MCAP, without ROS."""

import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag2

from surgatt_ros.data.bags.reader import typestore
from surgatt_ros.errors import InputError

MIN_FREE_BYTES = 256 * 2**20  # A limit, which leaves room to close the bag, and for the system.
_FLUSH_NS = 10**9  # A limit on what a crash may lose.


class BagWriter:
    """Takes serialised messages, from any thread. A crash loses at most the last second."""

    def __init__(self, path: Path, types: Mapping[str, str]) -> None:
        if path.exists():
            raise InputError(f"{path} exists already. A bag needs a new folder.")
        self.path = path
        self.problem = ""
        """Why it has stopped recording. The bag is whole up to then."""
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.set_compression(
            rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD
        )
        self._writer.open()
        self._connections = {
            topic: self._writer.add_connection(topic, kind, typestore=typestore())
            for topic, kind in types.items()
        }
        self._lock = threading.Lock()
        self._flushed_ns = 0

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        """RawMessage a message. It never raises for the disk: see `problem`."""
        with self._lock, self._stopping_on_failure():
            if self._writer.storage and not self.problem:
                self._writer.write(self._connections[topic], time_ns, data)
                if abs(time_ns - self._flushed_ns) >= _FLUSH_NS:
                    self._flushed_ns = time_ns
                    self._flush(self._writer.storage)

    def _flush(self, storage: Any) -> None:
        if storage.chunk.msgs:
            storage.close_chunk()
        storage.bio.flush()
        if shutil.disk_usage(self.path).free < MIN_FREE_BYTES:
            self.problem = (
                f"Recording has stopped: under {MIN_FREE_BYTES >> 20} MiB are free at {self.path}."
            )

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """A write may come from a thread that has nobody to tell."""
        try:
            yield
        except OSError as error:
            self.problem = self.problem or f"Recording has stopped: {self.path}: {error.strerror}."

    def close(self) -> None:
        """Write the index and the metadata. Later messages are dropped."""
        with self._lock, self._stopping_on_failure():
            if self._writer.storage:
                self._writer.close()
