"""A video, a folder of frames or a bag, as one stream of frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from surgatt_ros.data.bags import BagReader, is_bag
from surgatt_ros.data.encodings import decode_image, nanoseconds
from surgatt_ros.data.images import Pixels, numbered_files, read_image
from surgatt_ros.data.video import VideoReader
from surgatt_ros.errors import InputError

DEFAULT_FPS = 25.0


class Frame(NamedTuple):
    number: int
    time_s: float
    image: Pixels


@dataclass(frozen=True)
class Source:
    count: int
    fps: float
    frames: Callable[[], Iterator[Frame]]


def open_source(path: Path, fps: float = DEFAULT_FPS, topic: str | None = None) -> Source:
    """`fps` times a folder's frames, and `topic` picks a bag's camera. Raises InputError."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        return _bag(BagReader(path), topic)
    if path.is_dir():
        files = numbered_files(path)
        if not files:
            raise InputError(f"{path} holds neither image files nor a bag.")
        return Source(
            len(files), fps, lambda: (Frame(n, n / fps, read_image(f)) for n, f in files.items())
        )
    video = VideoReader(path)
    return Source(
        video.count, video.fps, lambda: (Frame(n, *frame) for n, frame in enumerate(video))
    )


def _bag(bag: BagReader, wanted: str | None) -> Source:
    topic = bag.image_topic(wanted)

    def frames() -> Iterator[Frame]:
        elapsed_ns, last = 0, None
        for number, (_, recorded_ns, message) in enumerate(bag.messages([topic])):
            now = (nanoseconds(message.header.stamp), recorded_ns)
            if last is not None:  # Where the camera's stamps stand still or go back, use the bag's.
                elapsed_ns += now[0] - last[0] if 0 < last[0] < now[0] else now[1] - last[1]
            last = now
            try:
                yield Frame(number, elapsed_ns / 1e9, decode_image(message))
            except InputError as error:
                raise InputError(f"{bag.path}, frame {number} of {topic}: {error}") from error

    times = [frame.time_s for frame in islice(frames(), 26)]
    return Source(
        bag.counts[topic], (len(times) - 1) / times[-1] if times[-1] else DEFAULT_FPS, frames
    )
