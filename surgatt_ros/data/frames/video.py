"""Reading and writing video files, through FFmpeg's libraries."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, Self

import av
import numpy as np

from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.data.frames.images import Pixels, to_eight_bits
from surgatt_ros.errors import InputError

SAME_TIME_S = 1e-6  # Times that are closer differ only by rounding.
_MAX_SHORTFALL_S = 1.0  # A file that ends further before its stated length is truncated.
_MAX_STRETCH = 8  # A pixel's width over its height. No camera's is near it, so more is damage.
_TICK_S = Fraction(1, 90_000)  # MPEG's clock.
_MAX_GAP_S = 3600  # MP4 counts a frame's ticks in 32 bits.


class VideoReader:
    """Gives frames as a player shows them: upright, with square pixels, and at their own times.

    It checks the whole file when it is made, so that a damaged one is refused before any work.
    """

    def __init__(self, path: Path, fps: float = 25.0, significant_bits: int = 16) -> None:
        """`fps` is for a bare stream that does not state its own."""
        self.path, self.fps, self._bits = path, fps, significant_bits
        self._times_s: list[float] = []
        """Of each frame in the order of showing, if the container does not store that order."""
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty.")
        try:
            with self._open() as container:
                self._inspect(container)
        except av.FFmpegError as error:
            with path.open("rb") as file:
                cut = file.read(8)[4:] == b"ftyp"
            cause = "is a truncated or damaged MP4 file" if cut else "is not a video"
            raise InputError(f"{path} {cause} ({error.strerror}).") from error

    def frames(self, start_s: float = 0.0) -> Iterator[tuple[int, float, Pixels]]:
        """The number, the time and the pixels of each frame from `start_s` on."""
        time_s = -1 / self.fps
        try:
            first, skipped, number = self._key_frame_before(start_s) if start_s else (None, 0, 0)
            with self._open() as container:
                turn = None
                for frame, stretch in _decode(container.streams[self._index], skipped):
                    first = frame.time if first is None else first
                    if self._times_s:
                        stamped = self._times_s[min(number, self.count - 1)]
                    else:
                        stamped = -1.0 if frame.time is None else frame.time - first
                    time_s = stamped if stamped > time_s else time_s + 1 / self.fps
                    turn = turn or _display_turn(frame)
                    if time_s >= start_s - SAME_TIME_S:
                        yield number, time_s, _as_shown(frame, stretch, turn, self._bits)
                    number += 1
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is damaged after {max(time_s, 0):.1f} s ({error.strerror})."
            ) from error

    def _key_frame_before(self, start_s: float) -> tuple[float | None, int, int]:
        """The first frame's time, and how many packets and frames need no decoding."""
        with self._open() as container:
            stream = container.streams[self._index]
            if self._times_s and stream.codec_context.has_b_frames:
                return None, 0, 0  # Nothing tells which frames a later start would leave out.
            first = next((frame.time for frame in container.decode(stream)), None)
        skipped = number = shown = 0
        key_s = -math.inf
        with self._open() as container:
            for index, packet in enumerate(container.demux(container.streams[self._index])):
                if self._times_s and packet.size and shown < self.count:
                    time_s = self._times_s[shown]
                elif first is None or packet.pts is None or self._times_s:
                    break
                else:
                    time_s = float(packet.pts * packet.time_base) - first
                if packet.is_keyframe:
                    if not key_s <= time_s <= start_s:  # Where files were joined, times go back.
                        break
                    skipped, number, key_s = index, shown, time_s
                elif 0 <= time_s < key_s:  # It needs an earlier key frame, so the decoder drops it.
                    number += 1
                shown += time_s >= -SAME_TIME_S
        return first, skipped, number

    def _open(self) -> Any:
        # A playlist could otherwise send FFmpeg to the network.
        return av.open(str(self.path.resolve()), options={"protocol_whitelist": "file"})

    def _inspect(self, container: Any) -> None:
        kind = container.format.name
        # FFmpeg also plays text files and still pictures.
        is_still = kind in ("tty", "image2") or kind.endswith("_pipe")
        if is_still and self.path.suffix.lower() not in (".mjpeg", ".mjpg"):
            raise InputError(f"{self.path} is not a video. Put still frames in a folder.")
        covers = av.stream.Disposition.attached_pic
        videos = [stream for stream in container.streams.video if not stream.disposition & covers]
        if not videos:
            raise InputError(f"{self.path} has no video stream: it is truncated, or not a video.")
        sent, shown = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        end_s = 0.0
        for packet in container.demux():
            ticks = packet.dts if packet.pts is None else packet.pts
            # Where transport streams were joined, a whole packet is flagged too.
            if packet.size > 0 and (kind == "mpegts" or not packet.is_corrupt):
                sent[packet.stream.index].append(packet.dts or 0)
                shown[packet.stream.index] += [] if ticks is None else [ticks]
            if ticks is not None:
                end_s = max(end_s, float((ticks + (packet.duration or 0)) * packet.time_base))
        # FFmpeg's choice, unless that is a cover that was stored as a track of one frame.
        best = container.streams.best("video")
        stream = max(videos, key=lambda one: (len(sent[one.index]) > 1, one is best))
        sent_s = [float(ticks * stream.time_base) for ticks in sent[stream.index]]
        self._index, count = stream.index, len(sent_s)
        self.count = count
        fps = float(stream.average_rate or stream.guessed_rate or 25)
        # An AVI counts the frames that its recorder dropped, so there only the length tells.
        listed = stream.frames if "mp4" in kind else 0
        promised_s = (
            stream.frames / fps if kind == "avi" else (container.duration or 0) / av.time_base
        )
        if count < listed or 0 < end_s < promised_s - _MAX_SHORTFALL_S:
            total = listed or round(promised_s * fps)
            raise InputError(f"{self.path} is truncated: it holds {count} of its {total} frames.")
        if count == 0:
            raise InputError(f"{self.path} holds no frames.")
        if is_still or container.format.flags & av.format.Flags.no_timestamps.value:
            stated = (
                None if stream.codec_context.name == "mjpeg" else stream.codec_context.framerate
            )
            self.fps = float(stated or self.fps)
            self._times_s = [number / self.fps for number in range(count)]
        elif kind == "avi" and count > 1:  # It times packets as they are decoded, not as shown.
            self._times_s = [time_s - sent_s[0] for time_s in sent_s]
            self.fps = round(1 / (median(b - a for a, b in pairwise(sent_s)) or 1 / fps), 6)
        else:
            self.fps = fps
        times_s = self._times_s or [float(t * stream.time_base) for t in shown[stream.index] or [0]]
        self.duration_s = max(max(times_s) - min(times_s) + 1 / self.fps, count / self.fps)


