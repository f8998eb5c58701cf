"""A run's hidden folder in --out, and how its results get from there to their places."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Self

from surgatt_ros.data.files.record import (
    RECORD,
    Record,
    digest,
    files_in,
    holds,
    read_record,
    write_record,
)
from surgatt_ros.data.files.renaming import PARTIAL, remove, rename
from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.files.unrecorded import recognise
from surgatt_ros.errors import InputError

_WORKSPACE = f"{PARTIAL}run-"


class Workspace:
    """It says enough for any later command to settle it, should its own be killed."""

    def __init__(self, path: Path) -> None:
        self._path, self._out = path, path.parent
        self.new, self.scratch, self._lock = path / "new", path / "scratch", path / "lock"
        self._run, self._claimed = path / "run.json", path / "in_place.json"
        self._decided = path / "record.json"

    @classmethod
    def of(cls, out: Path, patterns: Iterable[str]) -> Self:
        """Commands that write the same results share one, so only one of them runs at a time."""
        kind = hashlib.sha256(ascii(sorted(set(patterns))).encode()).hexdigest()[:8]
        return cls(out / f"{_WORKSPACE}{kind}")

    @classmethod
    def all_in(cls, out: Path) -> list[Self]:
        """Those in `out` that are in use, or have not been settled."""
        return [cls(path) for path in out.glob(f"{_WORKSPACE}*")]

    def is_in_use(self) -> bool:
        """Whether the command that opened it is still running."""
        try:
            with self._lock.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # Another user's is not ours to settle.
            return True
        except FileNotFoundError:
            pass
        return False

    @contextmanager
    def open(self, run: Mapping[str, object] | None, overwrite: bool) -> Iterator[None]:
        """Hold it. Raises InputError if it has another `run`'s work, and `overwrite` is false."""
        if self._run.exists():
            was, now = json.loads(self._run.read_bytes()), json.loads(json.dumps(run or {}))
            if differing := [name for name in now | was if was.get(name) != now.get(name)]:
                if not overwrite:
                    raise InputError(
                        f"{self._out} holds an unfinished run that differs in: "
                        f"{', '.join(differing)}. Repeat that run's command to resume it, "
                        "choose another --out, or add --overwrite to start again."
                    )
                self._discard()
        for folder in (self.new, self.scratch):
            folder.mkdir(parents=True, exist_ok=True)
        with self._lock.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if run is not None:
                write_text(self._run, json.dumps(run))
            yield

    def results(self) -> list[str]:
        """The new files that are whole, by the paths that they will have in --out."""
        return _whole_files(self.new)

    def claim(self, files: Sequence[str]) -> None:
        """Say that these files are about to be written in their places."""
        write_text(self._claimed, json.dumps(files))

    def commit(self, old: Record, new: Record) -> None:
        """Once the `new` record is written its results count, whatever cuts their move short."""
        if old and not (self._out / RECORD).exists():
            write_record(self._out / RECORD, old)
        write_record(self._decided, new | self._written_in_place())
        self._move_in()

    def settle(self) -> None:
        """Put decided results in their places. Drop any others, unless they can be resumed."""
        if self._decided.exists():
            self._move_in()
        elif written := self._written_in_place():
            write_record(self._out / RECORD, record_of(self._out) | written)
        elif self._run.exists() and (self.results() or _whole_files(self.scratch)):
            return
        self._discard()

    def _written_in_place(self) -> Record:
        names = json.loads(self._claimed.read_bytes()) if self._claimed.exists() else []
        there = takewhile(lambda name: (self._out / name).is_file(), names)
        return {name: digest(self._out / name) for name in there}

    def _move_in(self) -> None:
        """Each step may be repeated."""
        record = self._out / RECORD
        old, new = read_record(record) if record.exists() else {}, read_record(self._decided)
        for name in self.results():
            place = self._out / name
            if holds(place, old.get(name)) or not obstacle(place):
                place.parent.mkdir(parents=True, exist_ok=True)
                rename(self.new / name, place)
        for name in old.keys() - new.keys():
            if holds(place := self._out / name, old[name]):
                place.unlink()
                prune(place.parent, self._out)
        for done in (self._run, self._claimed):
            done.unlink(missing_ok=True)
        self._decided.replace(record)

    def _discard(self) -> None:
        self._run.unlink(missing_ok=True)  # First, so that half of the work is never resumed.
        for link in filter(leads_to_workspace, self._out.iterdir()):
            if link.readlink().is_relative_to(self._path.name):
                link.unlink()
        remove(self._path)


def record_of(folder: Path) -> Record:
    """Its record or, until it has one, what earlier releases can be seen to have written."""
    return read_record(folder / RECORD) if (folder / RECORD).exists() else recognise(folder)


def _whole_files(folder: Path) -> list[str]:
    names = (file.relative_to(folder) for file in files_in(folder))
    return [str(name) for name in names if not name.name.startswith(PARTIAL)]


def leads_to_workspace(path: Path) -> bool:
    """Whether it is a link of ours, which shows a run's work before that is finished."""
    return path.is_symlink() and str(path.readlink()).startswith(_WORKSPACE)


def obstacle(place: Path) -> Path | None:
    """What a new file there would destroy, or what stands where one of its folders must be."""
    if os.path.lexists(place) and not leads_to_workspace(place):
        return place
    nearest = next(filter(os.path.lexists, place.parents))
    return None if nearest.is_dir() else nearest


def prune(folder: Path, root: Path) -> None:
    """Remove it, and those above it short of `root`, for as long as they are empty."""
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent
