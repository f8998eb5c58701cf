"""rosbag2's SQLite files."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw
import zstandard

from surgatt_ros.data.bags.storage import Record, Storage

_MESSAGES = "SELECT id, topic_id, timestamp, data FROM messages"
_ROOT = "SELECT rootpage FROM sqlite_master WHERE name = 'messages'"
_TABLE_LEAF = b"\x0d"  # A page's first byte: https://www.sqlite.org/fileformat.html
_DAMAGE = (apsw.Error, UnicodeDecodeError)


class SqliteStorage(Storage):
    def _indexed_counts(self) -> Counter[str] | None:
        with self._unpacked() as path, _connect(path) as database:
            rows = database.execute("SELECT id, name, type FROM topics").fetchall()
            self._topics = {number: str(name) for number, name, _ in rows}
            self.types = {str(name): str(kind) for _, name, kind in rows}
            self._page_size = database.pragma("page_size")
            self._root = int(database.execute(_ROOT).get)
            self._is_whole = path.stat().st_size % self._page_size == 0
            with suppress(*_DAMAGE, KeyError):
                numbers = database.execute("SELECT topic_id FROM messages")
                if self._is_whole:
                    return Counter(self._topics[number] for (number,) in numbers)
        self._is_whole = False
        return None

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        wanted = {n: name for n, name in self._topics.items() if topics is None or name in topics}
        with self._unpacked() as path:
            for _, number, time_ns, data in self._rows(path, list(wanted)):
                if number in wanted and isinstance(time_ns, int) and isinstance(data, bytes):
                    yield Record(wanted[number], time_ns, data)

    def _rows(self, path: Path, wanted: list[Any]) -> Iterator[Any]:
        last = -1
        if self._is_whole:
            with suppress(*_DAMAGE), _connect(path) as database:
                query = f"{_MESSAGES} WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY id"
                for row in database.execute(query, wanted):
                    last = row[0]
                    yield row
                return
        self._cut_short()
        yield from (row for row in _salvage(path, self._page_size, self._root) if row[0] > last)

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        """SQLite must seek, so a compressed file is unpacked while it is being read."""
        if self.path.suffix != ".zstd":
            yield self.path
            return
        with tempfile.NamedTemporaryFile(prefix="surgatt", suffix=".db3") as copy:
            with self._open() as packed, suppress(zstandard.ZstdError):
                shutil.copyfileobj(packed, copy)
            copy.flush()
            yield Path(copy.name)


@contextmanager
def _connect(path: Path, vfs: str | None = None) -> Iterator[apsw.Connection]:
    # After a crash, the newest messages may be in the write-ahead log, which `immutable` ignores.
    is_immutable = bool(vfs) or not Path(f"{path}-wal").exists()
    uri = f"{path.resolve().as_uri()}?immutable={is_immutable:d}"
    flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READONLY
    with closing(apsw.Connection(uri, flags, vfs)) as database:
        database.pragma("writable_schema", True)  # Or a cut file is refused outright.
        yield database


def _salvage(path: Path, page_size: int, root: int) -> Iterator[Any]:
    """The rows on the pages that survive, of whichever table.

    SQLite reaches rows through inner pages, which it writes later than the rows, so a cut can hide
    all of them. This shows it each leaf in turn, in the place of the table's `root` page. Its own
    `.recover` is in neither of Python's bindings, and fails in Debian 12's `sqlite3` program.
    """
    end = path.stat().st_size // page_size * page_size
    moved: dict[int, int] = {}

    class File(apsw.VFSFile):
        def xRead(self, amount: int, offset: int) -> bytes:
            return super().xRead(amount, moved.get(offset, offset))

        def xFileSize(self) -> int:
            return end  # SQLite would fill a cut page up with zeros.

    class FileSystem(apsw.VFS):
        def xOpen(self, name: Any, flags: list[int]) -> File:
            return File("", name, flags)

    _registered = FileSystem(vfs := f"salvage{id(moved)}", base="")
    with _connect(path, vfs) as database, path.open("rb") as file:
        for start in range(page_size, end, page_size):
            if os.pread(file.fileno(), 1, start) == _TABLE_LEAF:
                moved[(root - 1) * page_size] = start
                database.release_memory()  # Or the last leaf would be read again, from the cache.
                yield from _sound_rows(database)


def _sound_rows(database: apsw.Connection) -> Iterator[Any]:
    """One by one, so that a damaged row does not hide those after it."""
    with suppress(*_DAMAGE):
        for number in database.execute("SELECT id FROM messages NOT INDEXED"):
            with suppress(*_DAMAGE):
                yield from database.execute(f"{_MESSAGES} WHERE id = ?", number)
