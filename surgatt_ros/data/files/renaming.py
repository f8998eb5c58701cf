"""A file is written beside its place and then renamed, so that a failure costs nothing."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from surgatt_ros.errors import SurgattError

FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path, wait: bool = True) -> Iterator[Path]:
    """Yield a hidden name with the same suffix, at which to write a file or make a folder.

    It becomes `path` if the block succeeds. Otherwise it is removed, and `path` stays as it was.
    Without `wait` it never waits for the disk, so a power cut may leave an empty file.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):  # Such as /dev/stdout.
        yield path
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    place = path.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden(place)
    try:
        with naming(partial, path):
            yield partial
            rename(partial, place, wait)
    finally:
        remove(partial)


@contextmanager
def naming(hidden: Path, shown: Path, messages: bool = True) -> Iterator[None]:
    """An OSError about a hidden place names the one that the user knows, as do our `messages`."""
    try:
        yield
    except OSError as error:
        is_hidden = PARTIAL in str(error.filename)
        if is_hidden or (error.errno in FULL_DISK and not error.filename):
            raise OSError(error.errno, error.strerror, str(shown)) from error
        raise
    except SurgattError as error:
        if messages:
            error.args = (str(error).replace(str(hidden), str(shown)),)
        raise


def _hidden(place: Path) -> Path:
    return place.with_name(f"{PARTIAL}{os.urandom(4).hex()}{place.suffix}")


def rename(new: Path, place: Path, wait: bool = True) -> None:
    """Put a file or a folder in the place of whatever is there. A file keeps the old mode."""
    if new.parent.stat().st_dev != place.parent.stat().st_dev:  # A link leads to another disk.
        with replacing(place) as partial:
            shutil.move(new, partial)
    elif new.is_dir() and place.is_dir():
        aside = place.rename(_hidden(place))
        new.rename(place)
        remove(aside)
    else:
        if place.is_file():
            if wait:
                with new.open("rb") as file:
                    os.fsync(file.fileno())
            shutil.copymode(place, new)
        new.replace(place)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
