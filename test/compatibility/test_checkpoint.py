"""A training run that an earlier release began, and that was killed, goes on."""

import shutil
from pathlib import Path

import pytest
import torch

from surgatt_ros.training.loop import Samples, fit
from surgatt_ros.training.schedule import Schedule

KILLED = Path(__file__).parent / "v1" / "killed_run"
SCHEDULE = Schedule(epochs=3, batch_size=4, learning_rate=0.1, optimiser="muon")


class Noise(Samples):
    def draw(self, rng):
        return {"x": rng.normal(size=(2, 2, 2)).astype("f")}


class Task(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Conv2d(2, 2, 2), torch.nn.BatchNorm2d(2))

    def forward(self, batch):
        return {"error": (super().forward(batch["x"]) - batch["x"][..., :1, :1]).square().mean()}


def test_killed_run_ends_where_it_would_have_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("surgatt_ros.training.loop._has_bfloat16", lambda _: False)
    out = shutil.copytree(KILLED, tmp_path / "run")
    fit(task := Task(), Noise(40, 0), SCHEDULE, torch.device("cpu"), out)
    assert task[0].weight.flatten()[:4].tolist() == pytest.approx(
        [0.4842, 0.0818, -0.3969, -0.2029], abs=1e-3
    )
    assert task[1].running_var.tolist() == pytest.approx([0.4618, 0.3983], abs=1e-3)
