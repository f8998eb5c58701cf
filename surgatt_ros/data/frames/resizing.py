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
    height, width = shape[:2]
    if width <= 2 * size[0] or height <= 2 * size[1]:
        return [size]
    # OpenCV averages an exact halving on a fast path. Any other step costs what its output does.
    if width <= 4 * size[0] and height <= 4 * size[1]:
        return [(width // 2, height // 2), size]
    return [(2 * size[0], 2 * size[1]), size]
