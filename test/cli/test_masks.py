"""The commands that copy or draw on a recording's frames hide what is masked."""

import json

import cv2
import numpy as np
import pytest
from bagging import START_NS, frames, message, write_bag
from masking import FACE, MASKS, masks_file, pictures, shows_name, with_name
from rendering import render

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.labels.attention import write_box

COMMANDS = {
    "track": ["track"],
    "label": ["label"],
    "extract": ["data", "extract"],
    "mine": ["data", "mine", "--min-seconds", 0.1, "--min-speed", 1e-4],
}


def written(folder):
    for path in folder.rglob("*"):
        if path.suffix == ".mp4":
            yield from (frame.image for frame in open_source(path).frames())
        elif path.suffix == ".jpg":
            yield cv2.imread(str(path))
        elif path.suffix == ".html":
            yield from pictures(path)


@pytest.mark.slow
@pytest.mark.parametrize("given", ["file", "bag"])
@pytest.mark.parametrize("command", COMMANDS)
def test_no_picture_shows_the_name(tmp_path, surgatt, command, given):
    images = [with_name(np.roll(render(), 2 * number, 1)) for number in range(30)]
    records, more = list(frames(images, jpeg=True)), []
    if given == "bag":
        note = json.dumps({"node": "perception", "parameters": {"masks": MASKS}})
        records.insert(0, ("/run/parameters", START_NS, message("std_msgs/msg/String", data=note)))
    else:
        more = ["--params", masks_file(tmp_path / "masks.yaml")]
    bag = write_bag(tmp_path / "case", records)
    surgatt(*COMMANDS[command], bag, "--out", tmp_path / "out", *more)
    found = list(written(tmp_path / "out"))
    assert found
    assert not any(map(shows_name, found))


@pytest.mark.slow
def test_worst_frames_leave_out_a_face_unless_every_picture_is_asked_for(tmp_path, surgatt):
    for number, image in enumerate([render(), FACE]):
        write_image(tmp_path / f"data/images/test/a/a_frame_{number}.jpg", image)
        write_box(tmp_path / f"data/labels/test/a/a_frame_{number}.txt", Box(0.5, 0.5, 0.2, 0.2))
    for more, count in (([], 1), (["--all-pictures"], 2)):
        surgatt(
            "eval", "attention", tmp_path / "data", "--out", out := tmp_path / str(count), *more
        )
        assert len(pictures(out / "report.html")) == count
