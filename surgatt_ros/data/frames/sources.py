"""A video, a folder of frames or a bag, as one stream of frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from surgatt_ros.data.bags.reader import BagReader, is_bag
from surgatt_ros.data.frames.folders import videos_to_play
from surgatt_ros.data.frames.framing import Masks, masked
from surgatt_ros.data.frames.images import Pixels, frame_files, read_image
from surgatt_ros.data.frames.masks import recorded_masks
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.data.frames.video import SAME_TIME_S, VideoReader
from surgatt_ros.errors import InputError

DEFAULT_FPS = 25.0  # That of the papers' data sets.
_RATE_FRAMES = 26  # A bag's rate is that of its first second or so.
_CLOCK_SET_NS = 10 * 10**9  # A stamp that gains more on the bag's clock was set, and not late.
_JITTER_NS = 250 * 10**6  # The most that a recorder delays one frame more than another.


class Frame(NamedTuple):
    """A picture, with its number and its time in the recording."""

    number: int
    time_s: float
    image: Pixels
    stamp_ns: int = 0
    """In a bag, the header's stamp, or else the time of recording. In a folder, the name's."""


@dataclass(frozen=True)
class Source:
    """A recording of `count` frames, which can be played any number of times."""

    count: int
    fps: float
    _play: Callable[[float], Iterator[Frame]]
    _masks: Masks = ()

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Those from `start_s` after the first."""
        return (one._replace(image=masked(one.image, self._masks)) for one in self._play(start_s))

    def masked(self, masks: Masks) -> "Source":
        """The same frames, black wherever a mask is."""
        return replace(self, _masks=(*self._masks, *masks))


def open_source(
    path: Path, fps: float = DEFAULT_FPS, topic: str | None = None, significant_bits: int = 16
) -> Source:
    """`fps` is for frames without times, and `topic` picks a bag's camera. Raises InputError."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        bag = BagReader(path)
        camera = bag.image_topic(topic)
        return bag_source(bag, camera, significant_bits).masked(recorded_masks(bag, camera))
    if parts := videos_to_play(path) if path.is_dir() else [path]:
        return _video([VideoReader(part, fps, significant_bits) for part in parts])
    return _folder(path, fps, significant_bits)


def _folder(path: Path, fps: float, significant_bits: int) -> Source:
    files = frame_files(path)
    if not files:
        raise InputError(f"{path} holds neither image files nor a bag nor a video.")
    times_s = [number / fps for number, _, _ in files]
    if stamps_ns := [file.stamp_ns for file in files if file.stamp_ns is not None]:
        times_s = [(stamp_ns - stamps_ns[0]) / 1e9 for stamp_ns in stamps_ns]
        fps = 1 / median(after - before for before, after in pairwise(times_s))

    def frames(start_s: float) -> Iterator[Frame]:
        for file, time_s in zip(files, times_s, strict=True):
            if time_s - times_s[0] >= start_s - SAME_TIME_S:
                image = read_image(file.path, significant_bits=significant_bits)
                yield Frame(file.number, time_s, image, file.stamp_ns or 0)

    return Source(len(files), fps, frames)


def _video(parts: Sequence[VideoReader]) -> Source:
    """Each part's numbers and times go on from those of the part before it."""

    def frames(start_s: float) -> Iterator[Frame]:
        before, before_s = 0, 0.0
        for part in parts:
            if start_s < before_s + part.duration_s or part is parts[-1]:
                for number, time_s, image in part.frames(max(start_s - before_s, 0)):
                    yield Frame(before + number, before_s + time_s, image)
            before, before_s = before + part.count, before_s + part.duration_s

    return Source(sum(part.count for part in parts), parts[0].fps, frames)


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

    def frames(start_s: float) -> Iterator[Frame]:
        shot, is_any_good, problems = None, False, list[str]()
        for elapsed_ns, shot in _timed(shots(problems)):
            if elapsed_ns / 1e9 < start_s - SAME_TIME_S:
                continue
            try:
                image = shot.pixels()
            except InputError as error:
                problems.append(f"frame {shot.number} of {topic}: {error}")
                continue
            is_any_good = True
            yield Frame(shot.number, elapsed_ns / 1e9, image, shot.stamp_ns or shot.received_ns)
        if not is_any_good and (problems or shot is None):
            cause = problems[0] if problems else f"{topic}: no message is readable."
            raise InputError(f"{bag.path}, {cause}")
        if problems:
            bag.lose(
                f"{len(problems)} frames cannot be decoded, and are left out. "
                f"The first is {problems[0]}"
            )

    times = [frame.time_s for frame in islice(frames(0), _RATE_FRAMES)]
    span_s = times[-1] - times[0]
    return Source(bag.counts[topic], (len(times) - 1) / span_s if span_s else DEFAULT_FPS, frames)


def _timed(shots: Iterable[Shot]) -> Iterator[tuple[int, Shot]]:
    """Each with its nanoseconds since the first, which never go back.

    The stamps give the time, and the bag's clock gives it where they stand still or jump.
    """
    last = None
    elapsed_ns = at_stamp_ns = since_stamp_ns = 0  # Since the first frame that had this stamp.
    for shot in shots:
        last = last or shot
        is_repeated = since_stamp_ns > 0
        since_stamp_ns += max(shot.received_ns - last.received_ns, 0)
        if step_ns := shot.stamp_ns - last.stamp_ns:
            lead_ns = step_ns - since_stamp_ns
            is_credible = abs(lead_ns) < _JITTER_NS if is_repeated else lead_ns < _CLOCK_SET_NS
            is_stamped = is_credible and last.stamp_ns and step_ns > 0
            at_stamp_ns += step_ns if is_stamped else since_stamp_ns
            since_stamp_ns = 0
        elapsed_ns, last = max(elapsed_ns, at_stamp_ns + since_stamp_ns), shot
        yield elapsed_ns, shot
