import shutil

import pytest

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.labels.attention import read_split
from surgatt_ros.data.labels.frame_labels import read_frame_labels
from surgatt_ros.data.labels.yolo import read_boxes
from surgatt_ros.errors import InputError


@pytest.fixture
def copy(data_set, tmp_path):
    return shutil.copytree(data_set, tmp_path / "copy")


@pytest.mark.parametrize("text", ["0 0.5 0.25 0.1 0.2", "\ufeff0\t0,5\t0,25\t0,1\t0,2\r\n\r\n"])
def test_label_is_read(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_boxes(tmp_path / "a.txt") == [Box(0.5, 0.25, 0.1, 0.2)]


@pytest.mark.parametrize("more", ["", " 7", " 0.93", " 0.93 7"])
@pytest.mark.parametrize(
    "shape", ["0.5 0.75 1.000001 0.5", "-0.000001 0.5 1.0 0.5 0.9 0.8 0.4 1.000001"]
)
def test_boxes_and_polygons_with_a_track_or_a_confidence(tmp_path, shape, more):
    (tmp_path / "a.txt").write_text(f"0 {shape}{more}")
    assert read_boxes(tmp_path / "a.txt") == [Box(0.5, 0.75, 1, 0.5)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 412 0.1", "width 412 is not in 0..1"),
        ("0 0.5 0.5 0.1", "expected the five numbers"),
        ("0 10 10 90 10 50 40.0", "x1 10 is not in 0..1"),
        ("0 .1 .1 .3 .1 .2 .4 .9 1", "the last 1 may be a track id"),
        ("0 .7 .6 .1 .16 .66 .55 2", r".*kpt_shape: \[1, 3\]"),
        ("0 .7 .6 .1 .16 .66 .55 2 0 0 0", r".*kpt_shape: \[2, 3\]"),
        ("0 nan 0.5 0.1 0.1", "x nan"),
        ("0 0.5 0.5 0 0.1", "the box has no area"),
    ],
)
def test_bad_label_names_file_and_line(tmp_path, line, cause):
    (tmp_path / "a.txt").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=f"a.txt, line 2: {cause}"):
        read_boxes(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("stamps", "places"), [(("", ""), [0, 5]), ((0, 0), [0, 5]), ((0, 2 * 10**9), [0, 2])]
)
def test_frames_are_matched_by_their_stamps_only_if_they_have_any(tmp_path, stamps, places):
    (tmp_path / "a.csv").write_text("frame,stamp_ns,intention\n0,{},a\n5,{},b".format(*stamps))
    assert [label.place for label in read_frame_labels(tmp_path / "a.csv")[""].labels] == places


def test_split_is_in_order_of_video_and_time(data_set):
    frames = read_split(data_set, "train")
    assert [(f.video, f.frame) for f in frames] == [(v, 25 * n) for v in "ab" for n in range(16)]
    assert sum(frame.box is None for frame in frames) == 4


def test_missing_label_is_not_taken_for_an_empty_one(copy):
    (copy / "labels/train/a/a_frame_000025.txt").unlink()
    with pytest.raises(InputError, match=r"a_frame_000025\.txt is missing"):
        read_split(copy, "train")


@pytest.mark.parametrize("name", ["frame_000025.txt", "obj_train_data/a_frame_000025.txt"])
def test_cvats_names_are_taken_but_never_chosen_between(copy, name):
    (corrected := copy / "labels/train/a" / name).parent.mkdir(exist_ok=True)
    corrected.write_text("0 0.3 0.6 0.2 0.2")
    with pytest.raises(InputError, match=f"{name} differ"):
        read_split(copy, "train")
    (copy / "labels/train/a/a_frame_000025.txt").unlink()
    assert read_split(copy, "train")[1].box == Box(0.3, 0.6, 0.2, 0.2)


def test_labels_without_an_image_are_reported(copy, caplog):
    (copy / "labels/train/a/classes.txt").write_text("attention")
    read_split(copy, "train")
    assert not caplog.text
    (copy / "labels/train/a/a_frame_000026.txt").touch()
    shutil.copytree(copy / "labels/train/b", copy / "labels/train/z")
    read_split(copy, "train")
    assert "17 label files match no image" in caplog.text
    assert "a_frame_000026.txt" in caplog.text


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
