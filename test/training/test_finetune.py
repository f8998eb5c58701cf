import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from surgatt_ros.attention.detections import Detection
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.labels.attention import LabelledFrame, TrainingSet
from surgatt_ros.errors import InputError
from surgatt_ros.training.attention.finetune import complete_labels, keep_back

BOX = Box(0.3, 0.5, 0.2, 0.2)


def frames(video, count):
    return [LabelledFrame(Path(), video, n, BOX if n % 2 else None) for n in range(2 * count)]


def test_end_of_each_video_is_kept_back_unless_there_is_a_val_split():
    data = TrainingSet(frames("a", 10) + frames("b", 2), [], {}, 25)
    kept = keep_back(data)
    assert [(frame.video, frame.frame) for frame in kept.val] == [("a", n) for n in range(16, 20)]
    assert len(kept.train) == 20
    assert keep_back(with_val := replace(data, val=frames("c", 1))) == with_val


def test_too_few_frames_are_refused():
    with pytest.raises(InputError, match="needs 10 frames with a box"):
        keep_back(TrainingSet(frames("a", 9), [], {}, 25))


def test_old_model_adds_the_graspers_and_the_labelled_instruments_tip():
    own = Detection(BOX._replace(x=0.33), 0.8, 0.9, (0.25, 0.5), (1.0, 0.0), 0.05)
    grasper = own._replace(box=BOX._replace(x=0.8), working=0.1)
    others = [grasper._replace(score=0.1), grasper._replace(working=0.9)]
    tools = complete_labels(BOX, [grasper, own, *others])
    assert [(tool.name, tool.box) for tool in tools] == [("", BOX), ("grasper", grasper.box)]
    assert tools[0].tip == own.tip


@pytest.mark.slow
def test_one_command_writes_a_whole_model_and_scores_it_beside_the_old(
    surgatt, refused, data_set, tmp_path
):
    data = shutil.copytree(data_set, tmp_path / "data", ignore=shutil.ignore_patterns("val", "b"))
    command = ("finetune", data, "--out", tmp_path / "model", "--minutes", 0.02)
    assert "3 more are kept back" in surgatt(*command)
    manifest, results = (
        json.loads((tmp_path / "model" / f"{name}.json").read_text())
        for name in ("manifest", "results")
    )
    assert set(manifest["training"]) == {"detector", "tracker"}
    old, new = (results["methods"][name]["error_px"] for name in ("old", "new"))
    assert ("a" in manifest["training"]["detector"]["videos"]) == (new < 0.9 * old)
    assert set(results["methods"]) == {"old", "new"}
    assert not (tmp_path / "model" / "unfinished").exists()
    assert "already holds results" in refused(*command)
