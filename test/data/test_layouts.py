"""Data sets as Roboflow, Label Studio, CVAT and ultralytics lay them out."""

import hashlib
from pathlib import Path

import pytest

from surgatt_ros.data.labels.attention import check_new_video, read_split, read_training_set
from surgatt_ros.errors import InputError

NUMBERS = (0, 25, 75, 200, 225, 375)
TRAIN, VAL = ([(video, n) for video in videos for n in NUMBERS] for videos in ("ab", "c"))


def digest(text, length):
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def plain(stem):
    return stem


def roboflow(stem, copy=0):
    return f"{stem}_jpg.rf.{digest(f'{stem}{copy}', 32)}"


def label_studio(stem):
    return f"{digest(stem, 8)}-{stem}"


def x_of(video, number):
    return round(0.1 * (1 + "abc".index(video)) + number / 1000, 3)


def write(root, folder, frames, image_name=plain, label_name=None, more=""):
    """No image is decoded, so each holds only its name."""
    for video, number in frames:
        stem = f"{video}_frame_{number:06d}"
        label = f"0 {x_of(video, number)} 0.6 0.1 0.2{more}\n"
        for kind, name, text in (
            ("images", f"{image_name(stem)}.jpg", image_name(stem)),
            ("labels", f"{(label_name or image_name)(stem)}.txt", label),
        ):
            path = root / folder.format(kind=kind, video=video) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def check(frames, expected):
    assert [(frame.video, frame.frame) for frame in frames] == expected
    assert [frame.box for frame in frames] == [(x_of(*e), 0.6, 0.1, 0.2) for e in expected]


@pytest.mark.parametrize(
    "name", [plain, roboflow, label_studio, lambda stem: roboflow(label_studio(stem))]
)
@pytest.mark.parametrize(
    ("train", "val", "description"),
    [
        ("{kind}/train/{video}", "{kind}/valid/{video}", None),
        ("{kind}/Training", "{kind}/Validation", None),
        ("train/{kind}/{video}", "val/{kind}/{video}", None),
        (
            "train/{kind}",
            "valid/{kind}",
            "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [hook]",
        ),
        ("train/{kind}", "valid/{kind}", "train: train/images\nval: train/images"),
        (
            "{kind}/train2024",
            "{kind}/dev",
            "path: /content/tools\ntrain: images/train2024\nval: images/dev",
        ),
        (
            "{video}/{kind}",
            "{video}/{kind}",
            "train: [a/images, b/images]\nvalidation: C:\\Users\\lab\\tools\\c\\images",
        ),
    ],
)
def test_every_layout_gives_the_same_frames(tmp_path, caplog, train, val, description, name):
    write(tmp_path, train, TRAIN, name)
    write(tmp_path, val, VAL, name)
    if description:
        (tmp_path / "data.yaml").write_text(description)
    data = read_training_set(tmp_path, 25)
    check(data.train, TRAIN)
    check(data.val, VAL)
    check(read_split(tmp_path, "valid"), VAL)
    assert not caplog.text
    with pytest.raises(InputError, match="use --split val"):
        check_new_video(tmp_path, "train", "c", None)


@pytest.mark.parametrize("start", ["./", "data/", "/content/tools/"])
def test_splits_may_be_lists_of_images(tmp_path, monkeypatch, caplog, start):
    write(tmp_path, "{kind}/train", TRAIN + VAL)
    for split, frames in (("train", TRAIN), ("val", VAL)):
        lines = (f"{start}images/train/{video}_frame_{n:06d}.jpg\n" for video, n in frames)
        (tmp_path / f"{split}.txt").write_text("".join(lines))
    (tmp_path / "tools.yml").write_text("train: train.txt\nval: val.txt\nnames: [hook]")
    monkeypatch.chdir(tmp_path)
    for data in (tmp_path, Path(), Path("tools.yml")):
        check(read_split(data, "train"), TRAIN)
        check(read_split(data, "val"), VAL)
    assert not caplog.text
    Path("images/train/c_frame_000025.jpg").unlink()
    with pytest.raises(InputError, match=r"val\.txt, line 2: there is no image"):
        read_split(tmp_path, "val")


