from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from bagging import START_NS, stamp, write_bag
from bagging import message as bag_message
from streaming import number_of, packets

from surgatt_ros.data.bags.camera_types import TRANSPORTS
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.frames.streams import FrameDecoder, stands_alone
from surgatt_ros.errors import InputError

CODECS = pytest.mark.parametrize("codec", ["h264", "h265"])


def message(codec, sec, data):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=0))
    return SimpleNamespace(header=header, format=codec, data=data)


def shown(messages):
    """The stamp of each frame, in seconds, and the number in its pixels."""
    decoder, shots = FrameDecoder(), []
    for each in messages:
        with suppress(InputError):
            shots += decoder.add(each)
    return [(s.stamp_ns // 10**9, number_of(s.pixels())) for s in shots + decoder.finish()]


@CODECS
@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("stamped_as", ["shown", "sent"])
def test_each_frame_gets_its_own_stamp(codec, b_frames, stamped_as):
    messages = [
        message(codec, number if stamped_as == "shown" else place, data)
        for place, (number, data) in enumerate(packets(codec, b_frames=b_frames))
    ]
    assert shown(messages) == [(n, n) for n in range(30)]


@CODECS
@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_stream_joined_late_starts_at_a_key_frame(codec, b_frames):
    messages = [message(codec, *packet) for packet in packets(codec, b_frames=b_frames)]
    assert shown(messages[3:]) == [(n, n) for n in range(10, 30)]


@CODECS
def test_without_b_frames_no_frame_is_held_back(codec):
    decoder = FrameDecoder()
    assert all(len(decoder.add(message(codec, *packet))) == 1 for packet in packets(codec))


def test_parameters_may_come_apart_and_only_once():
    stream = packets("h264")
    parameters, start, _ = stream[0][1].partition(b"\x00\x00\x01\x65")
    slices = [(n, data[max(data.find(start), 0) :]) for n, data in stream]
    messages = [message("h264", *packet) for packet in [(0, parameters), *slices]]
    messages[5].data = b"junk"
    assert shown(messages) == [(n, n) for n in (*range(4), *range(10, 30))]


def test_only_key_frames_and_pictures_stand_alone():
    assert [n for n, data in packets("h264") if stands_alone(message("H.264", n, data))] == [
        0,
        10,
        20,
    ]
    assert stands_alone(message("jpeg", 0, b""))


@pytest.mark.parametrize("transport", ["compressed", "ffmpeg", "foxglove"])
def test_a_bag_that_starts_between_key_frames_plays_from_the_first(tmp_path, caplog, transport):
    def records():
        for place, (number, data) in list(enumerate(packets("h265", b_frames=2)))[4:]:
            shown_at = stamp(START_NS + number * 40_000_000)
            fields = {
                "compressed": {"header": {"stamp": shown_at}, "format": "h265"},
                "ffmpeg": {"header": {"stamp": shown_at}, "encoding": "hevc_nvenc"},
                "foxglove": {"timestamp": shown_at, "format": "h265"},
            }[transport]
            packet = bag_message(TRANSPORTS[transport], data=np.frombuffer(data, "u1"), **fields)
            yield f"/image/{transport}", START_NS + place * 40_000_000, packet

    source = open_source(write_bag(tmp_path / "bag", records()))
    found = [(round(f.time_s * 25, 6), number_of(f.image)) for f in source.frames()]
    assert found == [(n - 10, n) for n in range(10, 30)]
    assert "key frame" in caplog.text
