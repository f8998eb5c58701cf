"""The scope between a render and its image: exposure, the circular mask, smoke and noise."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.virtual_arm import FIELD_OF_VIEW_DEG
from surgatt_ros.data.frames.images import Pixels

SIZE = WIDTH, HEIGHT = 640, 360
FOCAL_PX = Camera.from_field_of_view(FIELD_OF_VIEW_DEG, WIDTH / HEIGHT).focal[0] * WIDTH
CIRCLE_RADIUS = 0.42
"""In image widths. As on real scopes, the top and the bottom of the circle are cut off."""
_NOISE_LEVELS = 2.0  # The deviation of the sensor's noise, in grey levels.
_SPARE = 64  # One picture of noise serves every frame, shifted by up to so many pixels.


def project(points: Array) -> Array:
    """From the camera's frame to the image, in widths from its centre."""
    return points[..., :2] / np.maximum(points[..., 2:], 1e-4) * FOCAL_PX / WIDTH


def is_in_view(places: Array) -> NDArray[np.bool_]:
    """Whether each place, in widths from the centre, is inside the circle and the image."""
    in_circle = np.linalg.norm(places, axis=-1) <= CIRCLE_RADIUS
    return in_circle & (np.abs(places[..., 1]) <= HEIGHT / WIDTH / 2)


def expose(image: Pixels, brightness: float) -> Pixels:
    """Scale to a mean level, as a camera's automatic exposure does."""
    return cast(Pixels, cv2.convertScaleAbs(image, alpha=brightness / (image[::8, ::8].mean() + 1)))


class Optics:
    """One seed's vignetting, brightness, noise and clouds of smoke."""

    def __init__(self, rng: Generator, brightest: float = 120) -> None:
        self._rng = rng
        rows, columns = np.ogrid[:HEIGHT, :WIDTH]
        radius = (
            np.hypot(columns + 0.5 - WIDTH / 2, rows + 0.5 - HEIGHT / 2) / WIDTH / CIRCLE_RADIUS
        )
        light = np.clip((1 - radius) * 90, 0, 1) * (1 - rng.uniform(0.25, 0.5) * radius**2)
        self._light = cv2.merge([(255 * light).astype(np.uint8)] * 3)
        self._brightness = rng.uniform(85, brightest)
        shape = (HEIGHT + _SPARE, WIDTH + _SPARE, 3)
        self._noise = rng.normal(0, _NOISE_LEVELS, shape).round().astype(np.int8)
        self._clouds = rng.random((6, 24), np.float32)

    def develop(self, render: Pixels, smoke: float = 0.0, time_s: float = 0.0) -> Pixels:
        """The picture of a render. `smoke` is from 0 to 1, and drifts with `time_s`."""
        image = cv2.GaussianBlur(expose(render, self._brightness), (3, 3), 0.6 + smoke)
        if smoke > 0:
            drift = np.array([[WIDTH / 8, 0, -60 * time_s], [0, HEIGHT / 5, 0]])
            clouds = cv2.warpAffine(
                self._clouds, drift, SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_WRAP
            )
            haze = np.clip(smoke * (0.8 + 0.3 * clouds), 0, 1)
            image = cv2.blendLinear(np.full_like(image, 175), image, haze, 1 - haze)
        top, left = self._rng.integers(_SPARE, size=2)
        noise = self._noise[top : top + HEIGHT, left : left + WIDTH]
        image = cv2.multiply(image, self._light, scale=1 / 255)
        return cast(Pixels, cv2.add(image, noise, dtype=cv2.CV_8U))
