"""`surgatt label`. A segmenter by colour stands in for SAM, whose weights need a network."""

import sys

import cv2
import numpy as np
import pytest

from surgatt_ros.data.frames.images import read_image, write_image
from surgatt_ros.data.labels.attention import read_training_set
from surgatt_ros.data.labels.marks import Mark, read_marks, working_at
from surgatt_ros.errors import InputError
from surgatt_ros.training.labelling import sam

SIZE, FRAMES, GONE = (320, 180), 40, 30
MARKS = """frame,instrument,x,y,shaft_x,shaft_y,working
0,Hook,0.7,0.3,0.95,0.3,
12,grasper 2,0.36,0.7,,,yes
"""


def true_tips(frame):
    return {"hook": (0.7 - frame / 200, 0.3), "grasper": (0.3 + frame / 200, 0.7)}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A blue hook from the right, which goes at frame GONE, and a green grasper from the left."""
    folder = tmp_path_factory.mktemp("frames") / "clip"
    for frame in range(FRAMES):
        image = np.full((*SIZE[::-1], 3), (0, 0, 200), np.uint8)
        (hook_x, hook_y), (x, y) = np.multiply([*true_tips(frame).values()], SIZE).astype(int)
        image[y - 7 : y + 7, :x] = (0, 200, 0)
        if frame < GONE:
            image[hook_y - 7 : hook_y + 7, hook_x:] = (200, 0, 0)
        image[5:9, 5:9] = (200, 0, 0)  # A speck of the hook's colour.
        write_image(folder / f"{frame}.png", image)
    return folder


class ByColour:
    def __init__(self, *_):
        self._channels, self._known = {}, set()

    def outline(self, name, index, image, points):
        x, y = (points[-1] * np.subtract(SIZE, 1)).astype(int)
        self._channels[name] = image[y, x].argmax()
        self._known.add((name, index))
        return image.argmax(2) == self._channels[name]

    def follow(self, name, index, image, backwards):
        assert (name, index + (1 if backwards else -1)) in self._known
        self._known.add((name, index))
        return image.argmax(2) == self._channels[name]


@pytest.fixture
def command(clip, tmp_path):
    (tmp_path / "marks.csv").write_text(MARKS)
    return "label", clip, "--out", tmp_path / "data", "--marks", tmp_path / "marks.csv"


def test_marks_become_a_training_set(surgatt, command, tmp_path, monkeypatch):
    monkeypatch.setattr(sam, "Sam", ByColour)
    (tmp_path / "marks.csv").write_text(MARKS + "20,hook,0.6,0.3,,,1\n")
    assert f"these frames: {GONE}." in surgatt(*command)
    data = read_training_set(tmp_path / "data", 25)
    assert [one.frame for one in data.train] == sorted([*range(0, FRAMES, 5), 12])
    for one in data.train:
        tools = {tool.name: tool for tool in data.tools_in(one)}
        assert list(tools) == ["hook", "grasper"][one.frame >= GONE :]
        mask = read_image(data.mask_of(one), cv2.IMREAD_GRAYSCALE)
        for number, (name, tool) in enumerate(tools.items(), 1):
            assert tool.tip == pytest.approx(true_tips(one.frame)[name], abs=0.015)
            assert tool.shaft == pytest.approx((1 if name == "hook" else -1, 0), abs=0.02)
            assert tool.shaft_width * SIZE[0] == pytest.approx(14, abs=2)
            assert mask[int(tool.box.y * SIZE[1]), int(tool.box.x * SIZE[0])] == number
        working = tools.get("grasper" if one.frame < 20 else "hook")
        assert one.box == (working and pytest.approx(working.box, abs=1e-3))
    assert read_image(tmp_path / "data/review/clip/sheet_000000.jpg").shape == (404, 1800, 3)


def test_second_run_needs_overwrite_and_a_failed_one_loses_nothing(
    surgatt, refused, command, tmp_path, monkeypatch
):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "data").rglob("*.*")}

    monkeypatch.setattr(sam, "Sam", ByColour)
    surgatt(*command)
    before = files()
    assert "--overwrite" in refused(*command)
    assert "use --split train" in refused(*command, "--split", "val")
    assert "are 10 to 35" in refused(*command, "--overwrite", "--start", 0.4)
    assert "ends before" in refused(*command, "--overwrite", "--start", 60)
    assert files() == before
    surgatt(*command, "--overwrite", "--duration", 0.6)
    data = read_training_set(tmp_path / "data", 25)
    assert [one.frame for one in data.train] == [0, 5, 10, 12]
    assert len(data.tools) == 4


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "marks 0 instruments"),
        ("0,a,412,0.5,,", "line 2: x 412 is not in 0..1"),
        ("0,a,0.5,0.5,0.7,", "shaft_y is blank"),
        ("1.5,a,0.5,0.5,,", "whole number"),
        ("0,a,0.5,0.5,,\n0,A,0.2,0.2,,", "line 3: 'a' is marked twice"),
        ("0,a,0.5,0.5,,1\n0,b,0.2,0.2,,1", "two instruments work"),
    ],
)
def test_bad_marks_name_their_cause(tmp_path, rows, cause):
    (tmp_path / "marks.csv").write_text(f"frame,instrument,x,y,shaft_x,working\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_marks(tmp_path / "marks.csv")


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ((None, None, None), "aaa"),
        ((True, True, None), "abb"),
        ((True, None, False), "aa-"),
        ((False, None, None), "bbb"),
        ((False, False, False), "---"),
    ],
)
def test_who_works(said, expected):
    marks = [Mark(frame, "aba"[frame], (0, 0), None, said[frame]) for frame in range(3)]
    assert "".join(working_at(marks, frame) or "-" for frame in range(3)) == expected


def test_missing_extra_is_named(refused, command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "extra `label`" in refused(*command)
    assert not (tmp_path / "data").exists()


@pytest.mark.slow
def test_sam_runs_from_a_folder_and_bad_weights_are_refused(
    surgatt, refused, command, tmp_path, monkeypatch
):
    """With random weights and a small picture, so only the way through the library is checked."""
    transformers = pytest.importorskip("transformers")
    monkeypatch.setitem(sam._SIDES, "cpu", 128)
    weights = tmp_path / "sam"
    command = (*command, "--device", "cpu", "--every", 15, "--weights", weights)
    assert "cannot be read" in refused(*command)
    weights.mkdir()
    assert "not a folder with a config.json" in refused(*command)
    config = transformers.Sam2VideoConfig(memory_attention_num_layers=1)
    config.save_pretrained(weights)
    assert "cannot be read" in refused(*command)
    transformers.Sam2VideoModel(config).save_pretrained(weights)
    (tmp_path / "marks.csv").write_text(MARKS.replace(",,,yes", ",0.1,0.7,"))
    assert surgatt(*command).startswith("4 frames")
    assert len(list((tmp_path / "data/masks/train/clip").iterdir())) == 4


@pytest.mark.slow
def test_page_saves_the_marks_that_were_dragged(surgatt, clip, tmp_path):
    name = '=<b>"clamp", 2'
    assert "clip.html" in surgatt("label", clip, "--out", tmp_path)
    with pytest.importorskip("browsing").chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "review/clip.html").as_uri())
        page.wait_for_selector(f"canvas[width='{SIZE[0]}']")
        area = page.locator("canvas").bounding_box()

        def pixel(x, y):
            return area["x"] + x * area["width"], area["y"] + y * area["height"]

        page.mouse.click(*pixel(0.1, 0.1))
        page.mouse.click(*pixel(0.7, 0.3))  # It replaces the first.
        page.fill("#slider", "2")
        page.fill("#name", name)
        page.select_option("#working", "1")
        page.mouse.move(*pixel(0.35, 0.7))
        page.mouse.down()
        page.mouse.move(*pixel(0.1, 0.7))
        page.mouse.up()
        assert name in page.inner_text("ul")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "marks.csv")

    def near(*place):
        return pytest.approx(place, abs=0.01)

    assert read_marks(tmp_path / "marks.csv") == [
        (0, "hook", near(0.7, 0.3), None, None),
        (10, name, near(0.35, 0.7), near(0.1, 0.7), True),
    ]
