"""A camera's messages as frames, whether each is a whole picture or a packet of H.264 or H.265."""

import heapq
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from surgatt_ros.data.bags.camera_types import header_of
from surgatt_ros.data.frames.encodings import decode_image, format_of, nanoseconds
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import InputError

_UNIT_HEADER = re.compile(b"\x00\x00\x01(.)", re.DOTALL)
_MAX_REORDERING = 16  # Frames: the largest picture buffer of either standard.


class _Codec(NamedTuple):
    """Which types of NAL unit mean what, from table 7-1 of each standard."""

    name: str
    spellings: str
    unit_type: Callable[[int], int]
    slices: range
    fresh_slices: tuple[int, ...]
    sequence_parameters: int

    def units(self, data: Any) -> set[int]:
        """The types in a packet, up to its first slice."""
        found = set()
        for header in _UNIT_HEADER.finditer(memoryview(data)):
            found.add(kind := self.unit_type(header[1][0]))
            if kind in self.slices:
                break
        return found


_CODECS = (
    _Codec("h264", "264|avc", lambda byte: byte & 31, range(1, 6), (5,), 7),
    _Codec("hevc", "265|hevc", lambda byte: byte >> 1 & 63, range(32), (19, 20), 33),
)


class Shot(NamedTuple):
    """A frame whose pixels are converted only if they are asked for."""

    number: int
    """Among the messages."""
    received_ns: int
    stamp_ns: int
    pixels: Callable[[], Pixels]
    """Raises InputError with the cause."""


def is_packet(message: Any) -> bool:
    """Whether it is part of a video stream, of which no message may be skipped."""
    return _codec(message) is not None


def stands_alone(message: Any) -> bool:
    """Whether neither it nor any later message needs an earlier one."""
    if (codec := _codec(message)) is None:
        return True
    units = codec.units(message.data)
    return codec.sequence_parameters in units and not units.isdisjoint(codec.fresh_slices)


class FrameDecoder:
    """Give it each of one camera's messages in order. Frames come in the order of their showing."""

    def __init__(self, significant_bits: int = 16) -> None:
        self._bits, self._count = significant_bits, 0
        self._parameters = b""
        self.restart()

    def restart(self) -> None:
        """Call when messages were lost or skipped. No frame comes until the next key frame."""
        self._codec: _Codec | None = None
        self._context: Any = None
        self._prefix = b""
        self._inside: list[int] = []  # The numbers of the packets that the decoder holds back.
        self._arrivals: deque[tuple[int, int]] = deque()
        self._stamps: list[int] = []

    def add(self, message: Any, received_ns: int = 0) -> list[Shot]:
        """The frames that this message completes. Raises InputError for a packet that is lost."""
        number, stamp_ns = self._count, nanoseconds(header_of(message).stamp)
        self._count += 1
        if (codec := _codec(message)) is None:
            pixels = partial(decode_image, message, self._bits)
            return [Shot(number, received_ns, stamp_ns, pixels)]
        if codec is not self._codec:
            self.restart()
            self._codec = codec
        if not (data := self._picture_data(codec, bytes(message.data))):
            return []
        self._inside.append(number)
        self._arrivals.append((number, received_ns))
        heapq.heappush(self._stamps, stamp_ns)
        return self._decode(codec, data, number)

    def finish(self) -> list[Shot]:
        """The frames that are still held back, at the end of a recording."""
        with suppress(InputError):
            return self._decode(self._codec, None, 0) if self._codec and self._context else []
        return []

    def _picture_data(self, codec: _Codec, data: bytes) -> bytes:
        """What to decode now. An encoder may send its parameters apart, and only once."""
        if not (units := codec.units(data)):
            self.restart()
            raise InputError(f"The {codec.name} packet is damaged, or has no Annex B start codes.")
        if not any(kind in codec.slices for kind in units):
            self._prefix = self._prefix[-(2**16) :] + data
            return b""
        data, self._prefix = self._prefix + data, b""
        units = codec.units(data)
        if codec.sequence_parameters in units:
            headers = _UNIT_HEADER.finditer(data)
            first_slice = next(h for h in headers if codec.unit_type(h[1][0]) in codec.slices)
            self._parameters = data[: first_slice.start()]
            return data
        if self._context is not None:
            return data
        if not self._parameters or units.isdisjoint(codec.fresh_slices):
            raise InputError(f"The {codec.name} stream can only be read from its next key frame.")
        return self._parameters + data

    def _decode(self, codec: _Codec, data: bytes | None, number: int) -> list[Shot]:
        import av  # Slow to import, and most cameras do not need it.

        if self._context is None:
            self._context = av.CodecContext.create(codec.name, "r")
        packet = av.Packet(data) if data else None
        if packet is not None:
            packet.pts = number
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError as error:
            self.restart()
            raise InputError(f"The {codec.name} packet is damaged ({error.strerror}).") from error
        return [self._shot(frame) for frame in frames if frame.pts in self._inside]

    def _shot(self, frame: Any) -> Shot:
        """Drivers stamp B-frames as they are sent or as they are shown. Sorting suits both."""
        oldest = frame.pts - _MAX_REORDERING * self._context.has_b_frames
        for number in [n for n in self._inside if n < oldest or n == frame.pts]:
            self._inside.remove(number)  # Those before it lacked a reference, and gave no frame.
            arrival, stamp_ns = self._arrivals.popleft(), heapq.heappop(self._stamps)
        return Shot(*arrival, stamp_ns, partial(frame.to_ndarray, format="bgr24"))


def _codec(message: Any) -> _Codec | None:
    if hasattr(message, "step"):
        return None
    description = format_of(message).lower()
    return next((codec for codec in _CODECS if re.search(codec.spellings, description)), None)
