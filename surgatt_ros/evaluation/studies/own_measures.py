"""A lab's own table of measures, joined to a study's trials."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from surgatt_ros.data.files.tables import Row, name_key, read_table
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.studies.design import Design, Trial

_BLANKS = ("", "-", "na", "n/a", "nan", "#n/a", "null", "none")
_NUMERAL = re.compile(r"[+-]?[\d.,' ]*\d[.,]?(e[+-]?\d+)? ?%?", re.IGNORECASE)


class OwnMeasures(NamedTuple):
    """Each column is named `own.<its name>`, and has a value or None for each trial."""

    columns: dict[str, list[Any]]
    numeric: list[str]
    """The columns that can be compared."""
    is_by_task: bool = True
    """False if a row holds for all of a condition's tasks, as a questionnaire's may."""


def read_own_measures(path: Path, design: Design) -> OwnMeasures:
    """A row names its `trial`, or its seed or participant, its condition and perhaps its task."""
    table = read_table(path, [], one_of=["trial", design.unit])
    names = [name_key(name) for name in table.columns]
    fields = {design.unit: "unit", "condition": "condition", "task": "task"}
    if {design.unit, "condition"} <= {*names} and ("task" in names or "trial" not in names):
        keys = {column: field for column, field in fields.items() if column in names}
    elif "trial" in names:
        keys = {"trial": "name"}
    else:
        raise InputError(f"{path} needs the column trial, or {design.unit} and condition.")

    def key_of(trial: Trial) -> tuple[str, ...]:
        return tuple(name_key(getattr(trial, field)) for field in keys.values())

    trials, rows = design.trials, dict[tuple[str, ...], Row]()
    known = set(map(key_of, trials))
    for row in table.rows:
        key = tuple(name_key(row.text(column)) for column in keys)
        if key not in known:
            example = ", ".join(getattr(trials[0], field) for field in keys.values())
            raise row.error(f"the study has no trial {', '.join(key)}. One of them is {example}.")
        if (first := rows.setdefault(key, row)) is not row:
            raise row.error(f"{', '.join(key)} is in line {first.line} too.")
    own = OwnMeasures({}, [], is_by_task=len(keys) != 2)
    for name in (name for name in names if name not in ("trial", "position", *fields)):
        cells = {k: r for k, r in rows.items() if r.cells.get(name, "").casefold() not in _BLANKS}
        numerals = sum(bool(_NUMERAL.fullmatch(row.text(name))) for row in cells.values())
        is_numeric = bool(cells) and numerals >= len(cells) / 2
        read = Row.number if is_numeric else Row.text
        values = {key: read(row, name) for key, row in cells.items()}
        own.columns[f"own.{name}"] = [values.get(key_of(trial)) for trial in trials]
        own.numeric.extend([f"own.{name}"] * is_numeric)
    return own
