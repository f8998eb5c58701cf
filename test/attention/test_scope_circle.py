"""The scope's circle, on screens that show more than a round picture."""

import cv2
import numpy as np
import pytest
from rendering import render

from surgatt_ros.attention.scope_circle import Circle, CircleFinder, find_circle
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source

SIZE = (640, 360)
CIRCLE = (0.46, 0.53, 0.38)
EXPECTED = pytest.approx((*CIRCLE, CIRCLE[2] * 16 / 9), abs=0.006)
WHOLE = (0.5, 0.5, 2)


def with_inset(image, left, top, width, height, circle=WHOLE):
    image = image.copy()
    image[top : top + height, left : left + width] = render(None, (width, height), circle)
    return image


def watch(images, step_s=0.5):
    finder = CircleFinder()
    return [finder.update(image, number * step_s) for number, image in enumerate(images)]


@pytest.mark.parametrize(
    "insets",
    [
        [(446, 8, 186, 105)],
        [(0, 200, 213, 160)],
        [(470, 110, 160, 120)],
        [(400, 220, 240, 135, (0.5, 0.5, 0.4))],  # Another scope's picture.
        [(10, 10, 160, 90), (450, 250, 180, 100)],
        [(0, 320, 640, 40)],
    ],
    ids=["top right", "bottom left", "side", "round", "two", "menu bar"],
)
def test_an_inset_over_the_rim_leaves_the_circle(insets):
    image = render(size=SIZE, circle=CIRCLE)
    for inset in insets:
        image = with_inset(image, *inset)
    assert find_circle(image) == EXPECTED


def test_a_picture_between_black_bars_has_no_circle():
    image = render(size=SIZE, circle=WHOLE)
    image[:, :80] = image[:, -80:] = 0
    assert find_circle(image) is None


@pytest.mark.parametrize("squeezed", [True, False])
@pytest.mark.parametrize(("crop", "axis"), [("left", 1), ("right", 1), ("top", 0), ("bottom", 0)])
def test_each_eye_of_a_stereo_pair_has_its_circle(crop, axis, squeezed):
    eyes = [render(size=SIZE, circle=CIRCLE), render(size=SIZE, circle=(0.55, 0.5, 0.3))]
    pair = np.concatenate(eyes if crop in ("left", "top") else eyes[::-1], axis)
    frame = cv2.resize(pair, SIZE, interpolation=cv2.INTER_AREA) if squeezed else pair
    assert find_circle(cut_picture(frame, Framing(crop=crop)).pixels) == EXPECTED


@pytest.mark.parametrize("size", [(360, 640), (400, 420), (840, 360)])
def test_a_round_picture_in_a_tall_or_wide_image_stays_round(size):
    radius = 0.55 * min(size)
    found = find_circle(render(size=size, circle=(0.5, 0.5, radius / size[0])))
    assert found == pytest.approx((0.5, 0.5, radius / size[0], radius / size[1]), abs=0.01)


@pytest.mark.parametrize(
    ("zoomed", "bars_px"),
    [(WHOLE, 0), ((0.4, 0.53, 0.62), 0), (WHOLE, 80)],
    ids=["filled", "black corners on one side", "between bars"],
)
def test_a_circle_is_forgotten_after_a_zoom_and_found_again(zoomed, bars_px):
    wide, close = (render(size=SIZE, circle=circle) for circle in (CIRCLE, zoomed))
    close[:, :bars_px] = close[:, SIZE[0] - bars_px :] = 0
    seen = watch([wide] * 10 + [close] * 10 + [wide])
    assert (seen[9], seen[19], seen[20]) == (EXPECTED, Circle(), EXPECTED)


def test_darkness_and_flashes_leave_the_circle():
    image = render(size=SIZE, circle=CIRCLE)
    dark, flash = with_inset(image * 0, 400, 0, 240, 180), np.full_like(image, 255)
    seen = watch([image] * 4 + [dark] * 60 + ([flash] * 3 + [image] * 5) * 4)
    assert all(circle == EXPECTED for circle in seen)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["VID15_1911", "VID26_213"])
def test_real_circle_is_steady_in_glare_and_under_an_inset(real_data, name):
    frames = open_source(real_data / "clips" / f"{name}.mp4").frames()
    images = [frame.image for frame in frames if frame.number % 13 == 0]
    centres = np.array(watch(images) + watch(with_inset(i, 20, 300, 280, 160) for i in images))
    assert np.ptp(centres[:, :2], axis=0).max() < 0.015
