"""What the storage formats share."""

import bz2
import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

import lz4.frame
import zstandard

MAX_RECORD_BYTES = 2**30
"""Of a chunk or a message, unpacked. A longer one is taken for damage."""
_UNPACKERS: dict[str, Callable[[IO[bytes]], IO[bytes]]] = {
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


class RawMessage(NamedTuple):
    """A message that is still serialised, with its time of recording."""

    topic: str
    time_ns: int
    data: bytes


class Storage(ABC):
    """Raises if the file is not of its format. Damage further in is told to `lost` instead."""

    is_ros1 = False

    def __init__(self, path: Path, lost: Callable[[str], None]) -> None:
        self.path, self._lost = path, lost
        self.types: dict[str, str] = {}
        self.counts = self._indexed_counts() or Counter(r.topic for r in self.records())

    @abstractmethod
    def records(self, topics: Collection[str] | None = None) -> Iterator[RawMessage]:
        """In the file's order. It adds the topics that it meets to `types`."""

    @abstractmethod
    def _indexed_counts(self) -> Counter[str] | None:
        """Fill `types` and count the messages without reading them, if the file is whole."""

    def _open(self) -> IO[bytes]:
        file = self.path.open("rb")
        if self.path.suffix != ".zstd":
            return file
        return io.BufferedReader(cast(io.RawIOBase, _UNPACKERS["zstd"](file)))

    def _cut_short(self) -> None:
        self._lost(f"{self.path.name} is cut short or damaged, and is read up to there.")

    def _up_to_damage(self, records: Iterator[RawMessage], file: IO[bytes]) -> Iterator[RawMessage]:
        """Of one chunk. Damage at the end of `file` is a cut, which the caller reports."""
        try:
            yield from records
        except Exception:  # Each decompressor and parser fails with its own types.
            if cast(io.BufferedReader, file).peek(1):
                self._lost(f"{self.path.name} has damaged parts, which are left out.")


def unpack(data: bytes, compression: str) -> bytes:
    """As much as can be had: `data` may end early."""
    if compression in ("", "none"):
        return data
    unpacked = io.BytesIO()
    stream = cast(io.BufferedIOBase, _UNPACKERS[compression](io.BytesIO(data)))
    with suppress(EOFError):
        while unpacked.tell() < MAX_RECORD_BYTES and (piece := stream.read1(2**20)):
            unpacked.write(piece)
    return unpacked.getvalue()


def read_body(file: IO[bytes], length: int) -> bytes:
    """Up to `length` bytes. Raises EOFError for a length that only damage explains."""
    if length > MAX_RECORD_BYTES:
        raise EOFError
    return file.read(length)
