import csv
import json
import zipfile

import numpy as np
import pytest
import torch
from rendering import render
from torchvision.models.optical_flow import raft_small

from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.data.labels.attention import read_split


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))[1:]


def test_mine_keeps_the_part_that_moves(surgatt, tmp_path):
    with VideoWriter(tmp_path / "long.mp4", 10) as video:
        for frame in range(120):
            video.write(np.roll(render(seed=frame), 3 * np.clip(frame - 40, 0, 40), axis=1))
    surgatt(
        "data",
        "mine",
        tmp_path / "long.mp4",
        "--out",
        tmp_path,
        "--min-seconds",
        1,
        "--max-seconds",
        3,
    )
    clips = rows(tmp_path / "clips.csv")
    assert [[float(value) for value in row[1:]] for row in clips] == [[4, 6], [6, 8]]
    assert [open_source(tmp_path / row[0]).count for row in clips] == [20, 20]


def test_mine_runs_raft_on_the_users_weights(surgatt, refused, tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 5) as video:
        for frame in range(3):
            video.write(render(seed=frame))
    torch.save(raft_small().state_dict(), tmp_path / "raft.pth")
    mine = ("data", "mine", tmp_path / "a.mp4", "--out", tmp_path / "out", "--raft-weights")
    assert "does not hold the weights" in refused(*mine, tmp_path / "a.mp4")
    assert "1 clips" in surgatt(
        *mine, tmp_path / "raft.pth", "--min-speed", 1e-9, "--min-seconds", 0.1
    )


@pytest.mark.slow
def test_extract_builds_a_data_set_and_refuses_a_leak(surgatt, refused, video, tmp_path):
    extract = ("data", "extract", video, "--out", tmp_path, "--patient", "p1")
    surgatt(*extract, "--every", 20)
    assert [frame.frame for frame in read_split(tmp_path, "train")] == [0, 20, 40]
    with zipfile.ZipFile(tmp_path / "cvat/clip.zip") as archive:
        assert "obj_train_data/clip_frame_000020.txt" in archive.namelist()
        assert archive.read("train.txt").split()[1] == b"obj_train_data/clip_frame_000020.jpg"
    assert "--overwrite" in refused(*extract)
    assert "use --split train" in refused(*extract, "--video", "second", "--split", "test")
    assert "cannot name a folder" in refused(*extract, "--video", "../up")


@pytest.mark.slow
def test_extracting_again_replaces_only_that_videos_frames(surgatt, video, tmp_path):
    extract = ("data", "extract", video, "--out", tmp_path, "--overwrite", "--video")
    for name, every in (("a", 30), ("b", 45), ("a", 40)):
        printed = surgatt(*extract, name, "--every", every)
    found = [(frame.video, frame.frame) for frame in read_split(tmp_path, "train")]
    assert found == [("a", 0), ("a", 40), ("b", 0), ("b", 45)]
    assert str(tmp_path / "images/train/a") in printed


@pytest.mark.slow
def test_other_methods_are_scored_beside_ours(surgatt, refused, data_set, tmp_path):
    surgatt("data", "heatmaps", data_set, "--out", tmp_path / "maps")
    lines = [
        f"{f.frame},{f.box.x + 0.05},{f.box.y},0.14,0.22"
        for f in read_split(data_set, "test")
        if f.box
    ]
    table, header = tmp_path / "<i>shifted.csv", "frame,box_x,box_y,box_width,box_height"
    table.write_text("\n".join([header, *lines]))
    command = (
        "eval",
        "attention",
        data_set,
        "--compare",
        table,
        "--compare",
        tmp_path / "maps",
        "--out",
    )
    surgatt(*command, tmp_path / "out")
    methods = json.loads((tmp_path / "out/results.json").read_text())["methods"]
    shifted = methods[table.name]
    assert (shifted["error_px"], shifted["inside"], shifted["jitter_px"]) == (48, 1, 0)
    assert shifted["iou"] == pytest.approx(0.09 / 0.19, abs=1e-3)
    assert methods["maps"]["cc"] == pytest.approx(1, abs=1e-3)
    assert methods["oracle, least error"]["error_px"] <= methods["top-1"]["error_px"]
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;i&gt;shifted" in page
    assert "<i>" not in page
    table.write_text("\n".join([header, *lines[1:]]))
    assert "nothing for frame 0 of d" in refused(*command, tmp_path / "other")


def test_cholecpi_merges_fat_and_keeps_to_calots_triangle(surgatt, tmp_path):
    triplets = [
        "hook,dissect,omentum",
        "scissors,cut,peritoneum",
        "hook,dissect,cystic_duct",
        "grasper,retract,liver",
    ]
    seconds = {1: ([2], 0), 2: ([0, 3], 1), 3: ([1], 1), 4: ([2, 1], 1), 5: ([-1], 1), 10: ([2], 1)}
    annotations = {
        s: [[t, *[-1] * 13, phase] for t in found] for s, (found, phase) in seconds.items()
    }
    (tmp_path / "labels").mkdir()
    document = {"categories": {"triplet": dict(enumerate(triplets))}, "annotations": annotations}
    (tmp_path / "labels/VID08.json").write_text(json.dumps(document))
    (tmp_path / "videos/VID08").mkdir(parents=True)
    (tmp_path / "videos/VID08/000010.png").touch()
    surgatt("data", "cholecpi", tmp_path, "--out", tmp_path / "out")
    assert rows(tmp_path / "out/segments.csv") == [
        ["VID08", "3", "dissect_fat", "2", "10"],
        ["VID08", "3", "dissect_cystic_duct", "10", "11"],
    ]
    assert [row[3:] for row in rows(tmp_path / "out/frames.csv")] == [["10", "dissect_cystic_duct"]]


def test_cholecpi_reads_real_cholect50(surgatt, real_data, tmp_path):
    surgatt("data", "cholecpi", real_data / "intent/cholect50", "--out", tmp_path)
    ours, theirs = (
        {tuple(row[:2]) for row in rows(f / "segments.csv")}
        for f in (tmp_path, real_data / "intent")
    )
    assert ours
    assert ours <= theirs


def test_cholecpi_takes_numbers_as_text_and_names_a_file_with_an_impossible_one(
    surgatt, refused, tmp_path
):
    def labels(row):
        (tmp_path / "labels").mkdir(exist_ok=True)
        triplets = {"triplet": {"7": "hook,dissect,cystic_duct"}}
        document = {"categories": triplets, "annotations": {"3": [row]}}
        (tmp_path / "labels/VID01.json").write_text(json.dumps(document))
        return "data", "cholecpi", tmp_path, "--out", tmp_path / "out"

    assert "VID01.json is not a CholecT50 label file" in refused(*labels([float("inf"), 1]))
    surgatt(*labels(["7", "1"]))
    assert "dissect_cystic_duct" in rows(tmp_path / "out/segments.csv")[0]
