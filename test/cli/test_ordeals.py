"""Every command that has --out, against a lab's own files, Ctrl-C, a kill and a full disk."""

import argparse
import json
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from bagging import ours, write_bag
from calibrating import POSE_S, records
from describing import parallelogram
from ordeals import contents, endure, with_one_network, without_sam, without_the_exercise
from rendering import render, write_video

from surgatt_ros.attention.network.ultralytics_import import DetectionModel
from surgatt_ros.calibration import trocar
from surgatt_ros.cli.main import build_parser
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings

V1 = Path(__file__).parents[1] / "compatibility" / "v1"
SMALL = "--pretrained none --input-size 64 64 --batch-size 2 --epochs 0.1"
TINY_MODEL = "--model {v1}/model --backend torch"
SIMULATED = "--scenario {in}/scenario.yaml --texture {in}/frame.png --ground-truth --arm ideal"
COMMANDS = {
    "demo": f"{SIMULATED} --no-overlay",
    "sim": SIMULATED,
    "replay": "{in}/clip.mp4 --loose-timeouts",
    "track": f"{{in}}/clip.mp4 {TINY_MODEL}",
    "finetune": "{in}/data --from {v1}/model --minutes 0.002",
    "label": "{in}/clip.mp4 --marks {in}/marks.csv",
    "train detector": "{in}/data --from {v1}/model --batch-size 2 --epochs 0.1",
    "train tracker": "{in}/data --from {v1}/model --batch-size 2 --epochs 1 --pairs 2",
    "train intent": f"{{in}}/frames.csv --architecture light {SMALL}",
    "train table": f"{{in}}/cholect50 {SMALL}",
    "model import": "{in}/best.pt",
    "model export": "--model {v1}/model",
    "eval attention": f"{{in}}/data --no-heatmaps {TINY_MODEL}",
    "eval intent": "{in}/segments.csv {in}/triplets",
    "eval bag": "{v1}/bag --recorded-only",
    "eval compare": "{v1}/results {v1}/results",
    "study": "{in}/study.yaml",
    "grammar segments": "{in}/triplets > segments.csv",
    "grammar learn": "{in}/segments.csv > my.pcfg",
    "grammar fit": "cholecystectomy_whole {in}/segments.csv {in}/triplets > my.pcfg",
    "grammar draw": "> my.dot",
    "grammar parse": "cholecystectomy_whole {in}/triplets/a.csv > labels.csv",
    "data mine": "{in}/clip.mp4 --min-speed 1e-9 --min-seconds 0.1",
    "data extract": f"{{in}}/clip.mp4 --every 3 {TINY_MODEL}",
    "data render": "--scenes 1 --frames 2",
    "data heatmaps": "{in}/data",
    "data cholecpi": "{in}/cholect50",
    "calibrate arm": "--robot lbr_med7 > lab.yaml",
    "calibrate trocar": "{in}/pivoting --robot lbr_med7 > lab.yaml",
    "calibrate scope": "{in}/views --robot lbr_med7 > lab.yaml",
    "calibrate board": "> board.pdf",
    "robot new": "{in}/arm.urdf --tip e --axis=-z --scope-length-m 0.25 > arm.yaml",
}
"""The quickest arguments for each. After `>` comes the name, where --out is a file."""
NEED_ROS = ("demo", "sim", "replay", "calibrate arm")
LABS_OWN = (
    *("notes.txt", "bag/metadata.yaml", "bag/bag_0.db3", "logs/planner.log", "plots.png"),
    *("summary.json", "overlay.mp4", "attention.csv", "results.json", "report.html"),
    *("trials/1/results.json", "unfinished/draft.txt", "fold_1/checkpoint.pt", "clip_best.mp4"),
)


