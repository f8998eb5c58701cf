"""The page that `surgatt eval intent` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from surgatt_ros.drawing.page import Section, write_page
from surgatt_ros.drawing.plots import confusion
from surgatt_ros.drawing.timeline import run_timeline
from surgatt_ros.evaluation.intent.decoders import FRAMEWISE, OFFLINE, ONLINE, Decoded

_SHOWN = (FRAMEWISE, ONLINE, OFFLINE, f"fitted, {ONLINE}")


def table_two(results: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Each classifier alone, under the paper's parser, and under the default decoders."""
    return {
        f"{name}: {method}": scores
        for name, summary in results.items()
        for method, scores in summary["methods"].items()
        if method in _SHOWN or method.startswith("exact parser")
    }


def write_report(
    path: Path, results: Mapping[str, Mapping[str, Any]], decoded: Mapping[str, Sequence[Decoded]]
) -> None:
    """Both mappings have one entry for each classifier."""
    sections = []
    for name, surgeries in decoded.items():
        summary = results[name]
        shown = [method for method in _SHOWN if method in summary["methods"]]
        bands = [
            {"truth": s.truth, **{method: s.methods[method].labels for method in shown}}
            for s in surgeries
        ]
        labels = sorted({label for rows in bands for row in rows.values() for label in row})
        pooled = {row: [label for rows in bands for label in rows[row]] for row in bands[0]}
        text = (
            f"{summary['frames']} rows of {summary['surgeries']} surgeries, in per cent. The truth "
            f"switches {summary['true_switches']} times a surgery."
        )
        matrices = [
            (m, confusion(confusion_matrix(pooled["truth"], pooled[m], labels=labels), labels))
            for m in shown[1:]
        ]
        plots = [(s.video, _timeline(s, rows)) for s, rows in zip(surgeries, bands, strict=True)]
        columns = list(summary["methods"][ONLINE])
        sections += [
            Section(f"Probabilities: {name}", text, summary["methods"], columns, matrices),
            Section(f"Timelines: {name}", pictures=plots),
        ]
    write_page(path, "Primary intentions", sections)


def _timeline(surgery: Decoded, bands: Mapping[str, Sequence[str]]) -> Figure:
    row_s = np.median(np.diff(surgery.seconds)) if surgery.seconds[1:] else 1.0
    timed = {name: list(zip(surgery.seconds, band, strict=True)) for name, band in bands.items()}
    return run_timeline(
        {k: {"bin_s": row_s, "bands": {"intention": v}, "curves": {}} for k, v in timed.items()}
    )
