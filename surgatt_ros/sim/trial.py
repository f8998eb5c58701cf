"""One simulated trial of a study."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from surgatt_ros.control.status import PlannerState
from surgatt_ros.data.files.text import write_json
from surgatt_ros.evaluation.runs.report import RESULTS
from surgatt_ros.evaluation.runs.rerun import Setup
from surgatt_ros.evaluation.runs.study import SIMULATED, Results
from surgatt_ros.sim.episode import rendered_episode
from surgatt_ros.sim.simulation import SimulatorSettings


@dataclass(frozen=True)
class SimulatedJob:
    """A run of `surgatt sim`, without ROS or a bag."""

    name: str
    world: SimulatorSettings
    setup: Setup

    def check(self) -> None:
        """Start the run, which loads all that it needs."""
        with rendered_episode(self.world, self.setup.parameters):
            pass

    def evaluate(self, folder: Path) -> Results:
        """Its notes are the sentences of its faults, and `log.txt` has what the policy printed."""
        folder.mkdir(parents=True)
        faults: dict[object, str] = {}
        with (
            _logged(folder / "log.txt"),
            rendered_episode(self.world, self.setup.parameters) as run,
        ):
            while not run.world.is_over:
                if (plan := run.step()).state is PlannerState.FAULT:
                    faults.setdefault(plan.cause.reason, str(plan.cause))
        results = {"name": self.name, SIMULATED: run.summary(), "notes": list(faults.values())}
        results["planner"] = run.loop.planner.settings.model_dump(mode="json")
        write_json(folder / RESULTS, results)
        return results


@contextmanager
def _logged(path: Path) -> Iterator[None]:
    """What this process and its children print goes there. An empty log is removed."""
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with path.open("wb") as log:
            for descriptor in kept:
                os.dup2(log.fileno(), descriptor)
        yield
    finally:
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)
            os.close(copy)
    if not path.stat().st_size:
        path.unlink()
