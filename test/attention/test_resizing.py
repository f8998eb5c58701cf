import cv2
import numpy as np
import pytest

from surgatt_ros.data.frames.resizing import resize


@pytest.mark.parametrize("size", [(854, 480), (855, 481), (1280, 720), (1920, 1080)])
def test_resizing_averages_as_inter_area_does(size):
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    assert resize(noise, (320, 192)).std() < 0.5 * noise.std()  # One bilinear step keeps 0.67.
    picture = cv2.resize(noise[:12, :20], size)
    expected = cv2.resize(picture, (320, 192), interpolation=cv2.INTER_AREA)
    assert np.abs(resize(picture, (320, 192)) - expected.astype(int)).mean() < 1