def _decode(stream: Any, skipped: int) -> Iterator[tuple[Any, Fraction | None]]:
    """The frames after so many packets, each with its pixels' width over their height."""
    codec, stretch = stream.codec_context, stream.sample_aspect_ratio
    # The container may overrule the shape that the codec begins with, but knows of no later one.
    overruled = {codec.sample_aspect_ratio: stretch}
    changes = {}  # A shape begins at a key frame, which the codec reads some frames ahead.
    for packet in islice(stream.container.demux(stream), skipped, None):
        frames = packet.decode()
        if packet.is_keyframe:
            changes[packet.pts] = overruled.get(shape := codec.sample_aspect_ratio, shape)
        for frame in frames:
            stretch = changes.pop(frame.pts, stretch) if frame.key_frame else stretch
            yield frame, stretch


def _display_turn(frame: Any) -> tuple[bool, int, int]:
    """Whether rows become columns, and then the directions of the rows and of the columns."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    is_sideways = abs(b) > abs(a)
    down, across = (b, c) if is_sideways else (d, a)
    return is_sideways, -1 if down < 0 else 1, -1 if across < 0 else 1


def _as_shown(
    frame: Any, stretch: Fraction | None, turn: tuple[bool, int, int], bits: int
) -> Pixels:
    is_credible = stretch and 1 / _MAX_STRETCH < stretch < _MAX_STRETCH
    width = max(1, round(frame.width * stretch)) if is_credible else frame.width
    if bits < 16 and frame.format.components[0].bits == 16:
        image = to_eight_bits(frame.to_ndarray(format="rgb48le", width=width)[..., ::-1], bits)
    else:
        image = frame.to_ndarray(format="bgr24", width=width)
    is_sideways, down, across = turn
    if turn != (False, 1, 1):
        image = (image.swapaxes(0, 1) if is_sideways else image)[::down, ::across].copy()
    return image


class VideoWriter:
    """H.264 in MP4, as browsers play it. Every frame is scaled to the size of the first."""

    def __init__(self, path: Path, fps: float, quality: int = 23) -> None:
        self._path, self._stack = path, ExitStack()
        self._rate = Fraction(min(max(fps, 0.1), 240)).limit_denominator(1001)
        self._options = {"crf": str(quality), "preset": "veryfast"}
        self._stream: Any = None
        self._ticks, self._origin_s = -1, 0.0

    def write(self, image: Pixels, time_s: float | None = None) -> None:
        """Show it at `time_s`, counted from the first frame's, or else `1 / fps` after the last."""
        if self._stream is None:
            self._start(image, 1 / self._rate if time_s is None else _TICK_S)
            self._origin_s = time_s or 0.0
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        ticks = 0 if time_s is None else round((time_s - self._origin_s) / _TICK_S)
        self._ticks += min(max(ticks - self._ticks, 1), int(_MAX_GAP_S / _TICK_S))
        frame.pts, frame.time_base = self._ticks, self._stream.codec_context.time_base
        self._mux(frame)

    def _start(self, image: Pixels, tick_s: Fraction) -> None:
        partial = self._stack.enter_context(replacing(self._path))
        self._container = av.open(str(partial), "w", "mp4", options={"movflags": "+faststart"})
        self._stack.push(self._close)
        self._stream = self._container.add_stream(
            "libx264", self._rate, self._options, pix_fmt="yuv420p"
        )
        codec = self._stream.codec_context
        codec.time_base = tick_s
        # 4:2:0 needs even sides.
        codec.height, codec.width = (max(2, side // 2 * 2) for side in image.shape[:2])

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Without one, the last frame would be cut off.
            packet.duration = packet.duration or round(1 / self._rate / packet.time_base)
            self._container.mux(packet)

    def _close(self, failure: object, *_: object) -> None:
        with suppress(*[av.FFmpegError] * bool(failure)), self._container:
            if not failure:
                self._mux(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)
