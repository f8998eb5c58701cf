"""Every command's results reach the disk through here.

They are never overwritten unasked, and other files never at all.
"""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from surgatt_ros.data.files.record import Record, digest, files_in, holds
from surgatt_ros.data.files.renaming import FULL_DISK, naming, replacing
from surgatt_ros.data.files.workspace import (
    Workspace,
    leads_to_workspace,
    obstacle,
    prune,
    record_of,
)
from surgatt_ros.errors import InputError

__all__ = ["FULL_DISK", "OutputFolder", "replacing"]


class OutputFolder:
    """Checks at once, but changes no result until all the new ones are written.

    It replaces a file only if the folder's record shows that we wrote it, and it is unchanged.
    """

    def __init__(
        self,
        path: Path,
        results: Iterable[str],
        overwrite: bool,
        inputs: Iterable[Path] = (),
        displaces: Iterable[str] = (),
    ) -> None:
        """`results` are glob patterns for what the command writes, so nothing else may be there.

        `displaces` are for results of ours that must not stay beside the new ones.
        """
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. --out needs a folder.")
        self.path, self._overwrite = path, overwrite
        self._results = set(results)
        self._patterns = sorted({*self._results, *displaces})
        self._workspace = Workspace.of(path, self._patterns)
        self.scratch = self._workspace.scratch
        """While `writing`, the place for what is no result. Frames never go to another."""
        self.old: list[str] = []
        """The files that the new results replace."""
        if path.exists():
            with self._alone():
                self._refuse_if_busy()
                self._check(record_of(path), [source.resolve() for source in inputs])

    @contextmanager
    def writing(
        self, keep_unfinished: bool = False, run: Mapping[str, object] | None = None
    ) -> Iterator[Path]:
        """Yield an empty folder, whose contents replace the old results if the block succeeds.

        With `keep_unfinished` and no old results, what a failed block wrote is kept too.
        With `run`, which holds all that the results depend on, a failed or killed block's work
        waits for the same run, and is then in the folder from the start.
        """
        workspace, is_finished = self._workspace, False
        with ExitStack() as stack:
            if not self.path.exists():
                stack.callback(prune, self.path, self.path.parent)
            self.path.mkdir(parents=True, exist_ok=True)
            # The user may have to find a file of a run that can be resumed.
            stack.enter_context(naming(workspace.new, self.path, messages=run is None))
            with self._alone():
                self._refuse_if_busy()
                stack.callback(self._close)
                stack.enter_context(workspace.open(run, self._overwrite))
            try:
                yield workspace.new
                is_finished = True
            finally:
                if is_finished:
                    self._commit()
                elif keep_unfinished and not self.old and workspace.results():
                    with suppress(OSError, InputError):  # It must not hide why the block failed.
                        self._commit()

    def in_place(self, files: Sequence[str]) -> Path:
        """While `writing`, the folder for a recording of which even a killed part is worth having.

        That is `path` itself, unless it holds old results. The first of `files` is written first.
        """
        if self.old or os.path.lexists((self.path / files[0]).parent):
            return self._workspace.new
        self._workspace.claim(files)
        return self.path

    def show(self, *names: str) -> None:
        """While `writing`, link to these new files from their places, where those are free."""
        for name in names:
            with suppress(OSError):  # The place is taken, or the disk has no links.
                (self.path / name).symlink_to(self._workspace.new.relative_to(self.path) / name)

    def after_interruption(self, part: str) -> str:
        """What to tell the user of the `part` that `keep_unfinished` may keep."""
        if self.old:
            return f"The earlier results in {self.path} stay as they were."
        return f"{part} is in {self.path}."

    def _found(self, patterns: Iterable[str]) -> dict[Path, list[str]]:
        """Each match, with the files at or under it."""
        matches = sorted({found for pattern in patterns for found in self.path.glob(pattern)})
        return {
            match: [str(file.relative_to(self.path)) for file in files_in(match)]
            for match in matches
            if not leads_to_workspace(match)
        }

    def _ours(self, record: Record) -> list[str]:
        names = {name for files in self._found(self._patterns).values() for name in files}
        return sorted(name for name in names if holds(self.path / name, record.get(name)))

    def _check(self, record: Record, inputs: Sequence[Path]) -> None:
        self.old = self._ours(record)
        ours, needed = set(self.old), self._found(self._results)
        for match, files in self._found(self._patterns).items():
            if match in needed or not ours.isdisjoint(files):
                place = match.resolve()
                if source := next((one for one in inputs if one.is_relative_to(place)), None):
                    raise InputError(
                        f"{source} is an input, and would be overwritten. Choose another --out."
                    )
        for match, files in needed.items():
            if changed := [name for name in files if name in record and name not in ours]:
                raise InputError(
                    f"{self.path / changed[0]} was changed after surgatt wrote it, so it is never "
                    "replaced. Move it away, or choose another --out."
                )
            if files and ours.isdisjoint(files):
                raise InputError(
                    f"{match} is not on record as a result of surgatt's, so it is never replaced. "
                    "Move it away, or choose another --out."
                )
        if self.old and not self._overwrite:
            raise InputError(
                f"{self.path} already holds results ({self.old[0]}). "
                "Choose another --out, or add --overwrite."
            )

    def _commit(self) -> None:
        """The folder may have changed since the check, so it is looked at again."""
        new = {name: digest(self._workspace.new / name) for name in self._workspace.results()}
        with self._alone():
            record = record_of(self.path)
            old = set(self._ours(record) if self._overwrite else ())
            for name in new.keys() - old:
                if other := obstacle(self.path / name):
                    aside = self.path / time.strftime("results-%Y%m%d-%H%M%S")
                    self._workspace.new.rename(aside)
                    raise InputError(
                        f"{other} is in the way, and stays. The new results are in {aside}."
                    )
            kept = {name: known for name, known in record.items() if name not in old}
            self._workspace.commit(record, kept | new)

    def _close(self) -> None:
        """The workspace is no longer in use, so it is settled like any other."""
        with self._alone():
            pass

    def _refuse_if_busy(self) -> None:
        if self._workspace.is_in_use():
            raise InputError(
                f"Another command is writing these results to {self.path}. "
                "Wait for it, or choose another --out."
            )

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep other commands out of the folder, and clear up after those that have ended."""
        with ExitStack() as stack:
            stack.callback(os.close, folder := os.open(self.path, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)
            for workspace in Workspace.all_in(self.path):
                if not workspace.is_in_use():
                    workspace.settle()
            yield
