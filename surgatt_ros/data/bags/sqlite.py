"""rosbag2's SQLite files."""

import shutil
import sqlite3
import struct
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import zstandard

from surgatt_ros.data.bags.storage import MAX_RECORD_BYTES, Record, Storage

_MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = b"\x0d"
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)  # By serial type. Types 8 and 9 are the numbers 0 and 1.


class SqliteStorage(Storage):
    def _indexed_counts(self) -> Counter[str] | None:
        with self._unpacked() as path:
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise ValueError("it is not an SQLite file")
                self._is_whole = path.stat().st_size % _page_size(file) == 0
            with _connect(path) as database:
                database.execute("PRAGMA writable_schema=ON")  # Or a cut file is refused outright.
                rows = database.execute("SELECT id, name, type FROM topics").fetchall()
            self._topics = {number: str(name) for number, name, _ in rows}
            self.types = {str(name): str(kind) for _, name, kind in rows}
            with suppress(sqlite3.DatabaseError, KeyError), _connect(path) as database:
                numbers = database.execute("SELECT topic_id FROM messages")
                if self._is_whole:
                    return Counter(self._topics[number] for (number,) in numbers)
        self._is_whole = False
        return None

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        wanted = {n: name for n, name in self._topics.items() if topics is None or name in topics}
        with self._unpacked() as path:
            for number, time_ns, data in self._rows(path, wanted):
                if number in wanted and isinstance(time_ns, int) and isinstance(data, bytes):
                    yield Record(wanted[number], time_ns, data)

    def _rows(self, path: Path, wanted: Collection[int]) -> Iterator[tuple[int, int, bytes]]:
        last = -1
        if self._is_whole:
            with suppress(sqlite3.DatabaseError), _connect(path) as database:
                query = (
                    "SELECT id, topic_id, timestamp, data FROM messages "
                    f"WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY id"
                )
                for row in database.execute(query, list(wanted)):
                    last = row[0]
                    yield row[1:]
                return
        self._cut_short()
        with path.open("rb") as file:
            yield from (row[1:] for row in _salvage(file) if row[0] > last)

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        """SQLite must seek, so a compressed file is unpacked while it is being read."""
        with ExitStack() as stack:
            if self.path.suffix != ".zstd":
                yield self.path
                return
            copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="surgatt", suffix=".db3"))
            with self._open() as packed, suppress(zstandard.ZstdError):
                shutil.copyfileobj(packed, copy)
            copy.flush()
            yield Path(copy.name)


def _connect(path: Path) -> closing[sqlite3.Connection]:
    # After a crash, the newest messages may be in the write-ahead log, which `immutable` ignores.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True))


def _page_size(file: IO[bytes]) -> int:
    file.seek(16)
    size = int.from_bytes(file.read(2))
    return 65536 if size == 1 else size


def _salvage(file: IO[bytes]) -> Iterator[tuple[int, int, int, bytes]]:
    """The messages on the pages that survive.

    SQLite reaches rows through inner pages, which it writes later than the rows, so a cut can hide
    all of them. This reads the leaves themselves: https://www.sqlite.org/fileformat.html.
    """
    size = _page_size(file)
    for start in range(size, file.seek(0, 2) - size + 1, size):
        file.seek(start)
        if (page := file.read(size))[:1] == _TABLE_LEAF:
            for cell in range(min(int.from_bytes(page[3:5]), size // 2)):
                with suppress(EOFError, IndexError, ValueError, struct.error):
                    yield _message(
                        *_cell(file, page, struct.unpack_from(">H", page, 8 + 2 * cell)[0])
                    )


def _cell(file: IO[bytes], page: bytes, at: int) -> tuple[int, bytes]:
    """A row's number and content, part of which may lie on a chain of overflow pages."""
    size = len(page)
    length, at = _varint(page, at)
    row, at = _varint(page, at)
    if length > MAX_RECORD_BYTES:
        raise ValueError
    most, least = size - 35, (size - 12) * 32 // 255 - 23
    here = length if length <= most else least + (length - least) % (size - 4)
    here = here if here <= most else least
    content, following = bytearray(page[at : at + here]), page[at + here : at + here + 4]
    while len(content) < length:
        if not (number := int.from_bytes(following)):
            raise EOFError
        file.seek((number - 1) * size)
        if len(page := file.read(size)) < size:
            raise EOFError
        content += page[4:]
        following = page[:4]
    return row, bytes(content[:length])


def _message(row: int, content: bytes) -> tuple[int, int, int, bytes]:
    """Raises ValueError unless the row is the number, two integers and a blob."""
    end, at = _varint(content, 0)
    _, *integers = content[at : at + 3]
    blob, at = _varint(content, at + 3)
    if at != end or blob < 12 or blob % 2:
        raise ValueError
    values = []
    for kind in integers:
        width = 0 if kind in (8, 9) else _INTEGER_BYTES[kind]
        values.append(int.from_bytes(content[at : at + width]) + (kind == 9))
        at += width
    return row, values[0], values[1], content[at:]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError
