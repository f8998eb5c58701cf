import numpy as np
import pytest

from surgatt_ros.data.boxes import Box
from surgatt_ros.training.attention.augment import View
from surgatt_ros.training.attention.collage import Scene, add_instruments

TISSUE = (60, 70, 170)


def pasted(seed, dark_columns=0):
    image = np.full((192, 320, 3), TISSUE, np.uint8)
    image[:, :dark_columns] = 0
    scene = Scene(image, [], np.zeros((192, 320), np.uint8))
    add_instruments(scene, [], 2, True, np.random.default_rng(seed))
    return scene


@pytest.mark.parametrize("seed", range(10))
def test_mask_and_labels_lie_on_the_pasted_instruments(seed):
    image, tools, mask = pasted(seed)
    assert tools
    assert (image[mask == 0] == TISSUE).all()
    for tool in tools:
        assert View.of(tool.box).image(mask, (32, 32)).mean() > 20


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_pasted_outside_the_scopes_circle(seed):
    image, tools, _ = pasted(seed, dark_columns=160)
    assert not image[:, :150].any()
    assert all(tool.box.x > 0.5 for tool in tools)


def test_view_of_a_part_shows_that_part_alone():
    image = np.zeros((200, 300, 3), np.uint8)
    image[100:180, 30:150] = 255
    part = Box.from_corners(0.1, 0.5, 0.5, 0.9)
    assert View.of(part).image(image, (64, 48))[1:-1, 1:-1].min() > 200
    assert View.of(part).box(part) == pytest.approx((0.5, 0.5, 1, 1))
