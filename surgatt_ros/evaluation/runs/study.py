"""Many recordings, each in a process of its own, so that a bad one costs only its own row."""

import multiprocessing
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, cast

from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs.bag import Evaluation, Job
from surgatt_ros.evaluation.runs.report import PARTS, figure_table


def evaluate_all(jobs: Sequence[Job], folder: Path, processes: int) -> Iterator[dict[str, Any]]:
    """Each job's results, or its `name` and `error`, as it ends. It writes to `folder/<name>`."""
    context = multiprocessing.get_context("spawn")  # The inference libraries' threads do not fork.
    waiting = list(jobs)
    running: dict[Connection, tuple[Job, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                job, (answers, sender) = waiting.pop(0), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(job, folder / job.name, sender))
                process.start()
                sender.close()
                running[answers] = (job, process)
            for ready in cast(list[Connection], wait(running)):
                job, process = running.pop(ready)
                with ready:
                    try:
                        result = ready.recv()
                    except EOFError:
                        result = None
                process.join()
                result = result or {"error": f"Its process ended with status {process.exitcode}."}
                if "error" in result:
                    shutil.rmtree(folder / job.name, ignore_errors=True)
                yield {"name": job.name, **result}
    finally:
        for _, process in running.values():
            process.kill()
            process.join()


def _work(job: Job, folder: Path, answer: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends this.
    try:
        answer.send(Evaluation(job).write(folder, show_progress=False))
    except Exception as error:
        is_known = isinstance(error, SurgattError | OSError)
        answer.send({"error": str(error) if is_known else f"{type(error).__name__}: {error}"})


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
