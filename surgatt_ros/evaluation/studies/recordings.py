"""Finding a trial's bag or video."""

from pathlib import Path

from surgatt_ros.data.bags.reader import find_bags
from surgatt_ros.errors import InputError

_NOTES = (".csv", ".txt", ".md", ".json", ".yaml", ".xml", ".srt", ".log", ".pdf", ".jpg", ".png")
"""What may lie beside a recording, under its name."""


def find_recording(path: Path) -> Path:
    """The one with that name, in any case, and with or without a suffix.

    Raises FileNotFoundError if there is none, and InputError if there are several.
    """
    name = path.name.casefold()
    beside = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    named = [
        one
        for one in beside
        if name in (one.name.casefold(), one.stem.casefold() if one.is_file() else "")
        and one.suffix.lower() not in _NOTES
    ]
    found = [bag for one in named for bag in find_bags(one) or [one]]
    if not found:
        raise FileNotFoundError(f"There is no bag or video named {path}.")
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} are both for one trial. Move one away.")
    return found[0]
