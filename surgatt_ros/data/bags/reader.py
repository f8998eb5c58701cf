"""ROS bags, read without ROS: whole, split, compressed or cut short."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from surgatt_ros.data.bags.camera_types import TRANSPORTS, add_camera_types
from surgatt_ros.data.bags.mcap import McapStorage
from surgatt_ros.data.bags.ros1 import Ros1Storage
from surgatt_ros.data.bags.sqlite import SqliteStorage
from surgatt_ros.data.bags.storage import RawMessage, Storage, unpack
from surgatt_ros.data.files.resources import share
from surgatt_ros.data.files.text import MAX_TEXT_BYTES, load_yaml
from surgatt_ros.data.topics import NO_CAMERAS
from surgatt_ros.errors import InputError, warn

_METADATA = "metadata.yaml"
_STORAGES: dict[str, type[Storage]] = {
    "mcap": McapStorage,
    "db3": SqliteStorage,
    "bag": Ros1Storage,
}
_FILE_NAME = re.compile(
    r"(?!\._)(?P<stem>.*?)(?:(?:\d{4}(?:-\d\d){5})?_(?P<part>\d+))?"
    r"\.(?P<kind>mcap|db3|bag)(?:\.zstd|\.active)?"
)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # No CDR message starts so.
_SORT_NS = 5 * 10**8  # A limit on the disorder that is mended. More is a jump of the clock.
_SORT_BYTES = 32 * 2**20  # A limit on the memory that mending it takes.


@cache
def typestore(ros1: bool = False) -> Typestore:
    """Jazzy's messages and ours, or Noetic's; and those of video cameras."""
    if ros1:
        return add_camera_types(get_typestore(Stores.ROS1_NOETIC))
    store = add_camera_types(get_typestore(Stores.ROS2_JAZZY))
    for path in sorted((share() / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"surgatt_ros/msg/{path.stem}"))
    return store


def is_bag(path: Path) -> bool:
    """Whether it is a bag's folder, its metadata or a storage file, by the names alone."""
    if path.is_dir():
        return (path / _METADATA).is_file() or bool(_files(path))
    return path.name == _METADATA or bool(_FILE_NAME.fullmatch(path.name))


def find_bags(path: Path) -> list[Path]:
    """The bag at `path`, or those anywhere under it."""
    if not path.is_dir() or (path / _METADATA).is_file() or _is_one_bag(path):
        return [path]
    folders = sorted(child for child in path.glob("[!.]*/") if not child.is_symlink())
    return [*_files(path), *(bag for folder in folders for bag in find_bags(folder))]


def _files(folder: Path) -> dict[Path, re.Match[str]]:
    """The storage files, in the order of their parts."""
    named = {p: m for p in folder.iterdir() if (m := _FILE_NAME.fullmatch(p.name)) and p.is_file()}
    # A crash while compressing leaves both, and the plain one is whole.
    named = {
        p: m for p, m in named.items() if p.suffix != ".zstd" or p.with_suffix("") not in named
    }
    return dict(sorted(named.items(), key=lambda i: (i[1]["stem"], int(i[1]["part"] or 0), i[0])))


def _is_one_bag(folder: Path) -> bool:
    """Whether the files are the parts of one recording, which are numbered from 0."""
    names = list(_files(folder).values())
    if len(names) == 1:
        return not any(is_bag(child) for child in folder.iterdir() if child.is_dir())
    parts = [name["part"] for name in names]
    is_alike = len({(name["stem"], name["kind"]) for name in names}) == 1
    return is_alike and parts[0] == "0" and len(set(parts)) == len(parts)


