"""From a study's trials to its comparisons."""

import difflib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.evaluation.runs.study import PARTS, Results, figures
from surgatt_ros.evaluation.studies.design import Design
from surgatt_ros.evaluation.studies.own_measures import OwnMeasures
from surgatt_ros.evaluation.studies.statistics import ALPHA, Paired, holm, paired

ALL_TASKS = "all tasks"
_OF_SIMULATED = ("target_centred_fraction", "all_tips_in_view_fraction", "scope_path_mm", "starts")
_OF_RECORDED = ("duration_s", "off_centre_s", "valid_fraction")

Grid = NDArray[np.float64]
"""A row for each seed or participant, and a column for each condition. NaN where there is none."""


class Comparison(NamedTuple):
    """One condition against another, by one measure on one task."""

    measure: str
    task: str
    condition: str
    against: str
    test: Paired
    p_holm: float | None

    @property
    def is_shown(self) -> bool:
        """Whether the test shows a difference, after the correction."""
        return self.p_holm is not None and self.p_holm < ALPHA

    @property
    def verdict(self) -> str:
        """Of the condition, in words."""
        if self.p_holm is None or self.test.difference is None:
            return "too few pairs"
        if not self.is_shown:
            # Differences that are all alike, and not zero, lack only numbers.
            is_constant = self.test.t is None and self.test.p != 1
            return "too few pairs" if is_constant else "no difference shown"
        return "higher" if self.test.difference > 0 else "lower"

    def row(self) -> dict[str, Any]:
        """For `comparisons.csv` and `results.json`."""
        named = dict(zip(self._fields[:4], self, strict=False))
        return named | self.test._asdict() | {"p_holm": self.p_holm, "verdict": self.verdict}


class Analysis:
    """A faulted trial counts as it ran. A pair that lacks a value is left out, and counted."""

    def __init__(self, design: Design, results: Sequence[Results], own: OwnMeasures) -> None:
        """`results` are in the order of the design's trials. One that is `missing` says so."""
        self.design, self.trials, self.results, self.own = design, design.trials, results, own
        self.faults = [_faults(result) for result in results]
        self.statuses = [_status(result) for result in results]
        counts = [
            None if "error" in one else faults.total()
            for one, faults in zip(results, self.faults, strict=True)
        ]
        self.labels: dict[str, list[Any]] = {
            design.unit: [trial.unit for trial in self.trials],
            "condition": [trial.condition for trial in self.trials],
            "task": [trial.task for trial in self.trials],
            **({"position": [t.position for t in self.trials]} if design.participants else {}),
            "status": self.statuses,
            "fault_count": counts,
            **own.columns,
        }
        """The columns of `trials.csv` that come before the figures."""
        columns = figures(results) | {"fault_count": counts} | own.columns
        self._columns = {
            name: values
            for name, values in columns.items()
            if all(isinstance(value, int | float | None) for value in values)
        }
        wanted = design.measures or [*self._defaults(), *own.numeric]
        self.unknown = [self._explain(name) for name in wanted if name not in self._columns]
        """A sentence for each measure that no trial has."""
        self.grids = {m: self.by_task(m, self._columns[m]) for m in wanted if m in self._columns}
        """Each measure's, by task."""
        self.comparisons = self._compare()

    def by_task(self, measure: str, values: Sequence[float | None]) -> dict[str, Grid]:
        """A value for each trial, as a grid for each of the measure's tasks."""
        design, is_pooled = self.design, measure in self.own.columns and not self.own.is_by_task
        rows, columns = design.units, list(design.conditions)
        row_of = {unit: row for row, unit in enumerate(rows)}
        tasks = [ALL_TASKS] if is_pooled else design.task_names
        grids = {task: np.full((len(rows), len(columns)), np.nan) for task in tasks}
        for trial, value in zip(self.trials, values, strict=True):
            grid = grids[ALL_TASKS if is_pooled else trial.task]
            place = row_of[trial.unit], columns.index(trial.condition)
            grid[place] = np.fmax(grid[place], np.nan if value is None else value)
        return grids

    def _defaults(self) -> Sequence[str]:
        if self.design.seeds:
            return _OF_SIMULATED
        has_offline = any(result.get("offline") for result in self.results)
        return [f"{'offline' if has_offline else 'recorded'}.{name}" for name in _OF_RECORDED]

    def _explain(self, measure: str) -> str:
        similar = difflib.get_close_matches(measure, self._columns, n=1)
        return f"No trial has numbers under {measure}." + "".join(f" Is it {s}?" for s in similar)

    def _compare(self) -> list[Comparison]:
        conditions, found = list(self.design.conditions), []
        for measure, grids in self.grids.items():
            for task, grid in grids.items():
                for pair in self.design.pairs:
                    both = grid[:, [conditions.index(name) for name in pair]]
                    test = paired(*both[np.isfinite(both).all(1)].T.tolist())
                    found.append(Comparison(measure, task, *pair, test, None))
        corrected = holm([one.test.p for one in found])
        return [one._replace(p_holm=p) for one, p in zip(found, corrected, strict=True)]


def _status(result: Results) -> str:
    if "error" in result:
        return "missing" if "missing" in result else "failed"
    return "faulted" if _faults(result) else "ok"


def _faults(result: Results) -> Counter[str]:
    """The planner's, by reason. Those of a real run count, where there was one."""
    part: dict[str, Any] = next(filter(None, map(result.get, PARTS)), {})
    return Counter(part.get("faults") or {})
