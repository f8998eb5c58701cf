"""The README's commands. test_sim.py runs its `surgatt demo --view`, and `make test` is this."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from reading import ROOT, commands
from rendering import write_video

BIN = Path(sys.executable).parent


def test_every_command_is_one_that_is_run():
    assert [" ".join(words) for words in commands("README.md")] == [
        "make demo",
        ".venv/bin/surgatt demo --view",
        "make demo INPUT=surgery.mp4",
        "make test",
    ]


@pytest.mark.skipif(not (BIN / "surgatt").exists(), reason="It needs the venv of `make install`.")
def test_make_demo_plays_a_video_of_any_name(tmp_path):
    video, out = write_video(tmp_path / "it's $my surgery.mp4", frames=25), tmp_path / "my run"
    installed = ("--assume-old=.venv/installed", f"BIN={BIN}")
    command = ["make", *installed, "demo", f"INPUT={video}", f"OUT={out}"]
    subprocess.run(command, cwd=ROOT, check=True, timeout=600)
    assert json.loads((out / "summary.json").read_text())["frames_in"] == 25
    assert (out / "overlay.mp4").stat().st_size
