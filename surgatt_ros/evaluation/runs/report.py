"""The pages for evaluated recordings: one run, two side by side, or a study's table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from surgatt_ros.data.files.text import read_json
from surgatt_ros.data.frames.framing import Masks, masks_in
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.drawing.page import Illustration, Section, write_page
from surgatt_ros.drawing.timeline import run_timeline
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.thumbnails import LEFT_OUT, Still, thumbnail
from surgatt_ros.settings import flatten

RESULTS, DETAILS = "results.json", "timeline.json"
PARTS = {
    "recorded": ("What happened", "From the messages that the nodes published during the run."),
    "offline": (
        "Offline run",
        "Every frame went through the tracker, the intent decoder, the planner and the holder. The "
        "loop is open: the arm is virtual and slowed, and the pictures cannot respond to it.",
    ),
}
HEADLINES = (
    *("duration_s", "valid_fraction", "jitter_px", "off_centre_s", "commanded_path_mm"),
    *("pedal_presses", "rcm_error_mm.max", "latency_ms.image_to_command.p95"),
    *("attention.error_px", "intention.accuracy"),
)
_COUNTED = ("invalid_frames", "time_in_state_s", "stops", "faults", "holder_faults")
_HASH_DIGITS = 12  # Enough to tell models apart.


class Run(NamedTuple):
    """An evaluated recording: its folder, `results.json` and `timeline.json`."""

    folder: Path
    results: dict[str, Any]
    details: dict[str, Any]


def read_run(folder: Path) -> Run:
    """Raises InputError if the folder holds none."""
    if not (folder / DETAILS).is_file():
        raise InputError(f"{folder} is not what `surgatt eval bag` wrote for one recording.")
    return Run(folder, read_json(folder / RESULTS), read_json(folder / DETAILS))


def figure_table(parts: Sequence[Mapping[str, Any] | None]) -> dict[str, list[Any]]:
    """Each figure's value in each run. A reason or a state that a run never met counts as 0."""
    flat = [flatten(part or {}) for part in parts]
    for figures in flat:
        if interval := figures.pop(name := "attention.error_interval_px", None):
            figures |= {f"{name}.low": interval[0], f"{name}.high": interval[1]}
    groups = list(dict.fromkeys(group for part in parts for group in part or ()))
    names = dict.fromkeys(name for figures in flat for name in figures)
    table = {}
    for name in sorted(names, key=lambda name: groups.index(name.partition(".")[0])):
        absent = 0 if name.partition(".")[0] in _COUNTED else None
        table[name] = [figures.get(name, absent) if figures else None for figures in flat]
    return table


