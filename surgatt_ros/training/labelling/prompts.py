"""From a mark to the points that make a segmenter outline the whole instrument.

A very tip lies on the instrument's edge, so a point there alone gives one jaw, or the tissue.
Several sets of points are tried, and the outline that is most like an instrument wins.
"""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.labels.marks import Mark
from surgatt_ros.training.attention.masks import Mask, without_strays

# Lengths are in image widths.
_INSETS = (0.015, 0.04)  # From the tip, of the first point.
_FAN_REACH = 0.1  # From the tip, of the points that search for a shaft that is not marked,
_FAN_DIRECTIONS = 16  # in this many directions,
_FAN_KEPT = 2  # of which the best are tried further.
_BEYOND = 0.06  # Past an outline's end.
_LONG = 0.5  # An outline that is longer is no more like an instrument.
_NEAR = 0.03  # To miss the tip by this halves the likeness.
_SLENDER = 3.0  # Length over width.


def outline_instrument(mark: Mark, image: Pixels, outline: Callable[[Pixels, Any], Mask]) -> Mask:
    """`outline` takes fractions of the image. Its last call is with the points that won."""
    size = np.array(image.shape[1::-1])
    tip, width = mark.tip * size, float(size[0])

    def attempt(shaft: Any, inset: float) -> tuple[float, Any, Mask]:
        share = min(inset * width / max(math.dist(tip, shaft), 1), 0.5)
        points = (np.array([tip + (shaft - tip) * share, shaft]) / size).clip(0, 1)
        mask = without_strays(outline(image, points))
        return _likeness(mask, tip), points, mask

    if mark.shaft:
        tried, shafts = [], [mark.shaft * size]
    else:
        turns = np.exp(2j * np.pi * np.arange(_FAN_DIRECTIONS) / _FAN_DIRECTIONS)
        fan = tip + _FAN_REACH * width * np.column_stack([turns.real, turns.imag])
        tried = sorted((attempt(shaft, _INSETS[0]) for shaft in fan), key=lambda one: -one[0])
        best = [mask for score, _, mask in tried[:_FAN_KEPT] if score]
        shafts = [place for mask in best for place in _further_up(mask, tip)]
    tried += [attempt(shaft, inset) for shaft in shafts for inset in _INSETS]
    return outline(image, max(tried, key=lambda one: one[0])[1])


def _likeness(mask: Mask, tip: Any) -> float:
    """From 0 to 1: an instrument is long, slender and solid, and it ends at its tip."""
    points = np.argwhere(mask)[:, ::-1]
    if len(points) < 3:
        return 0.0
    offsets = (points - tip) / mask.shape[1]
    middle = offsets.mean(0)
    along = offsets @ middle / max(math.hypot(*middle), 1e-9)
    length, area = float(np.ptp(along)), len(points) / mask.shape[1] ** 2
    hull = cv2.contourArea(cv2.convexHull(points.astype(np.int32)))
    miss = max(-along.min(), np.linalg.norm(offsets, axis=1).min())
    return float(
        min(length / _LONG, 1)
        * min(length**2 / area / _SLENDER, 1)
        * min(len(points) / max(hull, 1), 1) ** 2
        / (1 + (miss / _NEAR) ** 2)
    )


def _further_up(mask: Mask, tip: Any) -> list[Any]:
    """Deep in the mask's further half; and beyond its end, in case that is only the wrist's."""
    points = np.argwhere(mask)[:, ::-1]
    depths = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    reach = np.linalg.norm(points - tip, axis=1)
    deep = (depths[mask] * (reach >= np.median(reach))).argmax()
    stretch = (reach.max() + _BEYOND * mask.shape[1]) / max(reach[deep], 1)
    return [points[deep], tip + (points[deep] - tip) * stretch]
