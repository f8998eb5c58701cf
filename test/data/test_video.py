"""Video files are read as a player shows them."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from streaming import ENCODERS, encoder_options, number_of, numbered

from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.frames.video import VideoWriter


def write(path, images, codec="h264", b_frames=0, rate=30, ticks=None, **settings):
    options = encoder_options(codec, b_frames) if codec in ENCODERS else {"bf": str(b_frames)}
    with av.open(path, "w") as container:
        stream = container.add_stream(ENCODERS.get(codec, codec), rate, options)
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = "yuvj420p" if codec == "mjpeg" else "yuv420p", 10**6
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = ticks[number] if ticks else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def marked():
    """Bright at the top left alone."""
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 255
    return image


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),  # As a phone held upright writes it.
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_the_display_matrix_is_applied(tmp_path, matrix, shown):
    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = write(tmp_path / "a.mp4", [marked()] * 2)
    before, _, after = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(before + packed(*matrix) + after)
    for frame in open_source(path).frames():
        assert np.array_equal(frame.image > 127, shown(marked()) > 127)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
def test_pixels_become_square(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", [marked()] * 9, sample_aspect_ratio=Fraction(3, 2))
    image = next(open_source(path).frames()).image
    assert (image.shape, (image[4, :, 0] > 127).sum()) == ((48, 96, 3), 48)


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("avi", "h264"), ("avi", "mpeg4"), ("h264", "h264"), ("hevc", "h265"), ("ts", "h264")],
)
def test_frames_have_their_times_from_any_start(tmp_path, suffix, codec, b_frames):
    images = [numbered(n) for n in range(30)]
    source = open_source(write(tmp_path / f"a.{suffix}", images, codec, b_frames))
    assert (source.count, source.fps) == (30, 30)
    for first in (0, 23):
        found = [
            (f.number, round(f.time_s * 30, 3), number_of(f.image))
            for f in source.frames(first / 30)
        ]
        assert found == [(n, n, n) for n in range(first, 30)]


def test_an_avi_keeps_the_gap_of_dropped_frames(tmp_path):
    ticks = [0, 1, 2, 3, 9, 10]
    source = open_source(write(tmp_path / "a.avi", [numbered(0)] * 6, "mjpeg", ticks=ticks))
    assert [frame.time_s * 30 for frame in source.frames()] == pytest.approx(ticks)


def test_a_bare_stream_without_a_rate_takes_the_given_one(tmp_path):
    source = open_source(write(tmp_path / "a.mjpeg", [numbered(0)] * 3, "mjpeg"), fps=10)
    assert [frame.time_s for frame in source.frames()] == [0, 0.1, 0.2]


def test_written_frames_keep_uneven_times(tmp_path):
    times_s = np.cumsum([0] + [0.02] * 10 + [0.5] * 10 + [0.001, 7])
    with VideoWriter(tmp_path / "a.mp4", 25) as video:
        for time_s in times_s:
            video.write(marked(), 100 + time_s)
    with av.open(tmp_path / "a.mp4") as container:
        assert [frame.time for frame in container.decode()] == pytest.approx(times_s, abs=1e-4)
    assert open_source(tmp_path / "a.mp4").count == len(times_s)
