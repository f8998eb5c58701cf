"""rosbag2's SQLite files."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import apsw
import zstandard

from surgatt_ros.data.bags.storage import RawMessage, Storage

_MESSAGES = "SELECT id, topic_id, timestamp, data FROM messages"
_ROOT = "SELECT rootpage FROM sqlite_master WHERE name = 'messages'"
_TABLE_LEAF = b"\x0d"  # A page's first byte: https://www.sqlite.org/fileformat.html
_DAMAGE = (apsw.Error, UnicodeDecodeError)


class SqliteStorage(Storage):
    """One `.db3` file."""

    def _indexed_counts(self) -> Counter[str] | None:
        with self._unpacked() as file, self._connect_to(file) as database:
            rows = database.execute("SELECT id, name, type FROM topics").fetchall()
            self._topics = {number: str(name) for number, name, _ in rows}
            self.types = {str(name): str(kind) for _, name, kind in rows}
            self._page_size = database.pragma("page_size")
            self._root = int(database.execute(_ROOT).get)
            self._is_whole = _size(file) % self._page_size == 0
            with suppress(*_DAMAGE, KeyError):
                numbers = database.execute("SELECT topic_id FROM messages")
                if self._is_whole:
                    return Counter(self._topics[number] for (number,) in numbers)
        self._is_whole = False
        return None

    def records(self, topics: Collection[str] | None = None) -> Iterator[RawMessage]:
        """Its messages in the file's order, as far as they can be read."""
        wanted = {n: name for n, name in self._topics.items() if topics is None or name in topics}
        with self._unpacked() as file:
            for _, number, time_ns, data in self._rows(file, list(wanted)):
                if number in wanted and isinstance(time_ns, int) and isinstance(data, bytes):
                    yield RawMessage(wanted[number], time_ns, data)

    def _rows(self, file: IO[bytes], wanted: list[Any]) -> Iterator[Any]:
        last = -1
        if self._is_whole:
            with suppress(*_DAMAGE), self._connect_to(file) as database:
                query = f"{_MESSAGES} WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY id"
                for row in database.execute(query, wanted):
                    last = row[0]
                    yield row
                return
        self._cut_short()
        yield from (row for row in self._salvage(file) if row[0] > last)

    @contextmanager
    def _unpacked(self) -> Iterator[IO[bytes]]:
        """SQLite must seek, so a compressed file is unpacked while it is being read.

        The copy holds a patient's frames. It has no name, so not even a kill leaves it behind.
        """
        if self.path.suffix != ".zstd":
            with self._open() as file:
                yield file
            return
        with tempfile.TemporaryFile() as copy:
            with self._open() as packed, suppress(zstandard.ZstdError):
                shutil.copyfileobj(packed, copy)
            copy.flush()
            yield copy

    def _connect_to(self, file: IO[bytes]) -> AbstractContextManager[apsw.Connection]:
        if self.path.suffix != ".zstd":
            return _connect(self.path)
        return _connect_through(self.path, file, _size(file), {})

    def _salvage(self, file: IO[bytes]) -> Iterator[Any]:
        """The rows on the pages that survive, of whichever table.

        SQLite reaches rows through inner pages, which it writes later than the rows, so a cut can
        hide all of them. This shows it each leaf in turn, in the place of the table's root page.
        Its own `.recover` is in neither of Python's bindings, and fails in Debian 12's `sqlite3`.
        """
        page_size, moved = self._page_size, dict[int, int]()
        end = _size(file) // page_size * page_size  # SQLite would fill a cut page up with zeros.
        with _connect_through(self.path, file, end, moved) as database:
            for start in range(page_size, end, page_size):
                if os.pread(file.fileno(), 1, start) == _TABLE_LEAF:
                    moved[(self._root - 1) * page_size] = start
                    database.release_memory()  # Or it would read the last leaf from its cache.
                    yield from _sound_rows(database)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def _connect(path: Path, vfs: str | None = None) -> Iterator[apsw.Connection]:
    # After a crash, the newest messages may be in the write-ahead log, which `immutable` ignores.
    is_immutable = bool(vfs) or not Path(f"{path}-wal").exists()
    uri = f"{path.resolve().as_uri()}?immutable={is_immutable:d}"
    flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READONLY
    with closing(apsw.Connection(uri, flags, vfs)) as database:
        database.pragma("writable_schema", True)  # Or a cut file is refused outright.
        yield database


@contextmanager
def _connect_through(
    path: Path, file: IO[bytes], size: int, moved: Mapping[int, int]
) -> Iterator[apsw.Connection]:
    """SQLite opens `path`, but reads `size` bytes of `file`, with some offsets `moved`."""

    class File(apsw.VFSFile):
        def xRead(self, amount: int, offset: int) -> bytes:
            return os.pread(file.fileno(), amount, moved.get(offset, offset))

        def xFileSize(self) -> int:
            return size

    class FileSystem(apsw.VFS):
        def xOpen(self, name: Any, flags: list[int]) -> File:
            return File("", name, flags)

    _registered = FileSystem(vfs := f"surgatt{id(FileSystem)}", base="")
    with _connect(path, vfs) as database:
        yield database


def _sound_rows(database: apsw.Connection) -> Iterator[Any]:
    """One by one, so that a damaged row does not hide those after it."""
    with suppress(*_DAMAGE):
        for number in database.execute("SELECT id FROM messages NOT INDEXED"):
            with suppress(*_DAMAGE):
                yield from database.execute(f"{_MESSAGES} WHERE id = ?", number)
