"""Every reader of a recording sees 12-bit frames as it sees their 8-bit originals."""

import cv2
import numpy as np
import pytest
from rendering import render

from surgatt_ros.api import read_frames


@pytest.fixture
def folders(tmp_path):
    for name in ("plain", "deep"):
        (tmp_path / name).mkdir()
        for number in range(3):
            image = np.roll(render(), 4 * number, 1)
            pixels = image.astype(np.uint16) << 4 if name == "deep" else image
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), pixels)
    return tmp_path / "plain", tmp_path / "deep"


def test_read_frames(folders):
    plain, deep = read_frames(folders[0]), read_frames(folders[1], significant_bits=12)
    assert np.array_equal([image for image, _ in plain], [image for image, _ in deep])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("track --no-overlay", "attention.csv"),
        ("eval bag", "attention.csv"),
        ("label --video v", "review/v.html"),
        ("data extract --video v", "images/train/v/v_frame_000000.jpg"),
        ("data mine --fps 2 --min-seconds 0.1 --min-speed 0.001", "clip_001.mp4"),
    ],
)
def test_commands(surgatt, folders, tmp_path, command, result):
    (params := tmp_path / "p.yaml").write_text(
        "perception: {ros__parameters: {significant_bits: 12}}"
    )
    surgatt(*command.split(), folders[0], "--out", tmp_path / "want")
    surgatt(*command.split(), folders[1], "--out", tmp_path / "got", "--params", params)
    assert (tmp_path / "got" / result).read_bytes() == (tmp_path / "want" / result).read_bytes()
