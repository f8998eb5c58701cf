"""Many recordings, each in a process of its own, so that a bad one costs only its own row."""

import multiprocessing
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any

from pebble import ProcessExpired, ProcessPool
from tqdm import tqdm

from surgatt_ros.data.files.outputs import FULL_DISK
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.files.text import write_json
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs import report
from surgatt_ros.evaluation.runs.bag import Evaluation, Job
from surgatt_ros.evaluation.runs.rerun import OfflineRun

_MAX_PROCESSES = 8  # Unless more are asked for. Each holds both models in memory.


class Study:
    """Checks the models and parameters when it is made: a bad one is one error, not one a bag."""

    def __init__(self, jobs: Sequence[Job], processes: int | None = None) -> None:
        cores = os.cpu_count() or 1
        self._processes = min(processes or min(cores, _MAX_PROCESSES), len(jobs))
        if setup := jobs[0].setup:
            OfflineRun(setup)
            threads = max(1, cores // self._processes)
            perception = {"threads": threads, **setup.parameters["perception"]}
            setup = replace(setup, parameters={**setup.parameters, "perception": perception})
        self._jobs = [replace(job, setup=setup) for job in jobs]

    def write(self, folder: Path) -> list[dict[str, Any]]:
        """Returns each trial's results, or its `name` and `error`, in the order of the jobs."""
        jobs = self._jobs
        ended = evaluate_all(jobs, folder / "trials", self._processes)
        by_name = {trial["name"]: trial for trial in tqdm(ended, total=len(jobs), disable=None)}
        trials = [by_name[job.name] for job in jobs]
        write_trials(folder / "trials.csv", trials)
        write_json(folder / report.RESULTS, {"trials": trials})
        if len(trials) == 2 and not any("error" in trial for trial in trials):
            runs = [report.read_run(folder / "trials" / job.name) for job in jobs]
            report.write_report(folder / "report.html", runs)
        else:
            report.write_study_report(folder / "report.html", trials)
        return trials


def evaluate_all(jobs: Sequence[Job], folder: Path, processes: int) -> Iterator[dict[str, Any]]:
    """Each job's results, or its `name` and `error`, as it ends. It writes to `folder/<name>`."""
    context: Any = multiprocessing.get_context("spawn")  # Inference threads do not survive a fork.
    pool: Any = ProcessPool(processes, max_tasks=1, context=context)
    try:
        names = {pool.schedule(_evaluate, [job, folder / job.name]): job.name for job in jobs}
        for ended in as_completed(names):
            try:
                result = ended.result()
            except ProcessExpired as error:
                result = {"error": f"Its process ended with status {error.exitcode}."}
            if "error" in result:
                shutil.rmtree(folder / names[ended], ignore_errors=True)
            yield {"name": names[ended], **result}
    finally:
        pool.stop()
        pool.join()


def _evaluate(job: Job, folder: Path) -> dict[str, Any]:
    try:
        return Evaluation(job).write(folder, show_progress=False)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            raise  # No fault of this bag's, and the study must not replace a whole one.
        is_known = isinstance(error, SurgattError | OSError)
        return {"error": str(error) if is_known else f"{type(error).__name__}: {error}"}


def write_trials(path: Path, trials: Sequence[Mapping[str, Any]]) -> None:
    """One row for each trial, and a column for each figure that any of them has."""
    columns = {
        f"{part}.{name}": values
        for part in report.PARTS
        for name, values in report.figure_table([trial.get(part) for trial in trials]).items()
    }
    with table_writer(path, ["trial", "error", "warnings", *columns]) as write:
        for index, trial in enumerate(trials):
            warnings = " ".join([*trial.get("losses", ()), *trial.get("notes", ())])
            cells = (values[index] for values in columns.values())
            write([trial["name"], trial.get("error"), warnings, *cells])
