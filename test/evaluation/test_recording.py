"""The tables and the film that `replay` and `sim` make of their bag."""

import csv

import numpy as np
import pytest
from bagging import FRAME_NS, START_NS, frames, message, ours, stamp, write_bag

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.evaluation.runs import recording

GREY = np.full((360, 640, 3), 120, np.uint8)


def bag_of(folder, records):
    return BagReader(write_bag(folder / "bag", sorted(records, key=lambda record: record[1])))


@pytest.mark.parametrize(
    ("is_replay", "places"),
    [(False, [(0, 0.0), (2, 0.08)]), (True, [(50, 2.0), (52, 2.08)])],
)
def test_tables_have_the_frames_that_got_a_target(tmp_path, is_replay, places):
    records = list(frames([GREY] * 3, "/image/compressed", jpeg=True))
    for number in (0, 2):
        time_ns = START_NS + number * FRAME_NS
        target = ours("FovTarget", time_ns, valid=True, box_x=number / 4)
        one = message("surgatt_ros/msg/Instrument", id=7, tip_x=number / 8, shaft_width=0.125)
        found = ours("Observation", time_ns, target=target, instruments=[one], types=["hook"])
        records.append(("/attention/observation", time_ns + 10**7, found))
        if is_replay:
            given = {"source": str(50 + number), "time_ref": stamp((50 + number) * FRAME_NS)}
            shown = message(
                "sensor_msgs/msg/TimeReference", header={"stamp": stamp(time_ns)}, **given
            )
            records.append(("/replay/frame", time_ns - 1, shown))
    recording.write_tables(bag_of(tmp_path, records), tmp_path)
    for name, column, values in (
        ("attention.csv", "box_x", [0, 0.5]),
        ("instruments.csv", "tip_x", [0, 0.25]),
    ):
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert [(int(row["frame"]), float(row["time_s"])) for row in rows] == places
        assert [float(row[column]) for row in rows] == values
    assert {(row["type"], row["shaft_width"]) for row in rows} == {("hook", "0.125")}


def test_outside_view_goes_on_beside_a_silent_camera(tmp_path):
    scope = list(frames([GREY] * 6, "/image/compressed", jpeg=True))
    views = [np.full((90, 100, 3), 40 * number, np.uint8) for number in range(6)]
    outside = frames(views, f"/{recording.OUTSIDE_TOPIC}", jpeg=True)
    bag = bag_of(tmp_path, [*scope[:2], *scope[4:], *outside])
    recording.write_overlay(bag, tmp_path / "overlay.mp4", 25, 1.0)
    film = [frame.image for frame in open_source(tmp_path / "overlay.mp4").frames()]
    assert {image.shape for image in film} == {(360, 1040, 3)}
    assert [image[180, 200, 1] for image in film] == pytest.approx(range(0, 240, 40), abs=5)
    assert [image[180, 720, 1] for image in film] == pytest.approx(
        [120, 120, 0, 0, 120, 120], abs=5
    )
