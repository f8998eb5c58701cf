"""The record of an output folder: which files in it are ours, and what we wrote in them."""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from surgatt_ros.data.files.text import write_json
from surgatt_ros.errors import InputError

RECORD = ".surgatt.json"
_LARGE_BYTES = 16 * 2**20  # A smaller file may be rewritten within one tick of the disk's clock.

Record = dict[str, str]
"""Each file's SHA-256, by its path in the folder. A file that differs is no longer ours."""


def read_record(path: Path) -> Record:
    """Raises InputError if it is damaged, or of a later release."""
    try:
        document = json.loads(path.read_bytes())
        if document["format_version"] > 1:
            raise InputError(f"{path} has a newer format_version. Upgrade surgatt_ros.")
        record = dict(document["files"])
        if any(name.startswith("/") or ".." in name.split("/") for name in record):
            raise ValueError("a file outside the folder")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Delete it, or choose another --out.") from error
    return record


def write_record(path: Path, record: Record) -> None:
    """Write it whole, or not at all."""
    write_json(path, {"files": dict(sorted(record.items()))})


def files_in(path: Path) -> Iterator[Path]:
    """Everything at or under `path` but folders. A link is listed, and is not followed."""
    if path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            yield from files_in(child)
    elif os.path.lexists(path):
        yield path


def holds(path: Path, expected: str | None) -> bool:
    """Whether it is a plain file with that digest. We write no links, so a link never is."""
    return bool(expected) and path.is_file() and not path.is_symlink() and digest(path) == expected


def digest(path: Path) -> str:
    """A file's SHA-256. A large one is read again only if it has changed."""
    status = path.stat()
    read = _digest if status.st_size > _LARGE_BYTES else _digest.__wrapped__
    return read(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache
def _digest(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