def side_by_side(
    parts: Sequence[Mapping[str, Any] | None], columns: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Rows for a reader: none that is empty, short hashes, and for two runs their difference."""
    rows = {}
    for name, values in figure_table(parts).items():
        if name.endswith("sha256"):
            values = [value and value[:_HASH_DIGITS] for value in values]
        if any(value is not None for value in values):
            rows[name] = dict(zip(columns, values, strict=True))
            if len(values) == 2:
                are_numbers = all(isinstance(value, int | float) for value in values)
                rows[name]["B - A"] = round(values[1] - values[0], 4) if are_numbers else None
    return rows


def write_report(path: Path, runs: Sequence[Run]) -> None:
    """Of one run, or of two as A and B."""
    letters = ["A", "B"] if len(runs) == 2 else [""]
    sections = []
    if len(runs) == 2:
        named = {a: {"run": run.results["name"]} for a, run in zip(letters, runs, strict=True)}
        sections.append(Section("Runs", rows=named, columns=["run"]))
    for letter, run in zip(letters, runs, strict=True):
        if warnings := [*run.results["losses"], *run.results["notes"]]:
            sections.append(Section(f"Warnings {letter}".strip(), " ".join(warnings)))
    for part, (heading, text) in PARTS.items():
        having = {a: run for a, run in zip(letters, runs, strict=True) if run.results[part]}
        if not having:
            continue
        if part == "recorded" and _are_tunings_of_one_trial(runs):
            sections.append(Section(heading, "It is the same in A and B: see either's own report."))
            continue
        rows = side_by_side([run.results[part] for run in runs], letters)
        plot = run_timeline({letter: run.details[part] for letter, run in having.items()})
        caption = "A line is the mean of each bin of time, and its shade reaches the maximum."
        sections += [
            Section(heading, text, pictures=[(caption, plot)]),
            *_figures(heading, rows, letters),
            Section(
                f"{heading}: worst moments",
                "The box is green when valid and grey when not. A label is white. "
                f"{LEFT_OUT} A moment whose frame was not recorded has none either.",
                galleries={a: _moments(run, part, _masks(runs)) for a, run in having.items()},
            ),
        ]
        if len(having) == 2:
            given = side_by_side([run.results["parameters"][part] for run in runs], letters)
            if changed := {name: row for name, row in given.items() if row["A"] != row["B"]}:
                sections.append(_table(f"{heading}: parameters that differ", changed))
    write_page(path, " against ".join(run.results["name"] for run in runs), sections)


def headlines(trials: Sequence[Mapping[str, Any]], part: str) -> dict[str, dict[str, Any]]:
    """A row of the main figures for each trial that has this part."""
    having = [trial for trial in trials if trial.get(part)]
    table = figure_table([trial[part] for trial in having])
    return {
        trial["name"]: {
            **{name: table[name][index] for name in HEADLINES if name in table},
            **{name: sum(trial[part][name].values()) for name in ("stops", "faults")},
        }
        for index, trial in enumerate(having)
    }


def write_study_report(path: Path, trials: Sequence[Mapping[str, Any]]) -> None:
    """The main figures of each trial, and what went wrong in any."""
    sections = [
        _table(heading, rows, text)
        for part, (heading, text) in PARTS.items()
        if (rows := headlines(trials, part))
    ]
    for trial in trials:
        if "error" in trial:
            sections.append(Section(f"{trial['name']} failed", trial["error"]))
        elif warnings := [*trial["losses"], *trial["notes"]]:
            sections.append(Section(f"Warnings for {trial['name']}", " ".join(warnings)))
    write_page(path, f"{len(trials)} trials", sections)


def _are_tunings_of_one_trial(runs: Sequence[Run]) -> bool:
    recorded = [run.results["recorded"] for run in runs if run.results["offline"]]
    return len(recorded) == 2 and recorded[0] == recorded[1]


def _table(heading: str, rows: Mapping[str, Mapping[str, Any]], text: str = "") -> Section:
    """The figures are rounded already, each as far as suits it."""
    shown = {
        name: {column: None if value is None else str(value) for column, value in row.items()}
        for name, row in rows.items()
    }
    return Section(heading, text, shown, list(next(iter(rows.values()))))


def _figures(
    heading: str, rows: Mapping[str, Mapping[str, Any]], letters: Sequence[str]
) -> list[Section]:
    """Percentiles get a table of their own, with one row for each quantity."""
    plain, spreads = {}, defaultdict[str, dict[str, Any]](dict)
    for name, row in rows.items():
        quantity, _, statistic = name.rpartition(".")
        if statistic in ("p50", "p95", "max"):
            spreads[quantity] |= {f"{statistic} {letter}": row[letter] for letter in letters}
        else:
            plain[name] = row
    tables: dict[str, Mapping[str, Mapping[str, Any]]]
    tables = {"figures": plain, "errors and latency by stage": spreads}
    return [_table(f"{heading}: {title}", table) for title, table in tables.items() if table]


def _masks(runs: Sequence[Run]) -> Masks:
    """Of every run on the page, since one's pictures may show what the other's hide."""
    nodes = (
        node for run in runs for p in run.results["parameters"].values() for node in p.values()
    )
    return masks_in([*(run.results for run in runs), *nodes])


def _moments(run: Run, part: str, masks: Masks) -> list[Illustration]:
    is_screened = "all_pictures" in run.results  # Earlier releases stored every picture.

    def picture(file: str) -> Pixels | None:
        image = read_image(run.folder / "moments" / Path(file).name)
        return thumbnail(Still(image), masks, all_pictures=is_screened)

    return [
        (
            f"{moment['kind']}: {moment['what']}, at {moment['time_s']:.1f} s",
            moment["file"] and picture(moment["file"]),
        )
        for moment in run.details[part]["moments"]
    ]
