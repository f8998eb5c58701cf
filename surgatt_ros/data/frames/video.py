"""Reading and writing video files, through FFmpeg's libraries."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, Self, cast

import av

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import InputError

_MAX_SHORTFALL_S = 1.0


class VideoReader:
    """Checks the whole file when it is made, so that a damaged one is refused before any work."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty.")
        try:
            with self._open() as container:
                self.count, self.fps = self._inspect(container)
        except av.FFmpegError as error:
            with path.open("rb") as file:
                cut = file.read(8)[4:] == b"ftyp"
            cause = "is a truncated or damaged MP4 file" if cut else "is not a video"
            raise InputError(f"{path} {cause} ({error.strerror}).") from error

    def __iter__(self) -> Iterator[tuple[float, Pixels]]:
        """Each frame, with its time since the first."""
        return (frame[1:] for frame in self.frames())

    def frames(self, start_s: float = 0.0) -> Iterator[tuple[int, float, Pixels]]:
        """The number, the time and the pixels of each frame from `start_s` on."""
        time_s = -1 / self.fps
        try:
            first, skipped, number = self._key_frame_before(start_s) if start_s else (None, 0, 0)
            with self._open() as container:
                for packet in islice(container.demux(video=0), skipped, None):
                    for frame in packet.decode():
                        first = frame.time if first is None else first
                        stamped = -1.0 if frame.time is None else frame.time - first
                        time_s = stamped if stamped > time_s else time_s + 1 / self.fps
                        if time_s >= start_s - 1e-6:
                            yield number, time_s, cast(Pixels, frame.to_ndarray(format="bgr24"))
                        number += 1
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is damaged after {max(time_s, 0):.1f} s ({error.strerror})."
            ) from error

    def _key_frame_before(self, start_s: float) -> tuple[float | None, int, int]:
        """The first frame's time, and how many packets and frames need no decoding."""
        with self._open() as container:
            first = next((frame.time for frame in container.decode(video=0)), None)
        skipped = number = shown = 0
        key_s = -math.inf
        with self._open() as container:
            for index, packet in enumerate(container.demux(video=0)):
                if first is None or packet.pts is None:
                    break
                time_s = float(packet.pts * packet.time_base) - first
                if packet.is_keyframe:
                    if time_s > start_s:
                        break
                    skipped, number, key_s = index, shown, time_s
                elif 0 <= time_s < key_s:  # It needs an earlier key frame, so the decoder drops it.
                    number += 1
                shown += time_s >= -1e-6
        return first, skipped, number

    def _open(self) -> Any:
        # A playlist could otherwise send FFmpeg to the network.
        return av.open(str(self.path.resolve()), options={"protocol_whitelist": "file"})

    def _inspect(self, container: Any) -> tuple[int, float]:
        kind = container.format.name
        # FFmpeg also plays text files and still pictures.
        if kind in ("tty", "image2") or kind.endswith("_pipe"):
            raise InputError(f"{self.path} is not a video. Put still frames in a folder.")
        if not container.streams.video:
            raise InputError(f"{self.path} has no video stream: it is truncated, or not a video.")
        stream = container.streams.video[0]
        count, end_s = 0, 0.0
        for packet in container.demux():
            count += packet.stream is stream and packet.size > 0 and not packet.is_corrupt
            if packet.pts is not None:
                end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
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
        return count, fps


class VideoWriter:
    """H.264 in MP4, as browsers play it. Every frame is scaled to the size of the first."""

    def __init__(self, path: Path, fps: float, quality: int = 23) -> None:
        self._container = av.open(
            str(path.resolve()), "w", "mp4", options={"movflags": "+faststart"}
        )
        rate = Fraction(min(max(fps, 0.1), 240)).limit_denominator(1001)
        options = {"crf": str(quality), "preset": "veryfast"}
        self._stream = self._container.add_stream("libx264", rate, options, pix_fmt="yuv420p")
        self._frames = 0

    def write(self, image: Pixels) -> None:
        if not self._frames:  # 4:2:0 needs even sides.
            codec = self._stream.codec_context
            codec.height, codec.width = (max(2, side // 2 * 2) for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame.pts = self._frames
        self._container.mux(self._stream.encode(frame))
        self._frames += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._frames:
            self._container.mux(self._stream.encode())
        self._container.close()
