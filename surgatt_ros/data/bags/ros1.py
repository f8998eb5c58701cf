"""ROS 1 bags. `rosbags` parses the headers, but its reader needs the index, and keeps it all.

It refuses a bag of 120 frames that is cut at 60 %, of which this gives 71.
"""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import IO, BinaryIO, cast

from rosbags.rosbag1.reader import Header, ReaderError, RecordType
from rosbags.typesys.msg import normalize_msgtype

from surgatt_ros.data.bags.storage import MAX_RECORD_BYTES, RawMessage, Storage, read_body, unpack

_MAGIC = b"#ROSBAG V2.0\n"


class Ros1Storage(Storage):
    """One `.bag` file."""

    is_ros1 = True

    def _indexed_counts(self) -> Counter[str] | None:
        self._topics: dict[int, str] = {}
        with self._open() as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not a ROS 1 bag of version 2.0")
            first, _ = next(_walk(file))
            if first.get("encryptor"):
                raise ValueError("it is encrypted")
            self._index_at = first.get_uint64("index_pos")
            counts, chunks = Counter[str](), 0
            with suppress(EOFError, ReaderError, KeyError, struct.error):
                file.seek(self._index_at)
                for header, body in _walk(file) if self._index_at else ():
                    self._define(header, body)
                    if header.get_uint8("op") == RecordType.CHUNK_INFO:
                        chunks += 1
                        for connection, count in struct.iter_unpack("<II", body):
                            counts[self._topics[connection]] += count
                return counts if chunks == first.get_uint32("chunk_count") else None
        return None

    def records(self, topics: Collection[str] | None = None) -> Iterator[RawMessage]:
        """Its messages in the file's order, as far as they can be read."""
        with self._open() as file, suppress(EOFError, ReaderError):
            file.read(len(_MAGIC))
            for header, body in _walk(file):
                yield from self._up_to_damage(self._messages(header, body, topics), file)
                if 0 < self._index_at <= file.tell():
                    return
        self._cut_short()

    def _messages(
        self, header: Header, body: bytes, topics: Collection[str] | None
    ) -> Iterator[RawMessage]:
        if header.get_uint8("op") == RecordType.CHUNK:
            data = unpack(body, header.get_string("compression"))
            for inner in _walk(io.BytesIO(data)):
                yield from self._messages(*inner, topics)
        elif header.get_uint8("op") == RecordType.MSGDATA:
            topic = self._topics[header.get_uint32("conn")]
            if topics is None or topic in topics:
                yield RawMessage(topic, header.get_time("time"), body)
        else:
            self._define(header, body)

    def _define(self, header: Header, body: bytes) -> None:
        if header.get_uint8("op") == RecordType.CONNECTION:
            topic = self._topics[header.get_uint32("conn")] = header.get_string("topic")
            self.types[topic] = normalize_msgtype(_fields(body).get_string("type"))


def _walk(file: IO[bytes]) -> Iterator[tuple[Header, bytes]]:
    """Each record's header and body. Raises EOFError at a cut, but first gives a cut chunk."""
    while prefix := file.read(4):
        header = _fields(read_body(file, int.from_bytes(prefix, "little")))
        size, is_chunk = file.read(4), header.get_uint8("op") == RecordType.CHUNK
        length = int.from_bytes(size, "little")
        if is_chunk and not length:  # The recorder fills it in when it closes the chunk.
            length = MAX_RECORD_BYTES
        body = read_body(file, length)
        is_whole = len(size) == 4 and len(body) == length
        if is_whole or is_chunk:
            yield header, body
        if not is_whole:
            raise EOFError


def _fields(data: bytes) -> Header:
    return Header.read(cast(BinaryIO, io.BytesIO(struct.pack("<I", len(data)) + data)))
