"""Summaries of a stream that take the same memory whatever its length."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from surgatt_ros.evaluation.attention.predictions import MAX_GAP_S
from surgatt_ros.evaluation.thumbnails import Still

MAX_HOLD_S = MAX_GAP_S
"""A sample says nothing of a later time than this, as the tracker forgets a frame after it."""
Picture = Callable[[], Still | None]
"""It is called at the end, and only for the moments that were kept."""


class Labels:
    """A series of labels, such as states. Each holds until the next, for at most MAX_HOLD_S."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.entries = Counter[str]()
        """How often each came first, or after another label."""
        self.seconds: dict[str, float] = defaultdict(float)
        self.latest, self.time_s = "", 0.0

    def add(self, time_s: float, label: str) -> float:
        """Returns the seconds for which the last one held."""
        held_s = 0.0
        if self.counts:
            held_s = min(time_s - self.time_s, MAX_HOLD_S)
            self.seconds[self.latest] += held_s
        self.counts[label] += 1
        self.entries[label] += label != self.latest
        self.latest, self.time_s = label, time_s
        return held_s

    def share(self, label: str) -> float:
        """Of all that came."""
        return self.counts[label] / max(self.counts.total(), 1)


class Numbers:
    """A series of numbers: their exact total, and percentiles to three significant digits."""

    def __init__(self) -> None:
        self.count, self.total = 0, 0.0
        self._counts = Counter[float]()

    def add(self, value: float) -> None:
        """Count a value, unless it is not finite."""
        if math.isfinite(value):
            self.count += 1
            self.total += value
            self._counts[float(f"{round(value, 4):.3g}")] += 1

    def percentile(self, share: float) -> float | None:
        """The least value that `share` per cent do not exceed. None if there is none."""
        rank = share / 100 * self.count
        for value, count in sorted(self._counts.items()):
            if (rank := rank - count) <= 0:
                return value
        return None

    def summary(self) -> dict[str, float | None]:
        """The median, the 95th percentile and the maximum."""
        return {"p50": self.percentile(50), "p95": self.percentile(95), "max": self.percentile(100)}


class Timeline:
    """Curves and bands of labels, in bins that double in width whenever there are too many."""

    MAX_BINS = 1000  # About one for each pixel of the report's plot.
    FIRST_BIN_S = 0.04  # One frame.

    def __init__(self) -> None:
        self._width_s = self.FIRST_BIN_S
        self._curves: dict[tuple[str, int], tuple[int, float, float]] = {}  # Count, sum, maximum.
        self._bands: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)

    def plot(self, name: str, time_s: float, value: float) -> None:
        """Add a point to the curve of this name."""
        if math.isfinite(value):
            self._merge((name, self._bin(time_s)), 1, value, value)

    def mark(self, name: str, time_s: float, label: str) -> None:
        """Add a label to the band of this name."""
        index = self._bin(time_s)
        self._bands[name, index][label] += 1

    def summary(self) -> dict[str, Any]:
        """A curve's rows are time, mean and maximum. A band's are time and its commonest label."""
        curves, bands, width_s = defaultdict(list), defaultdict(list), self._width_s
        for (name, i), (count, total, top) in sorted(self._curves.items()):
            curves[name].append([round(i * width_s, 2), round(total / count, 4), round(top, 4)])
        for (name, i), counts in sorted(self._bands.items()):
            label = "FAULT" if "FAULT" in counts else counts.most_common(1)[0][0]  # However brief.
            bands[name].append([round(i * width_s, 2), label])
        return {"bin_s": width_s, "curves": dict(curves), "bands": dict(bands)}

    def _bin(self, time_s: float) -> int:
        while (index := int(time_s / self._width_s + 1e-6)) >= self.MAX_BINS:
            self._width_s *= 2
            curves, self._curves = self._curves, {}
            bands, self._bands = self._bands, defaultdict(Counter)
            for (name, old), values in curves.items():
                self._merge((name, old // 2), *values)
            for (name, old), counts in bands.items():
                self._bands[name, old // 2].update(counts)
        return index

    def _merge(self, key: tuple[str, int], count: int, total: float, top: float) -> None:
        old_count, old_total, old_top = self._curves.get(key, (0, 0.0, -math.inf))
        self._curves[key] = (old_count + count, old_total + total, max(old_top, top))


class Moment(NamedTuple):
    """Something in a run that a reader should look at."""

    badness: float
    time_s: float
    caption: str
    picture: Picture


class WorstMoments:
    """The few worst of each kind, no two of them from the same event."""

    KEPT = 3  # One row of the report's gallery.
    APART_S = 2.0  # About as long as one pan takes.

    def __init__(self) -> None:
        self.kinds: dict[str, list[Moment]] = {}
        self._frame: tuple[float, Picture] = (-math.inf, lambda: None)

    def on_frame(self, time_s: float, picture: Picture) -> None:
        """Take the latest frame, which shows the moments that have none of their own."""
        self._frame = time_s, picture

    def offer(
        self, kind: str, badness: float, time_s: float, caption: str, picture: Picture | None = None
    ) -> None:
        """Keep this moment if it is among the worst of its kind."""
        if picture is None:
            frame_s, latest = self._frame
            picture = latest if time_s - frame_s < MAX_HOLD_S else lambda: None
        kept = self.kinds.get(kind, [])
        near = [moment for moment in kept if abs(moment.time_s - time_s) < self.APART_S]
        rivals = near or kept[self.KEPT - 1 :]
        if math.isfinite(badness) and all(badness > moment.badness for moment in rivals):
            others = [moment for moment in kept if abs(moment.time_s - time_s) >= self.APART_S]
            others.append(Moment(badness, time_s, caption, picture))
            self.kinds[kind] = sorted(others, key=lambda moment: -moment.badness)[: self.KEPT]
