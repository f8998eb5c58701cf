"""Recordings as recorders leave them: with covers, in parts, with spare bits or coarse stamps."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from bagging import START_NS, frames, stamp, write_bag
from streaming import ENCODERS, encoder_options, number_of, numbered

from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.errors import InputError

MS = 10**6


def add_video(container, codec="h264", size=(64, 48), stretch=None):
    options = encoder_options(codec, 2) if codec in ENCODERS else {"qmax": "2"}
    stream = container.add_stream(ENCODERS.get(codec, codec), 25, options)
    stream.width, stream.height = size
    stream.pix_fmt = {"mjpeg": "yuvj420p", "png": "rgb24"}.get(codec, "yuv420p")
    if stretch:
        stream.codec_context.sample_aspect_ratio = stretch
    return stream


def encode(stream, numbers, first_tick=0):
    for tick, number in enumerate(numbers, first_tick):
        frame = av.VideoFrame.from_ndarray(numbered(number, (stream.width, stream.height)), "bgr24")
        frame.pts = tick
        stream.container.mux(stream.encode(frame))
    stream.container.mux(stream.encode())


def write(path, numbers, first_tick=0, **video):
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        encode(add_video(container, **video), numbers, first_tick)
    return path


def write_stills(folder, count):
    for number in range(count):
        write_image(folder / f"image_{number:03d}.jpg", numbered(31))


def assert_plays(source, count):
    """Each frame once, with its number and time, from any start."""
    assert (source.count, source.fps) == (count, 25)
    for first in (0, 9, 10, count - 3):
        found = [
            (frame.number, round(frame.time_s * 25, 3), number_of(frame.image))
            for frame in source.frames(first / 25)
        ]
        assert found == [(n, n, n) for n in range(first, count)]


def test_a_cover_that_comes_first_in_an_mp4_is_passed_over(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        video, cover = add_video(container), add_video(container, "mjpeg", (32, 32))
        cover.disposition = av.stream.Disposition.attached_pic
        encode(cover, [31])
        encode(video, range(20))
    # The cover is in the last box, `udta`. Taggers also put that box before the track.
    data = path.read_bytes()
    track, tags = (data.rindex(box) - 4 for box in (b"trak", b"udta"))
    path.write_bytes(data[:track] + data[tags:] + data[track:tags])
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.name == "mjpeg"
    assert_plays(open_source(path), 20)


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "mjpeg"), ("mov", "png")])
def test_a_cover_that_is_a_track_of_one_frame_is_passed_over(tmp_path, suffix, codec):
    with av.open(path := tmp_path / f"a.{suffix}", "w") as container:
        cover, video = add_video(container, codec, (128, 96)), add_video(container)
        encode(cover, [31])
        encode(video, range(20))
    assert_plays(open_source(path), 20)


@pytest.mark.parametrize(
    ("suffix", "codec", "second_tick", "shapes", "widths"),
    [
        ("ts", "h264", 15, [((48, 48), Fraction(4, 3)), ((96, 48), Fraction(1))], (64, 96)),
        ("ts", "h265", 0, [((64, 48), None), ((64, 48), Fraction(3, 2))], (64, 96)),
        ("ts", "mpeg2video", 15, [((48, 48), Fraction(4, 3)), ((48, 48), Fraction(1))], (64, 48)),
        ("h264", "h264", 0, [((64, 48), Fraction(2)), ((80, 48), None)], (128, 80)),
    ],
)
def test_each_frame_has_the_pixel_shape_of_its_own_part_of_a_stream(
    tmp_path, suffix, codec, second_tick, shapes, widths
):
    path, data = tmp_path / f"a.{suffix}", b""
    for first, tick, (size, stretch) in zip((0, 15), (0, second_tick), shapes, strict=True):
        numbers = range(first, first + 15)
        data += write(
            path, numbers, 50 + tick, codec=codec, size=size, stretch=stretch
        ).read_bytes()
    path.write_bytes(data)
    source = open_source(path)
    assert_plays(source, 30)
    for first in (0, 27):
        found = [frame.image.shape[1] for frame in source.frames(first / 25)]
        assert found == np.repeat(widths, 15)[first:].tolist()


@pytest.mark.parametrize(
    ("names", "codec", "stills"),
    [
        (["video_001.mp4", "video_002.mp4", "video_003.mp4"], "h264", 2),
        (["Part 9.AVI", "Part 10.AVI", "Part 11.AVI"], "mpeg4", 0),
        (["00000.ts", "00001.ts", "00002.ts"], "h265", 9),
        ([f"2025-06-15_{at}.mkv" for at in ("11-45-00", "12-00-01", "12-15-01")], "h264", 1),
    ],
)
def test_a_folder_of_parts_is_one_video(tmp_path, caplog, names, codec, stills):
    for index, name in enumerate(names):
        write(tmp_path / name, range(10 * index, 10 * index + 10), codec=codec)
    (tmp_path / f"._{names[0]}").write_text("a resource fork")
    write_stills(tmp_path, stills)
    assert_plays(open_source(tmp_path), 30)
    assert f"the 3 videos {names[0]} to {names[-1]}" in caplog.text


def test_stills_do_not_pass_for_a_long_video(tmp_path):
    write(tmp_path / "case.mp4", [0] * 400)
    write_stills(tmp_path, 12)
    assert open_source(tmp_path).count == 400


@pytest.mark.parametrize(("video", "images"), [("preview.mp4", 12), ("VIDEO/part1.mp4", 2)])
def test_a_video_that_is_not_read_is_named(tmp_path, caplog, video, images):
    write(tmp_path / video, range(20))
    write_stills(tmp_path, images)
    assert open_source(tmp_path).count == images
    assert f"and not the video {video}" in caplog.text


@pytest.mark.parametrize("names", [("left.mp4", "right.mp4"), ("v1.mp4", "v3.mp4")])
def test_videos_that_are_not_all_of_one_recording_are_refused(tmp_path, names):
    for name in names:
        write(tmp_path / name, range(3))
    write_stills(tmp_path, 2)
    with pytest.raises(InputError, match=f"{names[0]} to {names[1]}.*Name one"):
        open_source(tmp_path)


@pytest.mark.parametrize(
    ("name", "bits", "is_grey"),
    [("1.tif", 12, False), ("1.png", 10, True), ("a.mkv", 12, False), ("a.mkv", 10, True)],
)
def test_significant_bits_hold_for_files(tmp_path, name, bits, is_grey):
    image = np.random.default_rng(0).integers(0, 256, (48, 64, 1 if is_grey else 3), np.uint8)
    words = (image.astype(np.uint16) << (bits - 8) | 1).squeeze()
    if name == "a.mkv":
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream("ffv1", 25, width=64, height=48)
            stream.pix_fmt = "gray16le" if is_grey else "gbrp16le"
            given = (words, "gray16le") if is_grey else (words[..., ::-1].copy(), "rgb48le")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(*given)) + stream.encode())
    else:
        cv2.imwrite(str(tmp_path / name), words)
    (frame,) = open_source(tmp_path, significant_bits=bits).frames()
    assert frame.image.shape == (48, 64, 3)
    assert (frame.image == image).all()


def test_significant_bits_leave_eight_bit_files(tmp_path):
    write_image(tmp_path / "frames/1.png", numbered(20))
    for path in (tmp_path / "frames", write(tmp_path / "a.mp4", [20])):
        assert number_of(next(open_source(path, significant_bits=12).frames()).image) == 20


N = np.arange(100)
JITTER_MS = np.random.default_rng(0).integers(0, 30, 100)


@pytest.mark.parametrize(
    ("stamps_ms", "recorded_ms", "error_s"),
    [
        (N // 2 * 80, N * 40 + 5, 1e-6),
        (N // 3 * 120, N * 40 + JITTER_MS, 0.03),
        ((N - (N % 7 == 3)) * 40, N * 40, 1e-6),
        ((N + 15) // 25 * 1000, N * 40, 1e-6),
        (np.where(N < 30, N, np.maximum(N - 40, 30)) * 40, N * 40, 1e-6),
        (N // 2 * 80, N, 0.04),
        (N // 3 * 120, N * 80, 0.081),
    ],
    ids=["pairs", "threes", "a few", "whole seconds", "a pause", "converted", "slow simulation"],
)
def test_repeated_stamps_keep_the_recordings_time(tmp_path, stamps_ms, recorded_ms, error_s):
    records = []
    for number, (topic, _, image) in enumerate(frames([numbered(0)] * 100)):
        vars(image.header.stamp).update(stamp(START_NS + int(stamps_ms[number]) * MS))
        records.append((topic, START_NS + int(recorded_ms[number]) * MS, image))
    times_s = [frame.time_s for frame in open_source(write_bag(tmp_path / "a", records)).frames()]
    assert times_s == sorted(times_s)
    assert times_s == pytest.approx(N / 25, abs=error_s)
