"""Many recordings, each in a process of its own, so that a bad one costs only its own row."""

import multiprocessing
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

from pebble import ProcessExpired, ProcessPool

from surgatt_ros.data.files.outputs import FULL_DISK
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs.bag import Evaluation, Job
from surgatt_ros.evaluation.runs.report import PARTS, figure_table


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
        for part in PARTS
        for name, values in figure_table([trial.get(part) for trial in trials]).items()
    }
    with table_writer(path, ["trial", "error", "warnings", *columns]) as write:
        for index, trial in enumerate(trials):
            warnings = " ".join([*trial.get("losses", ()), *trial.get("notes", ())])
            cells = (values[index] for values in columns.values())
            write([trial["name"], trial.get("error"), warnings, *cells])
