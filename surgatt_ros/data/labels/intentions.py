"""Tables of intentions: segments, labelled frames and a classifier's probabilities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.files.tables import Row, name_key, read_table
from surgatt_ros.errors import InputError

MAX_LABELS = 256
_NOT_LABELS = {"second", "video", "fold", "frame", "intention", "index", "unnamed:_0"}


@dataclass(frozen=True)
class Segment:
    intention: str
    start_s: float
    end_s: float | None
    """None for a last segment whose end is not known."""


@dataclass(frozen=True)
class Surgery:
    video: str
    fold: str
    segments: list[Segment] = field(default_factory=list)
    """In order. Neighbours with the same intention are merged."""

    @property
    def sentence(self) -> list[str]:
        return [segment.intention for segment in self.segments]

    def intention_at(self, second: float) -> str | None:
        for segment in reversed(self.segments):
            if segment.start_s <= second:
                over = segment.end_s is not None and second >= segment.end_s
                return None if over else segment.intention
        return None


def read_segments(path: Path, label_column: str = "intention") -> list[Surgery]:
    """Read `video`, `intention`, `start_s`, and optionally `end_s` and `fold`, in any row order."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in read_table(path, ("video", label_column, "start_s")).rows:
        rows[row.text("video")].append(row)
    if not rows:
        raise InputError(f"{path} has no segments under its header.")
    spellings: dict[str, str] = {}
    surgeries = []
    for video, lines in sorted(rows.items()):
        lines.sort(key=lambda row: row.number("start_s"))
        surgery = Surgery(video, lines[0].text("fold") if lines[0].has("fold") else "")
        for row, following in zip_longest(lines, lines[1:]):
            label = spellings.setdefault(name_key(row.text(label_column)), row.text(label_column))
            start = row.number("start_s")
            next_start = following.number("start_s") if following else None
            end = row.number("end_s") if row.has("end_s") else next_start
            if end is not None and end < start:
                raise row.error(f"end_s {end:g} is before start_s {start:g}.")
            if next_start is not None and (start == next_start or (end or start) > next_start):
                raise row.error(f"this segment of {video} overlaps that of line {following.line}.")
            if surgery.segments and surgery.segments[-1].intention == label:
                start = surgery.segments.pop().start_s
            surgery.segments.append(Segment(label, start, end))
        surgeries.append(surgery)
    if len(spellings) > MAX_LABELS:
        raise InputError(f"{path} has {len(spellings)} intentions. The limit is {MAX_LABELS}.")
    return surgeries


@dataclass(frozen=True)
class IntentFrame:
    image: Path
    video: str
    intention: str


def read_intent_frames(path: Path) -> list[IntentFrame]:
    """Read `image`, `video` and `intention`. Images are relative to the file."""
    frames = []
    for row in read_table(path, ("image", "video", "intention")).rows:
        image = row.file("image")
        if not image.is_file():
            raise row.error(f"{image} does not exist.")
        frames.append(IntentFrame(image, row.text("video"), name_key(row.text("intention"))))
    if not frames:
        raise InputError(f"{path} has no frames under its header.")
    return frames


@dataclass(frozen=True)
class Probabilities:
    seconds: NDArray[np.float64]
    """(T,), rising."""
    values: NDArray[np.float64]
    """(T, labels). Each row sums to 1."""
    order: NDArray[np.intp]
    """For each row of the file, its place here."""


def match_labels(given: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Where each of `labels` is among `given`. Raises InputError unless they are the same set."""
    keys, wanted = [name_key(name) for name in given], [name_key(name) for name in labels]
    problems = {
        "unknown to the grammar": [
            n for n, key in zip(given, keys, strict=True) if key not in wanted
        ],
        "missing": [n for n, key in zip(labels, wanted, strict=True) if key not in keys],
        "repeated": sorted({key for key in keys if keys.count(key) > 1}),
    }
    if any(problems.values()):
        told = [f"{what}: {', '.join(names[:8])}" for what, names in problems.items() if names]
        raise InputError(f"the labels do not match; {'; '.join(told)}.")
    return [keys.index(key) for key in wanted]


def normalised(values: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale one frame's scores to sum to 1. All zeros say nothing, and become uniform."""
    row = np.asarray(values, dtype=float)
    if not np.isfinite(row).all() or (row < 0).any():
        raise InputError("probabilities must be finite and not negative. Apply softmax to logits.")
    row = row / row.max() if row.any() else np.ones_like(row)
    return row / row.sum()


def read_probabilities(path: Path, labels: Sequence[str]) -> Probabilities:
    """Read `second` and one column for each of `labels`."""
    table = read_table(path, ("second",))
    known = {name_key(label) for label in labels}
    # A column of remarks is ignored. Another column of numbers is an intention that would be lost.
    given = [
        name
        for name in table.columns
        if name_key(name) in known or (name_key(name) not in _NOT_LABELS and table.is_numeric(name))
    ]
    try:
        match_labels(given, labels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not table.rows:
        raise InputError(f"{path} has no rows under its header.")
    values = []
    lines: dict[float, int] = {}
    for row in table.rows:
        scores = [row.number(label) for label in labels]
        if (first := lines.setdefault(row.number("second"), row.line)) != row.line:
            raise row.error(f"line {first} has the same second. Keep one video in each file.")
        try:
            values.append(normalised(scores))
        except InputError as error:
            raise row.error(str(error)) from error
    seconds = np.array(list(lines))
    by_time = seconds.argsort()
    return Probabilities(seconds[by_time], np.array(values)[by_time], by_time.argsort())
