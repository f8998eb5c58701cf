"""Frames that must not steer whatever the detector thinks, told by their colour and detail.

Each threshold lies just outside the range of the training frames that have a box.
"""

from typing import cast

import cv2
import numpy as np

from surgatt_ros.attention.heatmap import percentile
from surgatt_ros.data.frames.images import Pixels

BLACK_FRAME = "black_frame"
SMOKE = "smoke"
INSIDE_TROCAR = "inside_trocar"
OUTSIDE_BODY = "outside_body"
NO_INSTRUMENT = "no_instrument"

_SIZE = (80, 48)
_MARGIN = np.ones((7, 7), np.uint8)


def scene_problem(image: Pixels) -> str:
    """The reason why this frame shows no usable surgical field, or an empty string."""
    while image.shape[1] >= 2 * _SIZE[0] and image.shape[0] >= 2 * _SIZE[1]:  # The fast path.
        image = cast(Pixels, cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    thumbnail = cv2.resize(image, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    blue, green, red = cv2.split(thumbnail)
    brightest = np.maximum(np.maximum(blue, green), red)
    lit = brightest > 35
    inner = cv2.erode(lit.view(np.uint8), _MARGIN)
    lights = brightest[lit]
    if len(lights) < 0.08 * lit.size or not np.count_nonzero(inner):
        return BLACK_FRAME

    grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
    roughness = cv2.norm(grey, cv2.blur(grey, (5, 5)), cv2.NORM_L1, inner)
    detail = roughness / cv2.norm(grey, cv2.NORM_L1, inner)
    dimmest = np.minimum(np.minimum(blue, green), red)
    if not cv2.norm(dimmest, brightest, cv2.NORM_L1):  # A grey camera has no colour to judge by.
        return SMOKE if detail < 0.025 else ""
    tissue = np.count_nonzero((red > 1.15 * green) & (red > 1.1 * blue) & lit) / len(lights)
    # Haze adds white everywhere, so even the most saturated pixels have no dim channel.
    haze = percentile(dimmest[lit], 10) * len(lights) / cv2.norm(lights, cv2.NORM_L1)
    if (detail < 0.05 and tissue < 0.5) or haze > 0.58:
        middle = cv2.blur(brightest, (5, 5))[12:-12, 24:-24]
        return INSIDE_TROCAR if middle.min() < 0.4 * np.median(lights) else SMOKE
    return OUTSIDE_BODY if tissue < 0.15 else ""
