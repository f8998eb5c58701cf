"""A video, a folder of frames or a bag, as one stream of frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple, Protocol

from surgatt_ros.data.bags.reader import BagReader, is_bag
from surgatt_ros.data.frames.images import Pixels, frame_files, read_image
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.data.frames.video import VideoReader
from surgatt_ros.errors import InputError

DEFAULT_FPS = 25.0
_TOLERANCE_S = 1e-6
_CLOCK_SET_NS = 10 * 10**9


class Frame(NamedTuple):
    number: int
    time_s: float
    image: Pixels
    stamp_ns: int = 0
    """In a bag, the header's stamp, or else the time of recording. In a folder, the name's."""


class Frames(Protocol):
    def __call__(self, start_s: float = 0.0, /) -> Iterator[Frame]:
        """Those from `start_s` after the first."""


@dataclass(frozen=True)
class Source:
    count: int
    fps: float
    frames: Frames


def open_source(
    path: Path, fps: float = DEFAULT_FPS, topic: str | None = None, significant_bits: int = 16
) -> Source:
    """`fps` is for frames without times, and `topic` picks a bag's camera. Raises InputError."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        bag = BagReader(path)
        return bag_source(bag, bag.image_topic(topic), significant_bits)
    return _folder(path, fps) if path.is_dir() else _video(VideoReader(path, fps))


def _folder(path: Path, fps: float) -> Source:
    files = frame_files(path)
    if not files:
        raise InputError(f"{path} holds neither image files nor a bag.")
    times_s = [number / fps for number, _, _ in files]
    if stamps_ns := [file.stamp_ns for file in files if file.stamp_ns is not None]:
        times_s = [(stamp_ns - stamps_ns[0]) / 1e9 for stamp_ns in stamps_ns]
        fps = 1 / median(after - before for before, after in pairwise(times_s))

    def frames(start_s: float = 0.0) -> Iterator[Frame]:
        for file, time_s in zip(files, times_s, strict=True):
            if time_s - times_s[0] >= start_s - _TOLERANCE_S:
                yield Frame(file.number, time_s, read_image(file.path), file.stamp_ns or 0)

    return Source(len(files), fps, frames)


def _video(video: VideoReader) -> Source:
    def frames(start_s: float = 0.0) -> Iterator[Frame]:
        return (Frame(*frame) for frame in video.frames(start_s))

    return Source(video.count, video.fps, frames)


def bag_source(bag: BagReader, topic: str, significant_bits: int = 16) -> Source:
    """A frame that cannot be decoded is left out, keeps its number, and is told in `bag.losses`."""

    def shots(problems: list[str]) -> Iterator[Shot]:
        decoder = FrameDecoder(significant_bits)
        for number, (_, recorded_ns, message) in enumerate(bag.messages([topic])):
            try:
                yield from decoder.add(message, recorded_ns)
            except InputError as error:
                problems.append(f"frame {number} of {topic}: {error}")
        yield from decoder.finish()

    def frames(start_s: float = 0.0) -> Iterator[Frame]:
        elapsed_ns, last, is_any_good, problems = 0, None, False, list[str]()
        for shot in shots(problems):
            now = (shot.stamp_ns, shot.received_ns)
            elapsed_ns, last = elapsed_ns + _interval_ns(last or now, now), now
            if elapsed_ns / 1e9 < start_s - _TOLERANCE_S:
                continue
            try:
                image = shot.pixels()
            except InputError as error:
                problems.append(f"frame {shot.number} of {topic}: {error}")
                continue
            is_any_good = True
            yield Frame(shot.number, elapsed_ns / 1e9, image, shot.stamp_ns or shot.received_ns)
        if not is_any_good and (problems or last is None):
            cause = problems[0] if problems else f"{topic}: no message is readable."
            raise InputError(f"{bag.path}, {cause}")
        if problems:
            bag.lose(
                f"{len(problems)} frames cannot be decoded, and are left out. "
                f"The first is {problems[0]}"
            )

    times = [frame.time_s for frame in islice(frames(), 26)]
    span_s = times[-1] - times[0]
    return Source(bag.counts[topic], (len(times) - 1) / span_s if span_s else DEFAULT_FPS, frames)


def _interval_ns(before: tuple[int, int], after: tuple[int, int]) -> int:
    """Between two frames, by their stamps; by the bag's clock where those stand still or jump."""
    stamped, recorded = after[0] - before[0], max(after[1] - before[1], 0)
    return stamped if before[0] and 0 < stamped < recorded + _CLOCK_SET_NS else recorded
