"""Shrinking a frame to a network's input."""

from typing import cast

import cv2

from surgatt_ros.data.frames.images import Pixels


def resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Stretch to (width, height) without aliasing, at a fraction of INTER_AREA's cost."""
    (rows, columns), (width, height) = image.shape[:2], size
    if columns > 2 * width and rows > 2 * height:
        # OpenCV averages an exact halving on a fast path. Another step costs what its output does.
        is_near = columns <= 4 * width and rows <= 4 * height
        between = (columns // 2, rows // 2) if is_near else (2 * width, 2 * height)
        image = cast(Pixels, cv2.resize(image, between))
    return cast(Pixels, cv2.resize(image, size))
