import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
import yaml
from bagging import FRAME_NS, START_NS, frames, message, write_bag
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from surgatt_ros.data.bags import writer as bag_writer
from surgatt_ros.data.bags.reader import BagReader, find_bags, typestore
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.errors import InputError

TOPIC = "/scope/image_raw"
PICTURES = np.random.default_rng(0).integers(0, 256, (120, 48, 64, 3), np.uint8)
FORMATS = [
    *(("mcap", mode) for mode in (None, "storage", "file", "message")),
    *(("sqlite3", mode) for mode in (None, "file", "message")),
    *(("ros1", mode) for mode in (None, "bz2", "lz4")),
]


def camera_bag(folder, storage="mcap", compression=None, pictures=PICTURES):
    path = folder / ("run.bag" if storage == "ros1" else "run")
    return write_bag(path, frames(pictures, ros1=storage == "ros1"), storage, compression)


def storage_file(bag):
    return next(bag.glob("run.*")) if bag.is_dir() else bag


def pixels(path):
    return np.array([frame.image for frame in open_source(path).frames()])


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_every_format_gives_every_frame(tmp_path, storage, compression):
    bag = camera_bag(tmp_path, storage, compression)
    for path in (bag, storage_file(bag)):
        source = open_source(path)
        assert (source.count, source.fps, BagReader(path).losses) == (120, 25, [])
        assert np.array_equal(pixels(path), PICTURES)


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
@pytest.mark.parametrize("zeros", [0, 5000])
def test_cut_bag_gives_what_came_before_the_cut(tmp_path, storage, compression, zeros, caplog):
    bag = camera_bag(tmp_path, storage, compression)
    data = storage_file(bag).read_bytes()
    storage_file(bag).write_bytes(data[: len(data) * 6 // 10] + bytes(zeros))
    found = pixels(bag)
    assert 55 <= len(found) <= 74  # A compressed block that was begun is lost whole.
    whole = len(found) - bool(zeros) * (15 if compression else 1)  # Zeros can pass for pixels.
    assert np.array_equal(found[:whole], PICTURES[:whole])
    assert "cut short" in caplog.text
    if storage != "ros1" and not zeros:
        assert f"lost: {120 - len(found)} on {TOPIC}" in caplog.text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_no_cut_or_flipped_byte_gives_anything_but_frames_or_a_plain_error(tmp_path, storage):
    file = storage_file(camera_bag(tmp_path, storage, pictures=PICTURES[:6, :16, :16]))
    data, rng, read = file.read_bytes(), np.random.default_rng(1), 0
    for at in rng.integers(0, len(data), 60):
        for damaged in (data[:at], data[:at] + rng.bytes(8) + data[at + 8 :]):
            file.write_bytes(damaged)
            try:
                read += len(list(open_source(file).frames()))
            except InputError as error:
                assert file.name in str(error)
    assert read > 200


def test_sqlite_rows_are_found_although_the_pages_that_lead_to_them_are_cut_off(tmp_path):
    pictures = np.tile(PICTURES[:, :30, :30], (6, 1, 1, 1))
    file = storage_file(camera_bag(tmp_path, "sqlite3", pictures=pictures))
    file.write_bytes(file.read_bytes()[: 4096 * 300])
    with closing(sqlite3.connect(file)) as database, pytest.raises(sqlite3.DatabaseError):
        database.execute("PRAGMA writable_schema=ON")
        database.execute("SELECT data FROM messages ORDER BY id").fetchone()
    found = pixels(file)
    assert len(found) > 280
    assert np.array_equal(found, pictures[: len(found)])


def test_damaged_sqlite_row_does_not_hide_the_others_on_its_page(tmp_path):
    file = storage_file(camera_bag(tmp_path, "sqlite3", pictures=PICTURES[:12]))
    data = file.read_bytes()
    overflow = data.index(PICTURES[1].tobytes()[2000:2050]) // 4096 * 4096
    file.write_bytes(data[:overflow] + bytes(4) + data[overflow + 4 :])
    assert np.array_equal(pixels(file), np.delete(PICTURES[:12], 1, 0))


def test_messages_in_sqlites_write_ahead_log_count(tmp_path):
    file = storage_file(camera_bag(tmp_path, "sqlite3", pictures=PICTURES[:3]))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    assert len(pixels(crashed)) == 6


def test_split_bag_is_read_in_order_and_names_its_missing_parts(tmp_path):
    records, bag = list(frames(PICTURES)), tmp_path / "split"
    bag.mkdir()
    for part in range(12):
        written = write_bag(tmp_path / f"split_{part}", records[10 * part : 10 * part + 10])
        shutil.move(next(written.glob("*.mcap")), bag)
    assert np.array_equal(pixels(bag), PICTURES)
    assert "metadata.yaml is missing" in BagReader(bag).losses[0]
    (bag / "split_11.mcap").write_bytes(b"")
    assert "split_11.mcap cannot be read: it is empty" in BagReader(bag).losses[0]
    assert len(pixels(bag)) == 110


@pytest.mark.parametrize("name", ["mcap/talker", "mcap/wbag", "sqlite3/talker", "sqlite3/wbag"])
def test_real_bag_gives_the_messages_that_rosbag2_counted(real_data, name):
    bag = BagReader(path := real_data / "rosbag2" / name)
    listed = yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    times = [time_ns for _, time_ns, _ in bag.messages(bag.types)]
    assert (len(times), bag.losses) == (listed["message_count"], [])
    assert times == sorted(times)


def test_real_split_bag_says_which_file_is_gone(real_data, tmp_path):
    path = shutil.copytree(real_data / "rosbag2/sqlite3/wbag", tmp_path / "wbag")
    path.chmod(0o755)
    (path / "wbag_2.db3").unlink()
    absent, short = BagReader(path).losses
    assert "wbag_2.db3" in absent
    assert " on AAA" in short


@pytest.mark.parametrize("compression", CompressionType)
def test_reference_writers_file_loses_only_its_damaged_chunk(tmp_path, compression):
    path = tmp_path / "run.mcap"
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=90_000, compression=compression)
        writer.start("ros2")
        event = writer.register_schema("lab/srv/Zoom_Event", "ros2msg", b"---\n? no definition")
        writer.add_message(
            writer.register_channel("/zoom/_service_event", "cdr", event), 1, b"?", 1
        )
        schema = writer.register_schema(kind := "sensor_msgs/msg/Image", "ros2idl", b"")
        channel = writer.register_channel(TOPIC, "cdr", schema)
        for _, time_ns, image in frames(PICTURES):
            writer.add_message(channel, time_ns, bytes(typestore().serialize_cdr(image, kind)), 0)
        writer.finish()
    assert np.array_equal(pixels(path), PICTURES)
    with path.open("r+b") as file:
        file.seek(make_reader(file).get_summary().chunk_indexes[3].chunk_start_offset + 30_000)
        file.write(b"damage")
    assert np.array_equal(pixels(path), np.delete(PICTURES, range(30, 40), 0))


def test_corrupt_frame_is_left_out_and_the_others_keep_their_numbers(tmp_path, caplog):
    records = list(frames(PICTURES[:4], jpeg=True))
    records[1][2].data = records[1][2].data[:20]
    source = open_source(write_bag(tmp_path / "run", records))
    assert [frame[:2] for frame in source.frames()] == [(0, 0), (2, 0.08), (3, 0.12)]
    assert "1 frames cannot be decoded" in caplog.text


def test_camera_clock_that_is_set_does_not_move_the_frames(tmp_path):
    records = list(frames(PICTURES[:4]))
    records[2][2].header.stamp.sec += 10**6
    times = [frame.time_s for frame in open_source(write_bag(tmp_path / "run", records)).frames()]
    assert times == [0, 0.04, 0.08, 0.12]


def test_slight_disorder_is_sorted_and_a_jump_back_is_kept(tmp_path):
    ticks = [100, 102, 101, 103, 1, 2]
    pedal = message("std_msgs/msg/Bool")
    bag = write_bag(tmp_path / "run", [("/a", START_NS + t * FRAME_NS, pedal) for t in ticks])
    found = [(time_ns - START_NS) // FRAME_NS for _, time_ns, _ in BagReader(bag).messages(["/a"])]
    assert found == [100, 101, 102, 103, 1, 2]


def test_raw_and_compressed_topics_of_one_camera_need_no_choice(tmp_path):
    both = [*frames(PICTURES[:2]), *frames(PICTURES[:2], f"{TOPIC}/compressed", jpeg=True)]
    assert BagReader(write_bag(tmp_path / "run", both)).image_topic(None) == TOPIC


def test_folder_of_bags_is_not_taken_for_a_split_bag(tmp_path):
    for name in ("trial_1.bag", "trial_2.bag"):
        write_bag(tmp_path / name, frames(PICTURES[:1], ros1=True), "ros1")
    write_bag(tmp_path / "day_2" / "trial_3", frames(PICTURES[:1]))
    assert [path.name for path in find_bags(tmp_path)] == ["trial_1.bag", "trial_2.bag", "trial_3"]
    with pytest.raises(InputError, match="several bags"):
        open_source(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_memory_does_not_grow_with_the_length(tmp_path, storage):
    def peak(laps):
        (tmp_path / str(laps)).mkdir()
        bag = camera_bag(tmp_path / str(laps), storage, pictures=np.tile(PICTURES, (laps, 1, 1, 1)))
        tracemalloc.start()
        assert sum(1 for _ in open_source(bag).frames()) == 120 * laps
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(20) < 1.1 * peak(3)


def test_writer_that_is_killed_loses_under_a_second(tmp_path):
    kind = "sensor_msgs/msg/Image"
    with closing(bag_writer.BagWriter(tmp_path / "run", {TOPIC: kind})) as bag:
        for _, time_ns, image in frames(PICTURES[:, :16, :16]):
            bag.write(TOPIC, time_ns, typestore().serialize_cdr(image, kind))
        crashed = shutil.copytree(tmp_path / "run", tmp_path / "crashed")
    assert len(pixels(crashed)) >= 120 - 25


def test_writer_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "MIN_FREE_BYTES", 2**62)
    kind = "sensor_msgs/msg/Image"
    with closing(bag_writer.BagWriter(tmp_path / "run", {TOPIC: kind})) as bag:
        for _, time_ns, image in islice(frames(PICTURES), 50):
            bag.write(TOPIC, time_ns, typestore().serialize_cdr(image, kind))
    assert "Recording has stopped" in bag.problem
    assert (len(pixels(tmp_path / "run")), BagReader(tmp_path / "run").losses) == (1, [])


def test_writer_that_cannot_write_says_so_instead_of_raising(tmp_path):
    kind = "sensor_msgs/msg/Image"
    with closing(bag_writer.BagWriter(tmp_path / "run", {TOPIC: kind})) as bag:
        shutil.rmtree(tmp_path / "run")  # As when its disk is pulled out.
        _, time_ns, image = next(frames(PICTURES))
        bag.write(TOPIC, time_ns, typestore().serialize_cdr(image, kind))
    assert bag.problem.endswith("run: No such file or directory.")
