"""The order of a folder's frames, from the numbers or the times in their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from surgatt_ros.errors import InputError

_NS_PER_S = 10**9
_EPOCH_S = range(10**9, 4 * 10**9)  # From 2001 to 2096.
_NO_FRAME_STEP = 10**6  # Numbers this far apart are a simulated clock's nanoseconds.
_TAIL = r"(?:(?P<mark>\D?)(?P<tail>\d+))?"
_DATE = re.compile(r"(?<!\d)(20\d\d)\D?(\d\d)\D?(\d\d)\D{0,4}(\d\d)\D?(\d\d)\D?(\d\d)" + _TAIL)
_UNIX = re.compile(r"(?<![\d.])([1-3]\d{9})(?!\d)" + _TAIL)
_DECIMAL = re.compile(r"(?<![A-Za-z\d.])(\d+)(?P<mark>\.)(?P<tail>\d+)(?!\.?\d)")
_EXPORT_HASH = re.compile(r"(_(jpe?g|png|bmp|webp|tiff?))*\.rf\.[\w.]+$", re.I)  # Roboflow's.
_UPLOAD_HASH = re.compile(r"([0-9a-f]{8}(-|__))+(?=.)")  # Label Studio's.
_NUMBER = re.compile(r"((?<![A-Za-z\d])\d+\.\d+|\d+)")
_FRAME_WORD = re.compile(r"(?<![a-z])(frame|image|img)[\W_]*$", re.I)
_FRAME_NS = 40_000_000  # At the 25 frames a second that a data set's numbers count.


class Named(NamedTuple):
    """A file, with the frame number and any time that its name gives."""

    number: int
    """The name's own, or else the place in the order."""
    stamp_ns: int | None
    path: Path


def original_stems(paths: Sequence[Path]) -> list[str]:
    """The names without their suffixes, and without the hashes that annotation tools add."""
    stems = [_EXPORT_HASH.sub("", path.stem) for path in paths]
    found = [_UPLOAD_HASH.match(stem) for stem in stems]
    hashes = list({match.string: match[0] for match in found if match}.values())
    # Eight digits may be a date or a frame number, and a hash that repeats may name a video.
    if not re.search("[a-f]", "".join(hashes)) or len(set(hashes)) <= len(hashes) / 2:
        return stems
    return [stem[m.end() :] if m else stem for stem, m in zip(stems, found, strict=True)]


def video_names(paths: Sequence[Path]) -> list[str]:
    """For frames of several videos in one folder: what each name has besides its frame number.

    That number follows a word such as `frame`, or else is the last that changes among names that
    differ in their numbers alone. The result is empty for a name with nothing else.
    """
    pieces = [_NUMBER.split(stem) for stem in original_stems(paths)]  # Words and numbers in turn.
    alike = defaultdict(list)
    for name in pieces:
        alike[tuple(name[::2])].append(name)
    for names in alike.values():
        places = range(1, len(names[0]), 2)
        announced = [i for i in places if _FRAME_WORD.search(names[0][i - 1])]
        changing = [i for i in places if len({name[i] for name in names}) > 1]
        for place in (announced or changing or places)[-1:]:
            for name in names:
                before = _FRAME_WORD.sub("", "".join(name[:place]))
                name[:] = [before.rstrip(" _-.("), "".join(name[place + 1 :]).lstrip(")")]
    return ["".join(name).strip(" _-.") for name in pieces]


def by_number(frames: Sequence[Named]) -> dict[int, Path]:
    """Frames that are in order, by their number. A time in a name counts as 25 frames a second."""
    files, last = {}, -1
    for number, stamp_ns, path in frames:
        last = number if stamp_ns is None else max(round(stamp_ns / _FRAME_NS), last + 1)
        files[last] = path
    return files


def in_order(paths: Sequence[Path]) -> list[Named]:
    """Raises InputError if the names leave the order open."""
    stems = original_stems(paths)
    fields = [[int(digits) for digits in re.findall(r"\d+", stem)] for stem in stems]
    for path, numbers in zip(paths, fields, strict=True):
        if not numbers:
            raise InputError(f"{path} has no frame number in its name.")
    if len(paths) < 2:
        return [Named(numbers[-1], None, path) for path, numbers in zip(paths, fields, strict=True)]
    depth = min(map(len, fields))
    columns = [[numbers[i] for numbers in fields] for i in (*range(depth), *range(-depth, 0))]
    first, last = (
        next((column for column in side if len(set(column)) > 1), columns[-1])
        for side in (columns[:depth], columns[: depth - 1 : -1])
    )
    stamps = _written_times(stems, last) or _counted_times(first) or _counted_times(last)
    if stamps and len(set(stamps)) == len(stamps):
        counter = next((c for c in (first, last) if _agree(stamps, c) and _is_even(c, 1)), None)
        ordered = sorted(range(len(paths)), key=stamps.__getitem__)
        return [
            Named(counter[i] if counter else place, stamps[i], paths[i])
            for place, i in enumerate(ordered)
        ]
    if stamps and not any(_agree(stamps, column) for column in (first, last)):
        raise _same(paths, stamps, "time")
    numbers = _frame_numbers(paths, first, last)
    return sorted(Named(number, None, path) for number, path in zip(numbers, paths, strict=True))


