"""Tables of intentions: segments, labelled frames and a classifier's probabilities."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.files.tables import Row, name_key, read_table
from surgatt_ros.data.labels.triplets import IDLE, WHOLE_OPERATION, TripletMap, is_triplet
from surgatt_ros.errors import InputError

MAX_LABELS = 256
_IDLE_AFTER_S = 10.0  # A shorter pause belongs to the intention before it.
_NOT_LABELS = {"second", "video", "fold", "frame", "intention", "index", "unnamed:_0"}


@dataclass(frozen=True)
class Segment:
    """A stretch of one intention."""

    intention: str
    start_s: float
    end_s: float | None
    """None for a last segment whose end is not known."""


@dataclass(frozen=True)
class Surgery:
    """One video's labelled segments."""

    video: str
    fold: str
    segments: list[Segment] = field(default_factory=list)
    """In order. Neighbours with the same intention are merged."""

    @property
    def sentence(self) -> list[str]:
        """Its intentions, in order."""
        return [segment.intention for segment in self.segments]

    def intention_at(self, second: float) -> str | None:
        """None outside the segments."""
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
    """One labelled image."""

    image: Path
    video: str
    intention: str
    second: float | None = None


def read_intent_frames(path: Path) -> list[IntentFrame]:
    """Read `image`, `video`, `intention` and optionally `second`. Images are relative to it."""
    frames = []
    for row in read_table(path, ("image", "video", "intention")).rows:
        image = row.file("image")
        if not image.is_file():
            raise row.error(f"{image} does not exist.")
        label = name_key(row.text("intention"))
        second = row.number("second") if row.has("second") else None
        frames.append(IntentFrame(image, row.text("video"), label, second))
    if not frames:
        raise InputError(f"{path} has no frames under its header.")
    return frames


class Scores(NamedTuple):
    """What a classifier says of one frame."""

    probabilities: NDArray[np.float64]
    """Of each intention. They sum to 1, and are equal if it says nothing."""
    others: Mapping[str, float] = {}
    """The scores of the triplets in view that show none of the intentions."""


@dataclass(frozen=True)
class Probabilities:
    """A classifier's output for one video."""

    seconds: NDArray[np.float64]
    """(T,), rising."""
    rows: list[Scores]
    order: NDArray[np.intp]
    """For each row of the file, its place here."""

    @property
    def values(self) -> NDArray[np.float64]:
        """(T, labels)."""
        return np.array([row.probabilities for row in self.rows])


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


@lru_cache(maxsize=8)
def score_reader(
    given: tuple[str, ...], labels: tuple[str, ...]
) -> Callable[[Sequence[float]], Scores]:
    """Reads scores that are named `given`: either the grammar's `labels`, or triplets."""
    if not given or not all(map(is_triplet, given)) or any(map(is_triplet, labels)):
        order = match_labels(given, labels)
        return lambda values: Scores(normalised(values)[order])
    triplets = TripletMap(given, labels)

    def read(values: Sequence[float]) -> Scores:
        shown, others = triplets.read(values)
        # What no intention claims is shared out, so that a faint score stays faint.
        return Scores(normalised(shown + max(0, 1 - shown.sum()) / len(shown)), others)

    return read


def read_probabilities(path: Path, labels: Sequence[str]) -> Probabilities:
    """Read `second`, and a column for each of `labels` or for each triplet."""
    table = read_table(path, ("second",))
    known = {name_key(label) for label in labels}
    # A column of remarks is ignored. Another column of numbers is an intention that would be lost.
    given = [
        name
        for name in table.columns
        if name_key(name) in known
        or is_triplet(name)
        or (name_key(name) not in _NOT_LABELS and table.is_numeric(name))
    ]
    try:
        read = score_reader(tuple(given), tuple(labels))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not table.rows:
        raise InputError(f"{path} has no rows under its header.")
    rows = []
    lines: dict[float, int] = {}
    for row in table.rows:
        scores = [row.number(name) for name in given]
        if (first := lines.setdefault(row.number("second"), row.line)) != row.line:
            raise row.error(f"line {first} has the same second. Keep one video in each file.")
        try:
            rows.append(read(scores))
        except InputError as error:
            raise row.error(str(error)) from error
    seconds = np.array(list(lines))
    by_time = seconds.argsort()
    return Probabilities(seconds[by_time], [rows[index] for index in by_time], by_time.argsort())


class Output(NamedTuple):
    """A classifier's output for one surgery, beside the truth."""

    surgery: Surgery
    table: Probabilities
    scored: NDArray[np.intp]
    """The rows that lie in a segment."""
    truth: NDArray[np.intp]
    """For each of those, its intention's place among the labels."""


def read_outputs(folder: Path, surgeries: Sequence[Surgery], labels: Sequence[str]) -> list[Output]:
    """A classifier's `<video>.csv`, for each of the surgeries that has one."""
    if unknown := {label for surgery in surgeries for label in surgery.sentence} - set(labels):
        raise InputError(f"The grammar does not know {', '.join(sorted(unknown))}.")
    outputs = []
    for surgery in surgeries:
        if (path := folder / f"{surgery.video}.csv").is_file():
            table = read_probabilities(path, labels)
            names = [surgery.intention_at(second) for second in table.seconds]
            truth = np.array([labels.index(name) for name in names if name])
            if not truth.size:
                raise InputError(f"No second of {path} lies in a segment of {surgery.video}.")
            outputs.append(Output(surgery, table, np.flatnonzero(list(map(bool, names))), truth))
    if not outputs:
        raise InputError(f"{folder} has no <video>.csv, such as {surgeries[0].video}.csv.")
    return outputs


def read_true_triplets(path: Path) -> Surgery:
    """The segments of a whole operation. An intention goes on through a pause that is short."""
    table = read_probabilities(path, WHOLE_OPERATION)
    ends = np.append(table.seconds[1:], table.seconds[-1] + 1)
    shown = [frozenset(np.compress(row > row.min(), WHOLE_OPERATION)) for row in table.values]
    starts: list[tuple[str, float]] = []
    for labels, run in groupby(range(len(shown)), shown.__getitem__):
        rows = list(run)
        start_s = float(table.seconds[rows[0]])
        is_pause = labels == {IDLE} and ends[rows[-1]] - start_s < _IDLE_AFTER_S
        if labels and not (starts and (is_pause or starts[-1][0] in labels)):
            starts.append((str(min(labels)), start_s))
    stops = [*(start_s for _, start_s in starts[1:]), float(ends[-1])]
    segments = [Segment(*start, stop) for start, stop in zip(starts, stops, strict=False)]
    return Surgery(path.stem, path.stem, segments)