def commands_with_out(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands_with_out(command)
        elif "--out" in action.option_strings:
            yield parser.prog.removeprefix("surgatt ")


@pytest.fixture(scope="session")
def inputs(tmp_path_factory, data_set):
    root = tmp_path_factory.mktemp("inputs")
    write_video(root / "clip.mp4", frames=7)
    shutil.copytree(data_set, root / "data", ignore=shutil.ignore_patterns("val", "b"))
    write_text(root / "marks.csv", "frame,x,y,shaft_x,shaft_y\n0,0.7,0.4,0.9,0.3\n")
    write_text(root / "scenario.yaml", "format_version: 1\nduration_s: 1\nhook: [{time_s: 0}]")
    write_bag(root / "recordings/p01-a-t", [("/planner/status", 1, ours("PlannerStatus", 1))])
    study = "conditions: {a: }\ntasks: t\nparticipants: 1\nrecorded_only: true"
    write_text(root / "study.yaml", f"format_version: 1\n{study}")
    write_image(root / "frame.png", render())
    parallelogram(root)
    model = DetectionModel("yolov8n.yaml", nc=1, verbose=False)
    torch.save({"model": model, "train_args": {}}, root / "best.pt")

    triplets = ("hook,dissect,gallbladder", "clipper,clip,cystic_duct")
    header = "second," + ",".join(f'"{name}"' for name in triplets) + "\n"
    segments = "video,fold,intention,start_s,end_s\n"
    for video in "ab":
        rows = (f"{second},{second < 5:d},{second >= 5:d}\n" for second in range(10))
        write_text(root / f"triplets/{video}.csv", header + "".join(rows))
        segments += (
            f"{video},{video},dissect_gallbladder,0,5\n{video},{video},clip_cystic_duct,5,10\n"
        )
    write_text(root / "segments.csv", segments)
    frames = "image,video,intention\n"
    for video in ("VID01", "VID02"):
        names = {0: "hook,dissect,cystic_duct", 1: "hook,dissect,omentum"}
        annotations = {second: [[second, *[-1] * 13, 1]] for second in names}
        document = {"categories": {"triplet": names}, "annotations": annotations}
        write_text(root / f"cholect50/labels/{video}.json", json.dumps(document))
        for second in names:
            write_image(root / (image := f"cholect50/videos/{video}/{second:06d}.png"), render())
            frames += f"{image},{video},cut_{second}\n"
    write_text(root / "frames.csv", frames)

    write_bag(root / "pivoting", records(CalibrationRig(CalibrationRigSettings()), 15))
    rig = CalibrationRig(CalibrationRigSettings(activity="scope"))
    write_bag(root / "views", records(rig, 10 * POSE_S, np.arange(10) * POSE_S + 1.6))
    return root


STAND_INS = {
    "label": without_sam,
    "calibrate arm": without_the_exercise,
    "train table": with_one_network,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", list(commands_with_out(build_parser())))
def test_nothing_of_the_users_and_no_finished_run_is_lost(inputs, tmp_path, name):
    if name in NEED_ROS:
        pytest.importorskip("rclpy")
    words, _, file = COMMANDS[name].partition("> ")
    words = [word.format_map({"in": inputs, "v1": V1}) for word in shlex.split(words)]
    study = tmp_path / "study"

    def run(*flags, folder=study, **ordeal):
        command = (*name.split(), *words, "--out", folder / file, *flags)
        return endure(command, tmp_path, prepare=STAND_INS.get(name), **ordeal)

    assert run() == 0
    results = contents(study)
    own = [path for path in LABS_OWN if not (study / Path(path).parts[0]).exists()]
    own += [str(Path(path).with_name("notes.txt")) for path in results]
    for path in own:
        write_text(study / path, "The lab's own.")
    before = contents(study)

    assert run("--overwrite", stop=signal.SIGINT) == 130
    assert contents(study) == before
    assert run("--overwrite", stop=signal.SIGKILL) == -signal.SIGKILL
    assert contents(study) == before
    assert not list((tmp_path / "tmp").rglob("*.jpg"))
    line = run("--overwrite", room=max(map(len, results.values())) // 2)
    assert str(line).startswith("error: ")
    assert ("\n" in line, "too large" in line, ".partial" in line) == (False, True, False), line
    assert contents(study) == before

    assert run("--overwrite") == 0
    after = contents(study)
    assert {path: after.get(path) for path in own} == dict.fromkeys(own, b"The lab's own.")
    assert after.keys() == before.keys()

    # The lab's own files, under the very names of the results.
    for path in results:
        write_text(tmp_path / "theirs" / path, "The lab's own.")
    assert str(run(*["--overwrite"] * (not file), folder=tmp_path / "theirs")).startswith("error: ")
    assert contents(tmp_path / "theirs") == dict.fromkeys(results, b"The lab's own.")


@pytest.mark.slow
def test_less_than_a_lap_of_a_loop_replaces_no_run(inputs, tmp_path):
    pytest.importorskip("rclpy")
    out = shutil.copytree(V1.with_name("v2_results") / "replay", tmp_path / "out")
    before = contents(out)
    command = ("replay", inputs / "clip.mp4", "--loop", "--out", out, "--overwrite")
    assert endure(command, tmp_path, stop=signal.SIGINT) == 130
    assert contents(out) == before


def test_calibration_keeps_an_edit_that_was_made_meanwhile(surgatt, inputs, tmp_path, monkeypatch):
    def fit_and_edit(tips, fit=trocar.fit_trocar):
        write_text(lab, "planner:\n  ros__parameters:\n    dwell_s: 0.5\n")
        return fit(tips)

    lab = tmp_path / "lab.yaml"
    monkeypatch.setattr(trocar, "fit_trocar", fit_and_edit)
    surgatt("calibrate", "trocar", inputs / "pivoting", "--robot", "lbr_med7", "--out", lab)
    assert {"dwell_s", "trocar_m"} <= read_parameters([lab], "planner").keys()
