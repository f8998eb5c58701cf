"""Many trials, each in a process apart, so that a bad one costs only its own row."""

import json
import multiprocessing
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pebble import ProcessExpired, ProcessPool
from tqdm import tqdm

from surgatt_ros.data.files.outputs import FULL_DISK
from surgatt_ros.data.files.renaming import remove
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.files.text import read_json, write_json
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs import report
from surgatt_ros.evaluation.runs.rerun import Setup

SIMULATED = "simulated"
PARTS = (SIMULATED, *report.PARTS)
"""The keys of a trial's results that may hold figures."""
_INPUTS = "inputs.json"  # Written last, so it also marks a trial as whole.
_MAX_PROCESSES = 8  # Unless more are asked for. Each holds both models in memory.
_TRIALS_A_PROCESS = 20  # Starting one takes as long as a short trial, but memory may pile up.

Results = dict[str, Any]
"""What a trial's `results.json` holds, or its `name` and `error`."""


class Job(Protocol):
    """One trial, recorded or simulated."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def name(self) -> str:
        """That of its folder."""

    @property
    def setup(self) -> Setup | None:
        """What runs in it, if anything does."""

    def check(self) -> None:
        """Raise SurgattError if a model, a parameter or the policy of its `setup` is bad."""

    def evaluate(self, folder: Path) -> Results:
        """Write `results.json` there, and return what it holds."""


class Study:
    """Checks the models and parameters when it is made: a bad one is one error, not one a trial."""

    def __init__(self, jobs: Sequence[Job], processes: int | None = None) -> None:
        cores = os.cpu_count() or 1
        self._processes = min(processes or min(cores, _MAX_PROCESSES), len(jobs))
        for job in {repr(job.setup): job for job in jobs}.values():
            job.check()
        self._jobs = [_with_threads(job, max(1, cores // self._processes)) for job in jobs]

    def run(
        self, folder: Path, inputs: Mapping[str, Any] | None = None, earlier: Path | None = None
    ) -> list[Results]:
        """Each job's, in their order. It writes to `folder/<name>`, and leaves nothing else there.

        `inputs` has, by name, all that a trial depends on. A whole trial that had the same ones,
        in `folder` or in the `earlier` one, is not run again.
        """
        done: dict[str, Results] = {}
        for name, given in (inputs or {}).items():
            if earlier and not _has(folder / name, given) and _has(earlier / name, given):
                remove(folder / name)
                shutil.copytree(earlier / name, folder / name, ignore=lambda *_: [_INPUTS])
                write_json(folder / name / _INPUTS, given)
            if _has(folder / name, given):
                done[name] = read_json(folder / name / report.RESULTS)
        for stale in folder.iterdir() if folder.exists() else ():
            if stale.name not in done:
                remove(stale)
        if done:
            print(f"{len(done)} of {len(self._jobs)} trials are done already.", flush=True)
        left = [job for job in self._jobs if job.name not in done]
        with tqdm(total=len(self._jobs), initial=len(done), unit="trial", disable=None) as progress:
            for trial in evaluate_all(left, folder, self._processes):
                done[name := trial["name"]] = trial
                if inputs and "error" not in trial:
                    write_json(folder / name / _INPUTS, inputs[name])
                progress.update()
        return [done[job.name] for job in self._jobs]


def evaluate_all(jobs: Sequence[Job], folder: Path, processes: int) -> Iterator[Results]:
    """Each job's results as it ends. It writes to `folder/<name>`."""
    if not jobs:
        return
    context: Any = multiprocessing.get_context("spawn")  # Inference threads do not survive a fork.
    with ExitStack() as stack:
        if "OPENBLAS_NUM_THREADS" not in os.environ:  # Its idle threads would spin on every core.
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            stack.callback(os.environ.pop, "OPENBLAS_NUM_THREADS")
        pool: Any = ProcessPool(processes, max_tasks=_TRIALS_A_PROCESS, context=context)
        stack.callback(pool.join)
        stack.callback(pool.stop)
        names = {pool.schedule(_evaluate, [job, folder / job.name]): job.name for job in jobs}
        for ended in as_completed(names):
            try:
                result = ended.result()
            except ProcessExpired as error:
                result = {"error": f"Its process ended with status {error.exitcode}."}
            if "error" in result:
                shutil.rmtree(folder / names[ended], ignore_errors=True)
            yield {"name": names[ended], **result}


def figures(trials: Sequence[Results]) -> dict[str, list[Any]]:
    """Each figure that any of them has, with its value in each. A recording's names its part."""
    return {
        name if part == SIMULATED else f"{part}.{name}": values
        for part in PARTS
        for name, values in report.figure_table([trial.get(part) for trial in trials]).items()
    }


def write_trials(
    path: Path, trials: Sequence[Results], first: Mapping[str, Sequence[Any]] | None = None
) -> None:
    """One row for each trial. The columns of `first` come before those of the figures."""
    columns = {
        "trial": [trial["name"] for trial in trials],
        **(first or {}),
        "error": [trial.get("error") for trial in trials],
        "warnings": [" ".join([*t.get("losses", ()), *t.get("notes", ())]) for t in trials],
        **figures(trials),
    }
    with table_writer(path, list(columns)) as write:
        for row in zip(*columns.values(), strict=True):
            write(row)


def _with_threads(job: Job, threads: int) -> Job:
    if not (setup := job.setup):
        return job
    perception = {"threads": threads, **setup.parameters["perception"]}
    parameters = {**setup.parameters, "perception": perception}
    return replace(job, setup=replace(setup, parameters=parameters))


def _has(trial: Path, inputs: Mapping[str, Any]) -> bool:
    with suppress(SurgattError):
        stored = read_json(trial / _INPUTS)
        del stored["format_version"]
        return stored == json.loads(json.dumps(inputs)) and (trial / report.RESULTS).is_file()
    return False


def _evaluate(job: Job, folder: Path) -> Results:
    try:
        return job.evaluate(folder)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            raise  # No fault of this trial's, and the study must not replace a whole one.
        is_known = isinstance(error, SurgattError | OSError)
        return {"error": str(error) if is_known else f"{type(error).__name__}: {error}"}
