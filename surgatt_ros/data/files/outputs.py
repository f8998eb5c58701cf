"""Results are written beside their place and then renamed, so that a failure costs nothing.

They are never overwritten unasked, and other files never at all.
"""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from surgatt_ros.errors import InputError, SurgattError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name with the same suffix, at which to write a file or make a folder.

    It becomes `path` if the block succeeds. Otherwise it is removed, and `path` stays as it was.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):  # Such as /dev/stdout.
        yield path
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    place = path.resolve()
    with _beside(place, shown=path) as partial:
        yield partial
        _rename(partial, place)


class OutputFolder:
    """Checks at once, but changes nothing until all the new results are written."""

    def __init__(
        self, path: Path, results: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
    ) -> None:
        """`results` are glob patterns for what the command writes."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. --out needs a folder.")
        self.path = path
        self._old = sorted({found for pattern in results for found in path.glob(pattern)})
        for source in inputs:
            if any(source.resolve().is_relative_to(old.resolve()) for old in self._old):
                raise InputError(
                    f"{source} is an input, and would be overwritten. Choose another --out."
                )
        if self._old and not overwrite:
            raise InputError(
                f"{path} already holds results ({self._old[0].name}). "
                "Choose another --out, or add --overwrite."
            )

    @contextmanager
    def writing(self, keep_unfinished: bool = False) -> Iterator[Path]:
        """Yield an empty folder, whose contents replace the old results if the block succeeds.

        With `keep_unfinished` and no old results, it yields `path` itself. That is for a
        recording, of which a part is worth having.
        """
        is_new, in_place = not self.path.exists(), keep_unfinished and not self._old
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with nullcontext(self.path) if in_place else self._staged() as folder:
                yield folder
        except BaseException:
            if is_new and not any(self.path.iterdir()):
                self.path.rmdir()
            raise

    @contextmanager
    def _staged(self) -> Iterator[Path]:
        with _beside(self.path / "results", shown=self.path) as partial:
            partial.mkdir()
            yield partial
            moves = list(_moves(partial, self.path, self._old))
            for new, place in moves:
                _rename(new, place)
        for old in set(self._old) - {place for _, place in moves}:
            _remove(old)
        self._old = []


@contextmanager
def _beside(place: Path, shown: Path) -> Iterator[Path]:
    """A name that is gone afterwards. An error about it names `shown` instead."""
    place.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden(place)
    try:
        yield partial
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if partial.name in str(error.filename) or (is_full and not error.filename):
            raise OSError(error.errno, error.strerror, str(shown)) from error
        raise
    except SurgattError as error:
        error.args = (str(error).replace(str(partial), str(shown)),)
        raise
    finally:
        _remove(partial)


def _hidden(place: Path) -> Path:
    return place.with_name(f".partial-{os.urandom(4).hex()}{place.suffix}")


def _moves(new: Path, folder: Path, old: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """A folder that is not itself an old result, such as `images`, keeps what else it holds."""
    for child in sorted(new.iterdir()):
        place = folder / child.name
        if child.is_dir() and place.is_dir() and place not in old:
            yield from _moves(child, place, old)
        else:
            yield child, place


def _rename(new: Path, place: Path) -> None:
    if new.parent.stat().st_dev != place.parent.stat().st_dev:  # A link leads to another disk.
        with replacing(place) as partial:
            shutil.move(new, partial)
    elif new.is_dir() and place.is_dir():
        aside = place.rename(_hidden(place))
        new.rename(place)
        _remove(aside)
    else:
        if place.is_file():
            with new.open("rb") as file:  # Or a power cut could leave an empty file in its place.
                os.fsync(file.fileno())
            shutil.copymode(place, new)
        new.replace(place)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
