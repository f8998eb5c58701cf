from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.errors import InputError

BLUE, GREEN, RED = 40, 90, 200
Y, U, V = 116, 88, 180  # The same colour in BT.601's limited range.


def message(encoding, tile, padding=0, big_endian=False):
    """An 8x8 image that repeats two rows of two pixels."""
    rows = np.pad(np.tile(np.array(tile, np.uint8), (8 // len(tile), 4)), ((0, 0), (0, padding)))
    return SimpleNamespace(
        encoding=encoding,
        height=8,
        width=8,
        step=rows.shape[1],
        is_bigendian=big_endian,
        data=rows.tobytes(),
    )


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("bgr8", [[BLUE, GREEN, RED] * 2]),
        ("rgb8", [[RED, GREEN, BLUE] * 2]),
        ("bgra8", [[BLUE, GREEN, RED, 9] * 2]),
        ("rgba8", [[RED, GREEN, BLUE, 9] * 2]),
        ("8UC4", [[BLUE, GREEN, RED, 9] * 2]),
        ("16UC3", [[0, BLUE, 0, GREEN, 0, RED] * 2]),
        ("yuv422", [[U, Y, V, Y]]),
        ("yuv422_yuy2", [[Y, U, Y, V]]),
        ("bayer_rggb8", [[RED, GREEN], [GREEN, BLUE]]),
        ("bayer_bggr8", [[BLUE, GREEN], [GREEN, RED]]),
        ("bayer_gbrg8", [[GREEN, BLUE], [RED, GREEN]]),
        ("bayer_grbg8", [[GREEN, RED], [BLUE, GREEN]]),
    ],
)
def test_colour_encodings_agree(encoding, tile, padding):
    image = decode_image(message(encoding, tile, padding))
    assert image.shape == (8, 8, 3)
    assert np.abs(image.astype(int) - (BLUE, GREEN, RED)).max() <= 5


@pytest.mark.parametrize(("pixel", "big_endian"), [([1, 200], False), ([200, 1], True)])
def test_sixteen_bits_in_either_order(pixel, big_endian):
    assert (decode_image(message("mono16", [pixel * 2], big_endian=big_endian)) == 200).all()


def test_compressed():
    image = np.full((8, 8, 3), (BLUE, GREEN, RED), np.uint8)
    compressed = SimpleNamespace(format="png", data=cv2.imencode(".png", image)[1].tobytes())
    assert (decode_image(compressed) == image).all()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (message("32FC1", [[0] * 8]), "encoding '32FC1'"),
        (message("bgr8", [[0, 0]]), "no 8x8 bgr8 image"),
        (message("nv12", [[0, 0]]), "no 8x8 nv12 image"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "damaged"),
        (SimpleNamespace(format="jpeg", data=b""), "cannot be decoded"),
    ],
)
def test_unreadable_image_says_why(bad, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(bad)


@pytest.mark.parametrize(
    ("counted_in", "padding"), [("neither", 0), ("neither", 4), ("step", 4), ("height", 0)]
)
@pytest.mark.parametrize("encoding", ["nv12", "NV21", "nv16", "nv24", "i420", "yv12"])
def test_planar_encodings(encoding, padding, counted_in):
    """The top left quarter has the colour, and the rest is grey."""

    def plane(values, across=1, down=1):
        cells = np.full((8 // down, (8 + padding) // across, len(values)), 128, np.uint8)
        cells[: 4 // down, : 4 // across] = values
        return cells.tobytes()

    data = plane([Y]) + {
        "nv12": plane([U, V], 2, 2),
        "NV21": plane([V, U], 2, 2),
        "nv16": plane([U, V], 2),
        "nv24": plane([U, V]),
        "i420": plane([U], 2, 2) + plane([V], 2, 2),
        "yv12": plane([V], 2, 2) + plane([U], 2, 2),
    }[encoding]  # fmt: skip
    step = len(data) // 8 if counted_in == "step" else 8 + padding
    height = len(data) // step if counted_in == "height" else 8
    planar = SimpleNamespace(encoding=encoding, height=height, width=8, step=step, data=data)
    expected = np.full((8, 8, 3), 130)
    expected[:4, :4] = BLUE, GREEN, RED
    assert np.abs(decode_image(planar) - expected).max() <= 5


def test_a_bgr8_frame_is_a_view_of_its_message():
    raw = message("bgr8", [[BLUE, GREEN, RED] * 2])
    assert np.shares_memory(decode_image(raw), np.frombuffer(raw.data, np.uint8))
