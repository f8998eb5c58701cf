"""Which pictures a report shows: the moment's own, masked, and from inside the body."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from bagging import FRAME_NS, START_NS, frames, message, ours, stamp, write_bag
from masking import FACE, MASKS, decoded, masks_file, pictures, shows_name, with_name
from rendering import render

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.evaluation.runs.recording import overlays
from surgatt_ros.evaluation.thumbnails import is_operative_view

NAMED = with_name(render())


def target(number, x=0.9, after_ns=10**7):
    time_ns = START_NS + number * FRAME_NS
    found = ours("FovTarget", time_ns, valid=True, box_x=x, box_y=0.5)
    return "/attention/target", time_ns + after_ns, found


def run_bag(path, image, masks=None):
    """A run whose frames were recorded as the camera gave them. The masks come after them."""
    records = [*frames([image] * 2, "/image/compressed", jpeg=True), target(1)]
    if masks:
        note = json.dumps({"node": "perception", "parameters": {"masks": masks}})
        said = message("std_msgs/msg/String", data=note)
        records.append(("/run/parameters", START_NS + 9 * FRAME_NS, said))
    return write_bag(path, records)


def assert_hidden(images):
    assert images
    assert not any(map(shows_name, images))
    assert all(image[:, : image.shape[1] // 2].mean() > 40 for image in images)


@pytest.mark.slow
@pytest.mark.parametrize("given", ["bag", "perception", "intent"])
def test_report_and_its_moments_hide_what_is_masked(tmp_path, surgatt, given):
    bag = run_bag(tmp_path / "bag", NAMED, MASKS if given == "bag" else None)
    more = [] if given == "bag" else ["--params", masks_file(tmp_path / "p.yaml", given)]
    more += ["--recorded-only"] * (given != "perception")
    surgatt("eval", "bag", bag, "--out", tmp_path / "out", *more)
    assert_hidden(pictures(tmp_path / "out/report.html"))
    assert_hidden([cv2.imread(str(path)) for path in (tmp_path / "out/moments").iterdir()])


def test_comparison_hides_in_both_runs_what_one_masks(tmp_path, surgatt):
    for name, masks in (("a", None), ("b", MASKS)):
        bag = run_bag(tmp_path / "bags" / name, NAMED, masks)
        surgatt("eval", "bag", bag, "--recorded-only", "--out", tmp_path / name)
    assert all(map(shows_name, pictures(tmp_path / "a/report.html")))
    surgatt("eval", "compare", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "both")
    assert_hidden(pictures(tmp_path / "both/report.html"))


def test_overlay_of_a_bag_hides_what_its_nodes_masked(tmp_path):
    bag = BagReader(run_bag(tmp_path / "bag", NAMED, MASKS))
    assert_hidden([image for _, image in overlays(bag, 1.0, "")])


def test_face_stays_out_of_a_report_unless_every_picture_is_asked_for(tmp_path, surgatt):
    bag = run_bag(tmp_path / "bag", FACE)
    surgatt("eval", "bag", bag, "--recorded-only", "--out", tmp_path / "out")
    assert not pictures(tmp_path / "out/report.html")
    assert not list(tmp_path.glob("out/**/*.jpg"))
    assert "Farthest off centre" in (tmp_path / "out/report.html").read_text()
    surgatt("eval", "bag", bag, "--recorded-only", "--all-pictures", "--out", tmp_path / "all")
    assert len(pictures(tmp_path / "all/report.html")) == 1


def test_face_that_an_earlier_release_stored_stays_out_of_a_comparison(tmp_path, surgatt):
    old = shutil.copytree(Path(__file__).parents[1] / "compatibility/v1/results", tmp_path / "old")
    for path in (old / "moments").iterdir():
        cv2.imwrite(str(path), FACE)
    surgatt("eval", "compare", old, old, "--out", tmp_path / "both")
    assert not pictures(tmp_path / "both/report.html")


def test_no_close_up_of_a_face_passes_for_an_operative_view():
    for margin in range(0, 160, 20):
        part = FACE[160 - margin : 300 + margin, 200 - margin : 330 + margin]
        assert not any(is_operative_view(cv2.convertScaleAbs(part, alpha=a)) for a in (0.4, 1, 1.5))
    assert not is_operative_view(np.zeros((90, 160, 3), np.uint8))


def test_most_real_frames_pass_for_an_operative_view(real_data):
    paths = sorted((real_data / "endoscapes/images").iterdir())[::10]
    assert np.mean([is_operative_view(cv2.imread(str(path))) for path in paths]) > 0.8


@pytest.mark.slow
def test_moments_of_a_loop_show_their_own_frames(tmp_path, surgatt):
    """Three laps of 60 frames. A frame's red tells its number, and so does a moment's time."""
    lap = [np.full((90, 160, 3), (30, 30, 130 + 2 * number), np.uint8) for number in range(60)]
    worst = {7: 0.9, 60 + 20: 0.8, 120 + 41: 0.7}
    # As in a replay, each frame's JPEG is recorded after its target.
    records = [(t, ns + 2 * 10**7, m) for t, ns, m in frames(lap, "/image/compressed", jpeg=True)]
    for number in range(180):
        time_ns, kind = START_NS + number * FRAME_NS, "sensor_msgs/msg/TimeReference"
        shown = message(kind, header={"stamp": stamp(time_ns)}, source=str(number % 60))
        records += [("/replay/frame", time_ns, shown), target(number, worst.get(number, 0.5))]
    bag = write_bag(tmp_path / "bag", sorted(records, key=lambda record: record[1]))
    surgatt("eval", "bag", bag, "--recorded-only", "--out", tmp_path / "out")
    with pytest.importorskip("browsing").chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "out/report.html").as_uri())
        images = page.get_by_alt_text("Farthest off centre").all()
        shown = [decoded(image.get_attribute("src").partition(",")[2]) for image in images]
        assert all(image.evaluate("image => image.naturalWidth") == 360 for image in images)
    numbers = [(np.median(image[..., 2]) - 130) / 2 for image in shown]
    assert numbers == pytest.approx([7, 20, 41], abs=0.6)


def test_moment_whose_frame_was_not_recorded_has_no_picture(tmp_path, surgatt):
    bag = write_bag(tmp_path / "bag", [*frames([render()], "/image/compressed"), target(5)])
    surgatt("eval", "bag", bag, "--recorded-only", "--out", tmp_path / "out")
    assert not pictures(tmp_path / "out/report.html")
