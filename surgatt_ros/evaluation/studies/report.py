"""A study's page and its tables."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.files.text import write_json
from surgatt_ros.drawing.page import Section, write_page
from surgatt_ros.drawing.plots import Interval, PairedPanel, paired_plot
from surgatt_ros.evaluation.runs.report import RESULTS
from surgatt_ros.evaluation.runs.study import write_trials
from surgatt_ros.evaluation.studies.analysis import Analysis, Comparison, Grid
from surgatt_ros.evaluation.studies.statistics import ALPHA, MIN_PAIRS, Paired
from surgatt_ros.settings import flatten

FILES = ("report.html", "trials.csv", "comparisons.csv", RESULTS)
_COLUMNS = (*Comparison._fields[:4], *Paired._fields, "p_holm", "verdict")
_PANELS = 4  # Tasks side by side in one picture.

Rows = Mapping[str, Mapping[str, Any]]


def write_study(folder: Path, title: str, analysis: Analysis, ran: Mapping[str, Any]) -> None:
    """`ran` has the `software`, the `files` and each of the `conditions`, as provenance gives."""
    write_trials(folder / "trials.csv", analysis.results, analysis.labels)
    comparisons = [one.row() for one in analysis.comparisons]
    with table_writer(folder / "comparisons.csv", _COLUMNS) as write:
        for row in comparisons:
            write(row.values())
    study = analysis.design.model_dump(mode="json", exclude_unset=True)
    write_json(folder / RESULTS, {"study": study, **ran, "comparisons": comparisons})
    sections = [Section("Summary", " ".join(summary(analysis)))]
    if troubled := _troubled(analysis):
        text = "A faulted trial counts as it ran. A pair that lacks a value is left out."
        sections.append(_table("Missing, failed and faulted trials", troubled, text))
    for measure in analysis.grids:
        sections += _measure(analysis, measure)
    sections += [Section("Method", _method(analysis)), *_what_ran(ran)]
    write_page(folder / "report.html", title, sections)


def summary(analysis: Analysis) -> list[str]:
    """What was run, and every reason for care, in sentences."""
    design, comparisons = analysis.design, analysis.comparisons
    statuses = ", ".join(f"{count} {name}" for name, count in Counter(analysis.statuses).items())
    sentences = [f"{len(analysis.trials)} trial{'s' * (len(analysis.trials) > 1)}: {statuses}."]
    if design.seeds:
        source = "the true instruments" if design.ground_truth else "the model"
        sentences.append(f"They are simulated, and steered by {source}.")
    if few := sum(one.p_holm is None for one in comparisons):
        sentences.append(
            f"There are too few trials to conclude in {few} of {len(comparisons)} comparisons: "
            f"each needs both of its conditions from {MIN_PAIRS} {design.unit}s or more."
        )
    if tested := len(comparisons) - few:
        shown = sum(one.is_shown for one in comparisons)
        sentences.append(f"{shown} of {tested} tests show a difference, after Holm's correction.")
    if texts := [name for name in analysis.own.columns if name not in analysis.own.numeric]:
        sentences.append(f"These hold no numbers, and are not compared: {', '.join(texts)}.")
    return [*sentences, *filter(None, [design.imbalance]), *analysis.unknown]


def means(analysis: Analysis, measure: str) -> Rows:
    """For each task, each condition's mean and standard deviation."""
    return {
        task: dict(zip(analysis.design.conditions, map(_spread, grid.T), strict=True))
        for task, grid in analysis.grids[measure].items()
    }


def _spread(column: Grid) -> str | None:
    if not len(values := column[np.isfinite(column)]):
        return None
    spread = f" (SD {_number(values.std(ddof=1))})" if len(values) > 1 else ""
    return _number(values.mean()) + spread + f", n = {len(values)}" * (len(values) < len(column))


def _measure(analysis: Analysis, measure: str) -> list[Section]:
    design = analysis.design
    own = [one for one in analysis.comparisons if one.measure == measure]
    faulted = analysis.by_task(measure, [status == "faulted" for status in analysis.statuses])
    panels = [
        PairedPanel(task, grid, faulted[task] > 0, [_interval(c) for c in own if c.task == task])
        for task, grid in analysis.grids[measure].items()
    ]
    caption = (
        f"Above, a line joins the trials of one {design.unit}, a bar is the mean, and a red cross "
        "had a fault. Below are the mean differences and their 95 % intervals. A filled one is "
        "shown to differ, after the correction."
    )
    pictures = [
        (caption, paired_plot(measure, list(design.conditions), panels[first : first + _PANELS]))
        for first in range(0, len(panels), _PANELS)
    ]
    rows = {f"{one.task}: {_pair(one)}": _cells(one, len(design.units)) for one in own}
    sections = [Section(measure, "", means(analysis, measure), list(design.conditions), pictures)]
    return sections + ([_table(f"{measure}: comparisons", rows)] if rows else [])


def _pair(one: Comparison) -> str:
    return f"{one.condition} \N{MINUS SIGN} {one.against}"


def _interval(one: Comparison) -> Interval:
    return Interval(_pair(one), one.test.difference, one.test.low, one.test.high, one.is_shown)


def _cells(one: Comparison, units: int) -> dict[str, Any]:
    test = one.test
    return {
        "pairs": f"{test.pairs} of {units}",
        "difference": _number(test.difference),
        "95 % interval": "-" if test.low is None else [_number(test.low), _number(test.high)],
        "Cohen's dz": _number(test.dz),
        "t": _number(test.t),
        "p": _number(test.p),
        "corrected p": _number(one.p_holm),
        "verdict": one.verdict,
    }


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _troubled(analysis: Analysis) -> Rows:
    rows = {}
    for result, status, faults in zip(
        analysis.results, analysis.statuses, analysis.faults, strict=True
    ):
        counts = [f"{count} {reason}." for reason, count in faults.items()]
        why = [result.get("error"), *counts, *result.get("losses", ()), *result.get("notes", ())]
        if any(why):
            rows[result["name"]] = {"status": status, "why": " ".join(filter(None, why))}
    return rows


def _method(analysis: Analysis) -> str:
    tests = sum(one.p_holm is not None for one in analysis.comparisons)
    return (
        f"Each comparison is SciPy's two-sided paired t-test, paired by {analysis.design.unit}, "
        "and assumes that the differences are roughly normal: look at the plots. Where they are "
        "all alike it is the sign test, which needs more pairs, and has no interval. "
        "Cohen's dz is the mean difference "
        f"over the differences' standard deviation. Holm's method corrects all {tests} tests "
        f"together, at the {ALPHA:.0%} level. The intervals are not corrected. Where no difference "
        "is shown the conditions may still differ, by as much as the interval allows."
    )


def _what_ran(ran: Mapping[str, Any]) -> list[Section]:
    def listed(values: Mapping[str, Any]) -> Rows:
        return {
            name: {"": value if isinstance(value, str) else json.dumps(value)}
            for name, value in flatten(dict(values)).items()
        }

    text = "What is not listed has its default. Each trial's own folder has its inputs."
    sections = [_table("What ran", listed(ran["software"] | ran["files"]), text)]
    conditions: Sequence[tuple[str, Any]] = ran["conditions"].items()
    return sections + [_table(f"Condition {n}", listed(given)) for n, given in conditions if given]


def _table(heading: str, rows: Rows, text: str = "") -> Section:
    return Section(heading, text, rows, list(next(iter(rows.values()))))
