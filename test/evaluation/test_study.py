import os
from functools import partial
from types import SimpleNamespace

import pytest

from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.evaluation.runs.bag import Job
from surgatt_ros.evaluation.runs.study import evaluate_all


@pytest.mark.slow
def test_process_that_dies_costs_only_its_own_job(tmp_path):
    fatal = SimpleNamespace(is_dir=partial(os._exit, 3))
    jobs = [Job("a", fatal, None, Playback()), Job("b", tmp_path / "absent", None, Playback())]
    first, second = (result["error"] for result in evaluate_all(jobs, tmp_path, 1))
    assert first == "Its process ended with status 3."
    assert second.endswith("absent does not exist.")
