"""Results of releases 0.1.0 and 0.2.0, which kept no record, can be replaced. Nothing else can.

`v2_results/` is what release 0.2.0 wrote for a drawn clip of seven frames. Never change it.
"""

import shutil
from pathlib import Path

import pytest
from rendering import write_video

from surgatt_ros.data.files.outputs import OutputFolder
from surgatt_ros.data.files.text import write_text

HERE = Path(__file__).parent
STORED = ("v1/results", "v1/model", "v1/killed_run")
STORED += tuple(f"v2_results/{name}" for name in ("track", "replay", "mine", "extract"))
LABS_OWN = (
    *("bag/bag_0.db3", "bag/metadata.yaml", "logs/day1.log", "plots.png", "summary.json"),
    *("overlay.mp4", "moments/best.jpg", "report.html", "curves.png", "clip_002.mp4"),
    "images/train/clip/clip_frame_000001.jpg",
)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("stored", STORED)
def test_only_what_the_release_wrote_is_replaced(tmp_path, stored):
    out = shutil.copytree(HERE / stored, tmp_path / "out")
    own = set(LABS_OWN) - files(out)
    for name in own:
        write_text(out / name, '{"format_version": 1, "loop": "the lab\'s own"}')
    with OutputFolder(out, ["other"], False).writing() as folder:  # The folder gets its record.
        write_text(folder / "other", "")
    with OutputFolder(out, (), True, displaces=["[!.]*"]).writing():
        pass
    assert files(out) == own


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", frames=2)


def test_track_replaces_an_old_replay(surgatt, refused, clip, tmp_path):
    out = shutil.copytree(HERE / "v2_results/replay", tmp_path / "out")
    write_text(out / "logs/day1.log", "mine")
    assert "already holds results" in refused("track", clip, "--out", out)
    surgatt("track", clip, "--out", out, "--overwrite")
    assert files(out) == {
        "attention.csv",
        "instruments.csv",
        "intent.csv",
        "overlay.mp4",
        "logs/day1.log",
    }


def test_a_label_that_was_corrected_before_the_upgrade_stays(refused, clip, tmp_path):
    out = shutil.copytree(HERE / "v2_results/extract", tmp_path / "out")
    write_text(label := out / "labels/train/clip/clip_frame_000003.txt", "0 0.5 0.5 0.1 0.1\n")
    assert f"{label} was changed" in refused("data", "extract", clip, "--out", out, "--overwrite")
