import csv
import json
import shutil
import subprocess
import sys
from argparse import Namespace

import pytest
from rendering import render

from surgatt_ros.cli.common import playing
from surgatt_ros.data.files.outputs import OutputFolder
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.sources import open_source


def test_every_frame_gets_a_row(surgatt, video, tmp_path):
    surgatt("track", video, "--out", tmp_path)
    header, *rows = csv.reader((tmp_path / "attention.csv").read_text().splitlines())
    assert (
        ",".join(header[:10])
        == "frame,time_s,valid,x,y,box_x,box_y,box_width,box_height,confidence"
    )
    assert [(int(row[0]), float(row[1])) for row in rows] == [(n, n / 25) for n in range(50)]
    assert all(row[2] in "01" and 0 <= float(row[3]) <= 1 for row in rows)
    assert open_source(tmp_path / "overlay.mp4").count == 50


@pytest.mark.slow
def test_own_table_serves_as_labels(surgatt, video, tmp_path):
    surgatt("track", video, "--out", tmp_path / "track", "--no-overlay")
    labels = ("--labels", tmp_path / "track/attention.csv", "--no-heatmaps")
    surgatt("eval", "bag", video, *labels, "--out", tmp_path / "eval")
    for name in ("attention.csv", "instruments.csv", "intent.csv"):
        assert (tmp_path / "track" / name).read_text() == (tmp_path / "eval" / name).read_text()
    offline = json.loads((tmp_path / "eval/results.json").read_text())["offline"]
    assert (offline["labels"]["matched"], offline["attention"]["error_px"] < 1) == (50, True)


def test_instruments_get_their_rows_and_reasons_are_counted(surgatt, tmp_path):
    for number in range(8):
        write_image(tmp_path / f"frames/{number}.png", render(seed=number) * (number < 6))
    out = tmp_path / "out"
    printed = surgatt("track", tmp_path / "frames", "--model", "bundled", "--out", out)
    assert "8 frames" in printed
    assert "black_frame: 2 (25%)" in printed
    header, *rows = csv.reader((out / "instruments.csv").read_text().splitlines())
    columns = "frame,time_s,id,box_x,box_y,box_width,box_height,confidence,tip_x,tip_y"
    columns += ",shaft_x,shaft_y,shaft_width,type"
    assert ",".join(header) == columns
    assert [(row[0], row[2]) for row in rows] == [(str(number), "1") for number in range(6)]
    assert [float(cell) for cell in rows[-1][8:10]] == pytest.approx((0.67, 0.42), abs=0.08)
    assert (float(rows[-1][10]) > 0.5, rows[-1][-1]) == (True, "hook")  # It comes from the right.


@pytest.mark.parametrize("command", ["track", "replay"])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "does not exist"),
        ("empty.mp4", lambda _: b"", "is empty"),
        ("cut.mp4", lambda whole: whole[: len(whole) * 2 // 3], "truncated"),
        ("stub.mp4", lambda whole: whole[:100], "truncated"),
        ("text.mp4", lambda _: b"hello\n" * 999, "not a video"),
        ("notes.txt", lambda _: b"hello\n" * 999, "not a video"),
        ("junk.mcap", lambda _: b"hello\n" * 999, "not a readable bag"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    refused, video, tmp_path, command, name, content, cause
):
    if content:
        (tmp_path / name).write_bytes(content(video.read_bytes()))
    assert cause in refused(command, tmp_path / name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"kind": "intent"}, "of kind intent"),
        ({"input_size": [100, 100]}, "multiples of 32"),
        ({"tracker": {"width": 8, "use_cues": False}}, "does not fit its weights"),
        ({"detector": {}}, "incomplete"),
        (
            {
                "detector": {
                    "family": "ultralytics",
                    "config": {"activation": "print(1)", "backbone": [], "head": []},
                }
            },
            "incomplete",
        ),
    ],
)
def test_broken_model_loses_no_earlier_result(refused, video, tmp_path, change, cause):
    model = shutil.copytree(bundled_model("attention"), tmp_path / "model")
    manifest = json.loads((model / "manifest.json").read_text())
    (model / "manifest.json").write_text(json.dumps(manifest | change))
    with OutputFolder(tmp_path, ["attention.csv"], False).writing() as folder:
        (folder / "attention.csv").write_text("old")
    assert cause in refused("track", video, "--out", tmp_path, "--model", model, "--overwrite")
    assert (tmp_path / "attention.csv").read_text() == "old"


def test_results_are_replaced_only_when_asked(surgatt, refused, video, tmp_path):
    own = ("bag/metadata.yaml", "logs/planner.log", "plots.png", "summary.json", "overlay.mp4")
    for name in own:
        write_text(tmp_path / name, "mine")
    command = ("track", video, "--out", tmp_path, "--no-overlay")
    surgatt(*command, "--overwrite")
    assert "--overwrite" in refused(*command)
    assert "overlay.mp4 is not on record" in refused(*command[:-1], "--overwrite")
    assert (tmp_path / "attention.csv").read_text().startswith("frame")
    assert [(tmp_path / name).read_text() for name in own] == ["mine"] * len(own)


@pytest.mark.slow
def test_parameters_crop_the_picture_but_places_stay_in_the_whole_image(
    surgatt, refused, video, tmp_path
):
    (lab := tmp_path / "lab.yaml").write_text(
        "/left/perception: {ros__parameters: {crop: left}}\n"
        "/right/perception: {ros__parameters: {crop: right, image_transport: raw, masks: null}}\n"
        "/other/**: {ros__parameters: {robot: ecm}}"
    )
    command = ("track", video, "--out", tmp_path, "--params", lab, "--no-overlay", "--namespace")
    assert "perception: Parameter robot is unknown" in refused(*command, "other")
    surgatt(*command, "right")
    rows = csv.DictReader((tmp_path / "attention.csv").read_text().splitlines())
    assert all(float(row["content_x"]) > 0.55 and float(row["x"]) >= 0.5 for row in rows)


@pytest.mark.parametrize(("own", "expected"), [("", "top1"), ("selection: attention", "attention")])
def test_the_planners_top1_mode_chooses_perceptions_selection(tmp_path, own, expected):
    (lab := tmp_path / "lab.yaml").write_text(
        f"planner: {{ros__parameters: {{mode: top1}}}}\nperception: {{ros__parameters: {{{own}}}}}"
    )
    tuned = playing.tune(Namespace(params=[lab], namespace=None), perception={})
    assert tuned == {"perception": {"selection": expected}}


def test_input_is_never_overwritten(refused, video, tmp_path):
    own = shutil.copy(video, tmp_path / "overlay.mp4")
    assert "is an input" in refused("track", own, "--out", tmp_path, "--overwrite")


def test_demo_simulates_without_an_input_and_replays_with_one(refused):
    pytest.importorskip("rclpy")
    assert "give box_trainer, " in refused("demo", "--scenario", "none")
    assert "nothing.mp4 does not exist" in refused("demo", "nothing.mp4")


def test_doctor_names_the_backend(surgatt):
    assert " runs on " in surgatt("doctor")


def test_help_imports_nothing_heavy():
    code = "import sys, surgatt_ros.cli.main as m; m.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "rclpy", "pydantic"} & set(loaded)
