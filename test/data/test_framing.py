from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.errors import InputError, SettingError

IMAGE = np.random.default_rng(0).integers(1, 256, (40, 80, 3), np.uint8)


def raw(data, encoding, step):
    shape = {"height": 40, "width": 80, "step": step, "is_bigendian": False}
    return SimpleNamespace(encoding=encoding, data=data.tobytes(), **shape)


def test_padded_and_cropped_frame_is_not_copied():
    message = raw(np.pad(IMAGE.reshape(40, -1), ((0, 0), (0, 7))), "bgr8", 247)
    picture = cut_picture(decode_image(message), Framing(crop="right"))
    assert (picture.pixels == IMAGE[:, 40:]).all()
    assert np.shares_memory(picture.pixels, np.frombuffer(message.data, np.uint8))
    assert picture.in_whole(0.5, 0.25, 0.2, 0.2) == pytest.approx((0.75, 0.25, 0.1, 0.2))
    spread = picture.spread(np.full((20, 20), 255, np.uint8))
    assert (spread.shape, spread[:, :10].max(), spread[:, 10:].min()) == ((10, 20), 0, 255)


def test_masks_are_in_fractions_of_the_whole_image():
    framing = Framing(crop="right", masks=(0.4, 0, 0.2, 0.25, 0, 0.5, 0.1, 0.5))
    expected = IMAGE[:, 40:].copy()
    expected[:10, :8] = 0
    assert (cut_picture(IMAGE, framing).pixels == expected).all()
    assert IMAGE.all()


def test_masks_cover_every_pixel_that_they_touch_and_deinterlacing_smears_none_out():
    image = np.zeros((40, 80, 3), np.uint8)
    image[10:21, 10:21] = 255
    masks = (10.6 / 80, 10.6 / 40, 9.8 / 80, 9.8 / 40)
    for deinterlace in (False, True):
        assert not cut_picture(image, Framing(masks=masks, deinterlace=deinterlace)).pixels.any()


def test_deinterlacing_keeps_one_field():
    combed = np.zeros((40, 80, 3), np.uint8)
    combed[::2, 10:20] = combed[1::2, 50:60] = 200
    pixels = cut_picture(combed, Framing(deinterlace=True)).pixels
    assert (pixels.shape, pixels[:, 10:20].min(), pixels[:, 20:].max()) == (combed.shape, 200, 0)


def test_twelve_bits_in_sixteen_fill_the_range():
    words = IMAGE[..., 0].astype("<u2") << 4
    packed = SimpleNamespace(format="mono16; png compressed", data=cv2.imencode(".png", words)[1])
    for message in (raw(words, "mono16", 160), packed):
        assert (decode_image(message, significant_bits=12) == IMAGE[..., :1]).all()


def test_compressed_mosaic_gets_its_colour():
    mosaic = np.tile(np.array([[200, 90], [90, 40]], np.uint8), (20, 40))
    data = cv2.imencode(".png", mosaic)[1]
    message = SimpleNamespace(format="bayer_rggb8; png compressed ", data=data)
    assert (decode_image(message) == (40, 90, 200)).all()


def test_tiny_picture_is_refused():
    with pytest.raises(InputError, match="8x40 pixels"):
        cut_picture(IMAGE, Framing(crop=(0, 0, 0.1, 1)))


@pytest.mark.parametrize(
    "values", [{"crop": (0, 0, 960, 540)}, {"masks": (0.1, 0.1, 0.1)}, {"masks": (0, 0, 0, 1)}]
)
def test_rectangles_must_be_fractions(values):
    with pytest.raises(SettingError, match="left, top, width and height"):
        Framing.parse(values)