def test_neighbouring_export_is_not_taken_for_this_one(tmp_path):
    write(tmp_path, "train/{kind}", VAL)
    write(tmp_path, "ours/train/{kind}", TRAIN)
    write(tmp_path, "valid/{kind}", VAL)
    (tmp_path / "ours/data.yaml").write_text("train: ../train/images\nval: ../valid/images")
    data = read_training_set(tmp_path / "ours", 25)
    check(data.train, TRAIN)
    assert not data.val


@pytest.mark.parametrize("image_name", [plain, label_studio])
def test_label_studios_export_is_for_training_with_its_images_or_ours(tmp_path, caplog, image_name):
    write(tmp_path, "{kind}", TRAIN, image_name, label_studio)
    check(read_training_set(tmp_path, 25).train, TRAIN)
    assert not caplog.text
    with pytest.raises(InputError, match=r"no test split .* It has train"):
        read_split(tmp_path, "test")


def test_video_that_is_added_to_an_export_joins_its_split(tmp_path):
    write(tmp_path, "train/{kind}", TRAIN[:6], roboflow)
    write(tmp_path, "{kind}/train/{video}", TRAIN[6:])
    (tmp_path / "data.yaml").write_text("train: ../train/images")
    check(read_split(tmp_path, "train"), TRAIN)


def test_augmented_copies_are_all_used_and_never_paired(tmp_path):
    for copy in range(3):
        write(tmp_path, "train/{kind}", VAL, lambda s, c=copy: roboflow(label_studio(s), c))
    frames = read_split(tmp_path, "train")
    assert [frame.box.x for frame in frames] == [x_of(*frame) for frame in VAL for _ in range(3)]
    assert [(f.video, f.frame) for f in frames] == [("c", 100 * place) for place in range(18)]


def test_video_that_was_dealt_to_two_splits_never_checks_its_own_training(tmp_path, caplog):
    write(tmp_path, "train/{kind}", TRAIN[::2], roboflow)
    write(tmp_path, "valid/{kind}", TRAIN[1::2] + VAL, roboflow)
    data = read_training_set(tmp_path, 25)
    check(data.train, TRAIN)
    check(data.val, VAL)
    check(read_split(tmp_path, "val"), TRAIN[1::2] + VAL)
    assert "seem to be one video, in two splits" in caplog.text
    (tmp_path / "patients.csv").write_text("video,patient\nb,7\nc,7\n")
    with pytest.raises(InputError, match="same patient, in two splits"):
        read_training_set(tmp_path, 25)


def test_split_with_another_name_is_not_passed_over_in_silence(tmp_path, caplog):
    write(tmp_path, "{kind}/train/{video}", TRAIN)
    write(tmp_path, "{kind}/holdout/{video}", VAL)
    assert not read_training_set(tmp_path, 25).val
    assert "holdout is not used" in caplog.text
    check(read_split(tmp_path, "holdout"), VAL)


@pytest.mark.parametrize(
    ("shape", "points"),
    [
        ([1, 3], " 0.66 0.55 2"),
        ([1, 2], " 0.66 0.55"),
        ([2, 2], " 0.66 0.55 0.9 0.1"),
        ([2, 3], " 0.66 0.55 1.000000 0.000000 0.000000 0.000000"),
        ([3, 3], " 0.66 0.55 0.97" * 3 + " 0.91 4"),
        ([17, 3], ""),
    ],
)
def test_pose_label_gives_its_box(tmp_path, shape, points):
    write(tmp_path, "{kind}/test/{video}", VAL, more=points)
    (tmp_path / "data.yaml").write_text(f"test: images/test\nkpt_shape: {shape}")
    check(read_split(tmp_path, "test"), VAL)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("kpt_shape: [4, 3]", "line 1: 3 numbers follow the box"),
        ("kpt_shape: 1, 3", "kpt_shape must be"),
        ("train: [images/train, images/more]", "images/more does not exist"),
        ("train: {a: b}", "train must be a path"),
        ("train images/train", "does not describe a data set"),
        ("train: [", "is not YAML"),
        ("made: 2025-13-45", "is not YAML"),
    ],
)
def test_bad_description_says_why(tmp_path, description, cause):
    write(tmp_path, "{kind}/train", VAL, more=" 0.66 0.55 2")
    (tmp_path / "data.yaml").write_text(description)
    with pytest.raises(InputError, match=cause):
        read_split(tmp_path, "train")
