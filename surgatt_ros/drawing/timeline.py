"""A run over time: bands of states above curves, for one run or two."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from surgatt_ros.drawing.plots import plain

_BANDS = (
    "planner",
    "pedal",
    "target",
    "phase",
    "intention",
    "unexpected step",
    "labelled intention",
)
_HOLDS_S = 2.0  # After a longer silence, a band or a line breaks.
_MAX_LEGEND = 24  # Labels: four rows of six.
_COLOURS: dict[str, Any] = {
    **dict.fromkeys(("TRACKING", "valid", "down"), "#3a9d5d"),
    **dict.fromkeys(("DISABLED", "up", "idle"), "#c4c4c4"),
    "unknown": "#e8e8e8",
    **dict.fromkeys(("HOLD", "no_instrument"), "#f0b429"),
    "JOG": "#3b7dd8",
    **dict.fromkeys(("FAULT", "unexpected"), "#d62728"),
}
_SPARE = [
    colormaps["tab20"](index) for index in (0, 8, 10, 12, 18, 16, 1, 9, 11, 13, 19, 17, 14, 3)
]


def run_timeline(runs: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Each run has `bin_s`, `bands` and `curves`, as `timeline.json` holds them."""
    bands = [(b, name, run) for b in _BANDS for name, run in runs.items() if b in run["bands"]]
    curves = sorted({curve for run in runs.values() for curve in run["curves"]}, key=str.casefold)
    heights = [0.3 * max(len(bands), 2), *[1.1] * len(curves)]
    figure = Figure((11.5, 1.3 + sum(heights) + 0.3 * len(curves)), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    colours, spare = {}, cycle(_SPARE)
    for row, (band, _, run) in enumerate(bands):
        spans: dict[str, list[tuple[float, float]]] = {}
        for label, start_s, end_s in _spans(run["bands"][band], run["bin_s"]):
            spans.setdefault(label, []).append((start_s, end_s - start_s))
        for label, places in spans.items():
            if label not in colours:
                colours[label] = _COLOURS.get(label) or next(spare)
            panels[0].broken_barh(places, (row + 0.1, 0.8), color=colours[label], linewidth=0.3)
    names = [f"{band} {name}".strip() for band, name, _ in bands]
    panels[0].set_yticks(np.arange(len(bands)) + 0.5, names)
    panels[0].set_ylim(max(len(bands), 1), 0)
    shown = list(colours)[:_MAX_LEGEND]
    patches = [Patch(color=colours[label]) for label in shown]
    labels = [plain(label[:40]) for label in shown]
    figure.legend(patches, labels, loc="outside upper center", ncols=6, fontsize="small")
    for curve, axes in zip(curves, panels[1:], strict=True):
        for index, (name, run) in enumerate(runs.items()):
            if curve in run["curves"]:
                width = 1 + 1.5 * (len(runs) - 1 - index)  # A shows from under an equal B.
                _curve(axes, run["curves"][curve], run["bin_s"], f"C{index}", width, name)
        axes.set_title(curve, loc="left", fontsize="medium")
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
        if len(runs) > 1:
            above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
            axes.legend(**above, ncols=2, fontsize="small", frameon=False)
    panels[-1].set_xlabel("second")
    for axes in panels:
        axes.margins(x=0)
    return figure


def _spans(rows: Sequence[tuple[float, str]], bin_s: float) -> Iterator[tuple[str, float, float]]:
    start_s = rows[0][0]
    for (time_s, label), (next_s, following) in zip(rows, [*rows[1:], (np.inf, "")], strict=True):
        is_break = next_s - time_s > bin_s + _HOLDS_S
        if is_break or following != label:
            yield label, start_s, time_s + bin_s if is_break else next_s
            start_s = next_s


def _curve(
    axes: Axes, rows: Sequence[Sequence[float]], bin_s: float, colour: str, width: float, name: str
) -> None:
    points = np.array(rows, float)
    gaps = np.flatnonzero(np.diff(points[:, 0]) > bin_s + _HOLDS_S) + 1
    times, means, tops = np.insert(points, gaps, np.nan, axis=0).T
    axes.fill_between(times, means, tops, color=colour, alpha=0.25, linewidth=0)
    marker = "." if len(gaps) > len(points) / 4 else ""
    axes.plot(times, means, color=colour, linewidth=width, marker=marker, label=name)
