"""MCAP files. The `mcap` library parses the records, but its readers give up at any damage.

Of a bag of 120 frames that is cut at 60 %, inside its first chunk, they give none, and this 72.
"""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import IO, Any

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Schema

from surgatt_ros.data.bags.storage import MAX_RECORD_BYTES, RawMessage, Storage, read_body, unpack

_MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")  # The opcode and the length.
_MESSAGE = struct.Struct("<HIQQ")  # The channel, the sequence, the log and the publish time.


class McapStorage(Storage):
    """One `.mcap` file."""

    def _indexed_counts(self) -> Counter[str] | None:
        self._schemas: dict[int, str] = {}
        self._topics: dict[int, str] = {}
        with self._open() as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not an MCAP file")
            with suppress(Exception):  # Without a sound summary, the messages are counted.
                file.seek(0)  # A compressed file cannot.
                return self._read_summary(file)
        return None

    def _read_summary(self, file: IO[bytes]) -> Counter[str]:
        summary: Any = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        self._schemas = {number: schema.name for number, schema in summary.schemas.items()}
        for channel in summary.channels.values():
            self._define(channel)
        counts = Counter[str]()
        for number, count in summary.statistics.channel_message_counts.items():
            counts[self._topics[number]] += count
        return counts

    def records(self, topics: Collection[str] | None = None) -> Iterator[RawMessage]:
        """Its messages in the file's order, as far as they can be read."""
        with self._open() as file:
            file.read(len(_MAGIC))
            with suppress(EOFError, zstandard.ZstdError):
                for opcode, body in _walk(file):
                    if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                        return
                    yield from self._up_to_damage(self._messages(opcode, body, topics), file)
        self._cut_short()

    def _messages(
        self, opcode: int, body: bytes, topics: Collection[str] | None
    ) -> Iterator[RawMessage]:
        if opcode == Opcode.CHUNK:
            chunk = _parse(Chunk, body)
            data = unpack(chunk.data, chunk.compression)
            is_whole = len(data) == chunk.uncompressed_size
            if is_whole and chunk.uncompressed_crc not in (0, zlib.crc32(data)):
                raise ValueError("wrong checksum")
            for inner in _walk(io.BytesIO(data)):
                yield from self._messages(*inner, topics)
            if not is_whole:
                raise EOFError
        elif opcode == Opcode.MESSAGE:
            channel, _, time_ns, _ = _MESSAGE.unpack_from(body)
            if topics is None or self._topics[channel] in topics:
                yield RawMessage(self._topics[channel], time_ns, body[_MESSAGE.size :])
        elif opcode == Opcode.SCHEMA:
            schema = _parse(Schema, body)
            self._schemas[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            self._define(_parse(Channel, body))

    def _define(self, channel: Channel) -> None:
        self._topics[channel.id] = channel.topic
        kind = self._schemas.get(channel.schema_id, "")
        if channel.message_encoding == "ros1":  # As `mcap convert` leaves a ROS 1 bag.
            self.is_ros1, kind = True, kind.replace("/", "/msg/")
        self.types[channel.topic] = kind


def _walk(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each record's opcode and body. Raises EOFError at a cut, but first gives a cut chunk."""
    while prefix := file.read(_PREFIX.size):
        if len(prefix) < _PREFIX.size or not prefix[0]:  # A power cut leaves zeros.
            raise EOFError
        opcode, length = _PREFIX.unpack(prefix)
        body = read_body(file, length)
        if len(body) == length or opcode == Opcode.CHUNK:
            yield opcode, body
        if len(body) < length:
            raise EOFError


def _parse(kind: Any, body: bytes) -> Any:
    return kind.read(ReadDataStream(io.BytesIO(body)))
