"""A killed run goes on only with the same data and settings."""

import json
import resource
import shutil
from pathlib import Path

import pytest

from surgatt_ros.data.files.text import write_text
from surgatt_ros.training import loop

MODEL = Path(__file__).parents[1] / "compatibility/v1/model"
pytestmark = pytest.mark.slow


@pytest.fixture
def data(data_set, tmp_path):
    return shutil.copytree(data_set, tmp_path / "data", ignore=shutil.ignore_patterns("val", "b"))


@pytest.fixture
def interrupted(surgatt, monkeypatch):
    """Run a command until it has saved its first checkpoint."""

    def run(*command, save=loop._save):
        def save_and_stop(*arguments):
            save(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(loop, "_save", save_and_stop)
            with pytest.raises(SystemExit, match="130"):
                surgatt(*command)

    return run


def detector(data, out):
    return (
        "train",
        "detector",
        data,
        "--from",
        MODEL,
        "--out",
        out,
        "--batch-size",
        2,
        "--epochs",
        0.2,
    )


def forbid_training(monkeypatch):
    monkeypatch.setattr(loop, "_step", lambda *_: pytest.fail("It started again."))


@pytest.mark.parametrize("kind", ["train", "finetune"])
def test_another_run_does_not_take_over_the_weights(interrupted, refused, data, tmp_path, kind):
    command = detector(data, out := tmp_path / "out")
    if kind == "finetune":
        command = ("finetune", data, "--from", MODEL, "--out", out, "--minutes", 0.002)
    interrupted(*command)
    assert "differs in: --seed." in refused(*command, "--seed", 1)
    assert "differs in: --from." in refused(*command, "--from", "bundled")
    write_text(data / "labels/train/a/a_frame_000000.txt", "0 0.5 0.5 0.1 0.1\n")
    assert "differs in: the data." in refused(*command)


def test_the_same_run_goes_on_and_the_finished_one_stays_until_then(
    surgatt, interrupted, data, tmp_path, monkeypatch
):
    def seed():
        return json.loads((out / "manifest.json").read_text())["training"]["detector"]["seed"]

    surgatt(*detector(data, out := tmp_path / "out"))
    curves = (out / "curves.csv").read_text()
    interrupted(*detector(data, out), "--overwrite", "--seed", 1)
    interrupted(*detector(data, out), "--overwrite", "--seed", 2)
    assert (seed(), (out / "curves.csv").read_text()) == (0, curves)
    forbid_training(monkeypatch)
    surgatt(*detector(data.rename(tmp_path / "moved"), out), "--overwrite", "--seed", 2)
    assert (seed(), [path.name for path in out.glob(".*")]) == (2, [".surgatt.json"])


def test_a_full_disk_gives_one_line(refused, data, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        line = refused(*detector(data, tmp_path / "out"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert line.startswith(f"error: {tmp_path / 'out'}: File too large. Free some space")


def test_a_run_of_an_earlier_release_goes_on_when_the_user_vouches_for_it(
    surgatt, refused, interrupted, data, tmp_path, monkeypatch
):
    interrupted(*detector(data, tmp_path / "first"))
    out = shutil.copytree(tmp_path / "first", tmp_path / "out", ignore=shutil.ignore_patterns(".*"))
    assert "Add --resume" in refused(*detector(data, out))
    forbid_training(monkeypatch)
    surgatt(*detector(data, out), "--resume")
    assert "already holds results" in refused(*detector(data, out), "--resume")
