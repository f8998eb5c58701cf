"""Plots for training runs and reports."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray


def training_curves(curve: Sequence[Mapping[str, float]]) -> Figure:
    """One panel for each loss, against the epoch."""
    names = [name for name in curve[0] if name != "epoch"]
    figure = Figure((3.2 * len(names), 3), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        axes.plot([point["epoch"] for point in curve], [point[name] for point in curve])
        axes.set(title=name, xlabel="epoch")
    return figure


def error_curves(errors_px: Mapping[str, Sequence[float]]) -> Figure:
    """For each method, the share of frames within each error."""
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(sorted(e), np.linspace(0, 100, len(e)))[0] for e in errors_px.values()]
    axes.set(
        xlim=(0, 300), ylim=(0, 100), xlabel="centre error (px at 960x540)", ylabel="% of frames"
    )
    axes.legend(lines, map(plain, errors_px), loc="lower right")
    axes.grid(alpha=0.3)
    return figure


def confusion(counts: NDArray[np.int_], labels: Sequence[str]) -> Figure:
    """Rows are the truth, and are shaded by their own total."""
    figure = Figure((3 + 0.6 * len(labels), 2 + 0.6 * len(labels)), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(value), ha="center", va="center", color=colour, size="small")
    axes.set_xticks(range(len(labels)), map(plain, labels), rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), map(plain, labels))
    axes.set(xlabel="decoded", ylabel="true")
    return figure


class Interval(NamedTuple):
    """An estimate, its bounds, and whether it is shown to differ from zero."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    is_shown: bool


class PairedPanel(NamedTuple):
    """One task's values: a row for each seed or participant, and a column for each condition."""

    title: str
    values: NDArray[np.float64]
    is_marked: NDArray[np.bool_]
    differences: Sequence[Interval]


def paired_plot(measure: str, conditions: Sequence[str], panels: Sequence[PairedPanel]) -> Figure:
    """For each panel, a line through each row's values, and under that the differences."""
    heights = [2.8, 0.5 + 0.24 * len(panels[0].differences)]
    width = max(3.0, 0.55 * len(conditions))
    figure = Figure((1.8 + width * len(panels), sum(heights) + 0.6), layout="constrained")
    rows = figure.subplots(2, len(panels), sharey="row", squeeze=False, height_ratios=heights)
    for (title, values, is_marked, differences), above, below in zip(panels, *rows, strict=True):
        places = np.arange(len(conditions)) + np.linspace(-0.08, 0.08, len(values))[:, None]
        above.plot(places.T, values.T, "o-", color="tab:blue", alpha=0.4, ms=4, lw=0.8)
        above.plot(places[is_marked], values[is_marked], "x", color="tab:red", ms=8)
        for place, column in enumerate(values.T):
            if np.isfinite(column).any():
                above.hlines(np.nanmean(column), place - 0.25, place + 0.25, "black", zorder=3)
        above.set_xticks(range(len(conditions)), map(plain, conditions), rotation=20, ha="right")
        above.set(title=plain(title), xlim=(-0.5, len(conditions) - 0.5))
        _draw_intervals(below, differences)
    rows[0, 0].set_ylabel(plain(measure))
    return figure


def _draw_intervals(axes: Axes, intervals: Sequence[Interval]) -> None:
    axes.set_visible(bool(intervals))
    axes.axvline(0, color="grey", lw=0.8)
    for row, (_, value, low, high, is_shown) in enumerate(intervals):
        if low is not None and high is not None:
            axes.hlines(row, low, high, "black")
        if value is not None:
            axes.plot(value, row, "o", color="black", mfc="black" if is_shown else "white", ms=5)
    axes.set_yticks(range(len(intervals)), [plain(one.name) for one in intervals], size="small")
    axes.set_ylim(len(intervals) - 0.4, -0.6)
    axes.locator_params("x", nbins=5)


def plain(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
