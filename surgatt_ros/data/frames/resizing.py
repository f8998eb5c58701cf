"""Shrinking a frame to a network's input."""

from collections.abc import Sequence
from typing import cast

import cv2

from surgatt_ros.data.frames.images import Pixels


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Stretch to (width, height) without aliasing, at a fraction of INTER_AREA's cost."""
    for step in resize_steps(image.shape, size):
        image = cast(Pixels, cv2.resize(image, step))
    return image


def resize_steps(shape: Sequence[int], size: tuple[int, int]) -> list[tuple[int, int]]:
    """The bilinear resizings that `resize` makes of an image with this shape."""
    double = (2 * size[0], 2 * size[1])
    # OpenCV averages exact halvings on a fast path, and other ratios on a slow one.
    return [double, size] if shape[1] > double[0] and shape[0] > double[1] else [size]