class BagReader:
    """Gives all that can be read, in constant memory. Raises InputError if that is nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == _METADATA else path
        self.losses: list[str] = []
        """What is missing or damaged. Reading may add to it. Each is also logged as a warning."""
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files = list(_files(path)) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} has no .mcap, .db3 or .bag file.")
        if path.is_dir() and not (path / _METADATA).is_file() and not _is_one_bag(path):
            raise InputError(f"{path} holds several bags, such as {files[0].name}. Name one.")
        self._storages = self._open(files)
        self.types = {t: kind for storage in self._storages for t, kind in storage.types.items()}
        counts = sum((storage.counts for storage in self._storages), Counter())
        self.counts = {topic: counts[topic] for topic in self.types}
        if path.is_dir() and not self._storages[0].is_ros1:
            self._check_metadata({file.name.removesuffix(".zstd") for file in files})

    def lose(self, what: str) -> None:
        """Add a sentence to `losses`, and warn of it once."""
        if what not in self.losses:
            self.losses.append(what)
            warn(f"{self.path}: {what}")

    def image_topic(self, wanted: str | None) -> str:
        """The camera's topic. Raises InputError with the choices unless there is exactly one."""
        images, cameras = self._image_topics(), self.cameras()
        matches = [t for t in images if t.strip("/") == wanted.strip("/")] if wanted else cameras
        if len(matches) == 1:
            return matches[0]
        if cameras or (wanted and images):
            raise InputError(f"{self.path}: choose the camera with --topic: {', '.join(images)}.")
        topics = ", ".join(self.types) or "none"
        raise InputError(f"{self.path} holds no images. Its topics: {topics}.")

    def cameras(self) -> list[str]:
        """One that was recorded in several transports counts once, by the first of them."""
        found: dict[str, str] = {}
        order = list(TRANSPORTS.values())
        for topic in sorted(self._image_topics(), key=lambda t: order.index(self.types[t])):
            if not topic.endswith(NO_CAMERAS):
                camera, _, last = topic.rpartition("/")
                found.setdefault(camera if last in TRANSPORTS and last != "raw" else topic, topic)
        return list(found.values())

    def _image_topics(self) -> list[str]:
        kinds = TRANSPORTS.values()
        return [t for t, kind in self.types.items() if kind in kinds and self.counts[t]]

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The topic, the time of recording in nanoseconds, and the message; oldest first."""
        ros1, unreadable = self._storages[0].is_ros1, Counter[str]()
        decode = typestore(True).deserialize_ros1 if ros1 else typestore().deserialize_cdr
        storages = (s for s in self._storages if any(s.counts[topic] for topic in topics))
        for topic, time_ns, data in _sorted(r for s in storages for r in s.records(topics)):
            try:
                is_packed = not ros1 and data.startswith(_ZSTD_MAGIC)
                message = decode(unpack(data, "zstd") if is_packed else data, self.types[topic])
            except Exception:  # Decoding nonsense can fail in any way.
                unreadable[topic] += 1
            else:
                yield topic, time_ns, message
        for topic, count in unreadable.items():
            self.lose(f"{count} messages on {topic} are not readable as {self.types[topic]}.")

    def _open(self, files: Iterable[Path]) -> list[Storage]:
        storages, problems = [], []
        for file in files:
            name = _FILE_NAME.fullmatch(file.name)
            try:
                if not name or not file.stat().st_size:
                    raise ValueError("it is empty" if name else "it is no .mcap, .db3 or .bag file")
                storages.append(_STORAGES[name["kind"]](file, self.lose))
            except Exception as error:  # Each storage format fails with its own types.
                problems.append(f"{file.name} cannot be read: {str(error) or 'it is cut short'}.")
        if not storages:
            raise InputError(f"{self.path} is not a readable bag. {problems[0]}")
        for problem in problems:
            self.lose(problem)
        return storages

    def _check_metadata(self, present: Collection[str]) -> None:
        """The files describe themselves, so the metadata only tells what they should hold."""
        try:
            listed = load_yaml(self.path / _METADATA, MAX_TEXT_BYTES)["rosbag2_bagfile_information"]
            files = [Path(name).name for name in listed["relative_file_paths"]]
            promised = {
                entry["topic_metadata"]["name"]: entry["message_count"]
                for entry in listed["topics_with_message_count"]
            }
            missing = Counter(promised) - Counter(self.counts)
        except (InputError, LookupError, TypeError):
            self.lose(f"{_METADATA} is missing or damaged, so the recording may have ended early.")
            return
        if absent := [name for name in files if name.removesuffix(".zstd") not in present]:
            self.lose(f"These files are missing: {', '.join(absent)}.")
        if short := [f"{count} on {topic}" for topic, count in missing.items()]:
            self.lose(f"These messages are lost: {', '.join(short)}.")


def _sorted(records: Iterable[RawMessage]) -> Iterator[RawMessage]:
    """Mend the slight disorder of a recorder's threads. A clock that jumps back stays so."""
    waiting: list[tuple[int, int, RawMessage]] = []
    held = 0
    for number, record in enumerate(records):
        has_jumped = bool(waiting) and record.time_ns < waiting[0][0] - _SORT_NS
        while waiting and (
            has_jumped or held > _SORT_BYTES or waiting[0][0] < record.time_ns - _SORT_NS
        ):
            held -= len(waiting[0][2].data)
            yield heapq.heappop(waiting)[2]
        heapq.heappush(waiting, (record.time_ns, number, record))
        held += len(record.data)
    yield from (record for _, _, record in sorted(waiting))
