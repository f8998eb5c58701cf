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
        (SimpleNamespace(format="jpeg", data=b"junk"), "damaged"),
        (SimpleNamespace(format="jpeg", data=b""), "cannot be decoded"),
    ],
)
def test_unreadable_image_says_why(bad, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(bad)
