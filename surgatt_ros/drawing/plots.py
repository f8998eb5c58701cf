"""Plots for training runs and reports."""

from collections.abc import Mapping, Sequence

import numpy as np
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


def plain(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
