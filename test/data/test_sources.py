from itertools import islice

import av
import numpy as np
import pytest
from rendering import render
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.errors import InputError


def test_video_plays_in_a_browser_and_keeps_its_time(video):
    with av.open(video) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    source = open_source(video)
    assert (source.count, source.fps) == (50, 25)
    assert [frame.time_s for frame in source.frames()] == pytest.approx(np.arange(50) / 25)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_each_container_is_read_whole_and_refused_cut(tmp_path, suffix):
    path = tmp_path / f"clip.{suffix}"
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 25, width=320, height=180)
        image = render()
        for shift in range(100):
            frame = av.VideoFrame.from_ndarray(np.roll(image, shift, 1), format="bgr24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert len(list(open_source(path).frames())) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        open_source(path)


def test_folder_is_in_the_order_of_the_last_number(tmp_path):
    for name in ("v2_frame_100.png", "v2_frame_9.JPG"):
        write_image(tmp_path / name, render())
    (tmp_path / "._v2_frame_9.JPG").write_text("a resource fork")
    frames = open_source(tmp_path, fps=50).frames()
    assert [frame[:2] for frame in frames] == [(9, 0.18), (100, 2.0)]


def test_ros1_bag_with_two_cameras(tmp_path):
    store, path = get_typestore(Stores.ROS1_NOETIC), tmp_path / "two.bag"
    kind, types = "sensor_msgs/msg/Image", store.types
    with Writer(path) as bag:
        for topic in ("/left", "/right"):
            connection = bag.add_connection(topic, kind, typestore=store)
            for second in (1, 2):
                header = types["std_msgs/msg/Header"](
                    0, types["builtin_interfaces/msg/Time"](0, 0), ""
                )
                image = types[kind](header, 1, 1, "rgb8", 0, 3, np.array([1, 2, 3], np.uint8))
                bag.write(connection, second * 10**9, store.serialize_ros1(image, kind))
    with pytest.raises(InputError, match="--topic: /left, /right"):
        open_source(path)
    frames = open_source(path, topic="right").frames()
    assert [(f.time_s, f.image.tolist()) for f in frames] == [(t, [[[3, 2, 1]]]) for t in (0, 1)]


@pytest.mark.parametrize("name", ["mcap/talker", "mcap/wbag", "sqlite3/talker", "sqlite3/wbag"])
def test_real_bag_without_images_lists_its_topics(real_data, name):
    with pytest.raises(InputError, match=r"holds no images\. Its topics: .*(/topic|AAA)"):
        open_source(real_data / "rosbag2" / name)


@pytest.mark.parametrize(
    "options", [{"g": "12"}, {"x264-params": "keyint=12:open-gop=1:b-adapt=0"}]
)
def test_late_start_gives_the_same_frames_as_reading_up_to_it(tmp_path, options):
    path = tmp_path / "clip.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, options, width=64, height=48)
        corner = render()[:48, :64]
        for shift in range(60):
            image = np.roll(corner, shift, 1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    source = open_source(path)
    every = [(*frame[:2], frame.image.tobytes()) for frame in source.frames()]
    for first in (1, 12, 23, 24, 40, 60):
        late = [(*frame[:2], frame.image.tobytes()) for frame in source.frames(first / 25)]
        assert late == every[first:]


def test_loop_repeats_the_chosen_part_on_a_clock_that_never_goes_back(video):
    schedule = Playback(start=1, duration=0.08, loop=True).schedule(open_source(video))
    played = [(lap, round(due_s, 6), frame.number) for lap, due_s, frame in islice(schedule, 5)]
    assert played == [(0, 0, 25), (0, 0.04, 26), (1, 0.08, 25), (1, 0.12, 26), (2, 0.16, 25)]
    with pytest.raises(InputError, match="after the recording's last frame"):
        next(Playback(start=2).frames(open_source(video)))