def _frame_numbers(paths: Sequence[Path], first: list[int], last: list[int]) -> list[int]:
    """Of the first and the last number that changes, the one that counts the frames."""
    unique = [column for column in (last, first) if len(set(column)) == len(column)]
    if not unique:
        raise _same(paths, last, "frame number")
    if _agree(first, last):
        return min(unique, key=lambda column: max(column) - min(column))
    if unique == [first]:
        return first
    if len(unique) == 2 and len(even := list(filter(_is_even, unique))) == 1:
        return even[0]
    raise InputError(
        f"{paths[0].parent}: names such as {paths[0].name} and {paths[-1].name} have numbers that "
        "give different orders. Keep one video in each folder, and one number in each name."
    )


def _written_times(stems: Sequence[str], last: list[int]) -> list[int] | None:
    """From seconds or a date, and what follows them."""
    for pattern in (_DATE, _UNIX, _DECIMAL):
        found = [match for stem in stems if (match := pattern.search(stem))]
        if len(found) < len(stems) or len({match[0] for match in found}) == 1:
            continue
        try:
            times = _nanoseconds(found, last)
        except ValueError:  # It only looked like a date.
            continue
        if pattern is not _DECIMAL or _are_seconds(found, times):
            return times
    return None


def _nanoseconds(found: Sequence[re.Match[str]], last: list[int]) -> list[int]:
    whole, tails = list(map(_whole_seconds, found)), [match["tail"] or "0" for match in found]
    width, is_decimal = max(map(len, tails)), any(match["mark"] == "." for match in found)
    counts_on = list(map(int, tails)) == last and _agree(whole, last)
    if not is_decimal and width != 9 and (counts_on or width not in (3, 6)):
        return [seconds * _NS_PER_S for seconds in whole]  # What follows is a frame number.
    # f"{sec}.{nanosec}" leaves out the leading zeros, where a decimal leaves out the last ones.
    is_unpadded = not any(re.match(r"0\d", tail) for tail in tails) and (
        not is_decimal or width == 9 or any(re.search(r"\d0$", tail) for tail in tails)
    )
    if is_unpadded and width in (3, 6, 9):
        tails = [tail.zfill(width) for tail in tails]
    return [s * _NS_PER_S + int(t[:9].ljust(9, "0")) for s, t in zip(whole, tails, strict=True)]


def _are_seconds(decimals: Sequence[re.Match[str]], times: list[int]) -> bool:
    """Not a score after a frame number, as in 12_0.93, nor one after a video's, as in 7.0012."""
    before = [list(map(int, re.findall(r"\d+", m.string[: m.start()]))) for m in decimals]
    by_time = [numbers for _, numbers in sorted(zip(times, before, strict=True))]
    is_counter = len({match[1] for match in decimals}) == 1 and min(_steps(times)) <= 10**6
    return by_time == sorted(by_time) and not is_counter


def _whole_seconds(match: re.Match[str]) -> int:
    if match.re is not _DATE:
        return int(match[1])
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())


def _counted_times(numbers: list[int]) -> list[int] | None:
    """From whole milliseconds, microseconds or nanoseconds."""
    for unit_ns in (10**6, 10**3, 1):
        if all(number * unit_ns // _NS_PER_S in _EPOCH_S for number in numbers):
            return [number * unit_ns for number in numbers]
    steps = _steps(numbers)
    is_clock = _NO_FRAME_STEP < steps[len(steps) // 2] < 10 * min(steps)
    return numbers if is_clock else None


def _steps(numbers: list[int]) -> list[int]:
    """Between neighbours, the smallest first."""
    return sorted(after - before for before, after in pairwise(sorted(numbers)))


def _is_even(numbers: list[int], step: int | None = None) -> bool:
    """Whether most are the same step apart, as frames are even if a few were dropped."""
    steps = _steps(numbers)
    return min(steps) > 0 and steps.count(step or steps[len(steps) // 2]) > 0.7 * len(steps)


def _agree(coarse: list[int], fine: list[int]) -> bool:
    """Whether `fine` rises at every step, in an order in which `coarse` never falls."""
    ordered = sorted(zip(coarse, fine, strict=True))
    return all(before[1] < after[1] for before, after in pairwise(ordered))


def _same(paths: Sequence[Path], values: list[int], what: str) -> InputError:
    ordered = sorted(zip(values, paths, strict=True))
    one, other = next((a[1], b[1]) for a, b in pairwise(ordered) if a[0] == b[0])
    return InputError(
        f"{one.parent}: the names {one.name} and {other.name} have the same {what}. "
        "Keep one video in each folder."
    )
