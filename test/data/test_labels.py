import shutil

import pytest

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.labels.attention import read_boxes, read_split
from surgatt_ros.errors import InputError


@pytest.fixture
def copy(data_set, tmp_path):
    return shutil.copytree(data_set, tmp_path / "copy")


@pytest.mark.parametrize("text", ["0 0.5 0.25 0.1 0.2", "\ufeff0\t0,5\t0,25\t0,1\t0,2\r\n\r\n"])
def test_label_is_read(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_boxes(tmp_path / "a.txt") == [Box(0.5, 0.25, 0.1, 0.2)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 412 0.1", "width 412 is not in 0..1"),
        ("0 0.5 0.5 0.1", "expected the five numbers"),
        ("0 nan 0.5 0.1 0.1", "x nan"),
        ("0 0.5 0.5 0 0.1", "the box has no area"),
    ],
)
def test_bad_label_names_file_and_line(tmp_path, line, cause):
    (tmp_path / "a.txt").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=f"a.txt, line 2: {cause}"):
        read_boxes(tmp_path / "a.txt")


def test_split_is_in_order_of_video_and_time(data_set):
    frames = read_split(data_set, "train")
    assert [(f.video, f.frame) for f in frames] == [(v, 25 * n) for v in "ab" for n in range(16)]
    assert sum(frame.box is None for frame in frames) == 4


def test_missing_label_is_not_taken_for_an_empty_one(copy):
    (copy / "labels/train/a/a_frame_000025.txt").unlink()
    with pytest.raises(InputError, match=r"a_frame_000025\.txt is missing"):
        read_split(copy, "train")


@pytest.mark.parametrize("leak", ["name", "copy", "patient"])
def test_leak_is_refused(copy, leak):
    if leak == "name":
        (copy / "images/test/d").rename(copy / "images/test/a")
    elif leak == "copy":
        shutil.copytree(copy / "images/train/a", copy / "images/test/other")
    else:
        (copy / "patients.csv").write_text("video,patient\na,7\nd,7\n")
    with pytest.raises(InputError, match="same patient, in two splits"):
        read_split(copy, "train")
