"""An instrument's label, from its mask."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Tool

Mask = NDArray[np.bool_]

_MIN_PIXELS = 40  # A smaller part shows no direction.
_END_WIDTHS = 2.6  # The working end's length in shaft widths, where no mask gives it.
_TIP_SHARE = 0.94  # What lies this far out is averaged, so open jaws have their tip between them.
_GAP_WIDTHS = 0.02  # Parts that are this near each other are one.
_STRAY_SHARE = 0.1  # Of the largest part's area.


def tool_from_mask(whole: Mask, end: Mask | None = None, name: str = "") -> Tool | None:
    """`whole` is one instrument with its shaft, and `end` its jaws and wrist, if they are known.

    None if too little of its working end shows.
    """
    size = np.array(whole.shape[::-1], float)
    points = _points(whole)
    if len(points) < _MIN_PIXELS or (end is not None and end.sum() < _MIN_PIXELS):
        return None
    radii = cv2.distanceTransform(whole.astype(np.uint8), cv2.DIST_L2, 3)[whole]
    if end is None:
        shaft = _axis(points, _entry(points, size) - points.mean(0))
        along = points @ shaft - (points @ shaft).min()
        width = 2 * radii.max()
        for _ in range(3):  # The shaft widens towards the camera, so close in on the end.
            width = 2 * radii[along <= (_END_WIDTHS + 1) * width].max()
        in_end = along <= _END_WIDTHS * width
    else:
        in_end = end[whole]
    working, behind = points[in_end], points[~in_end]
    has_shaft = len(behind) >= max(_MIN_PIXELS, len(working) // 4)
    outwards = behind.mean(0) if has_shaft else _entry(points, size)
    shaft = _axis(behind if has_shaft else points, outwards - working.mean(0))
    joint = working[(working @ shaft) >= np.quantile(working @ shaft, 0.9)].mean(0)
    reach = np.linalg.norm(working - joint, axis=1)
    tip = working[reach >= _TIP_SHARE * reach.max()].mean(0)
    box = Box.from_corners(*np.append(working.min(0) / size, working.max(0) / size).tolist())
    x, y = (tip / size).tolist()
    if not has_shaft:
        return Tool(name, box, (x, y))
    beside = np.linalg.norm(behind - joint, axis=1)
    width = 2 * radii[~in_end][beside <= beside.min() + 2.5 * radii.max()].max()
    return Tool(name, box, (x, y), (float(shaft[0]), float(shaft[1])), float(width / size[0]))


def without_strays(mask: Mask) -> Mask:
    """A speck far from the instrument would be taken for its tip."""
    reach = np.ones((1 + round(_GAP_WIDTHS * mask.shape[1]),) * 2, np.uint8)
    count, parts = cv2.connectedComponents(cv2.dilate(mask.astype(np.uint8), reach))
    areas = np.bincount(parts[mask], minlength=count)
    kept: Mask = mask & (areas >= _STRAY_SHARE * areas.max())[parts]
    return kept


def _points(mask: Mask) -> Any:
    return np.argwhere(mask)[:, ::-1] + 0.5


def _entry(points: Any, size: Any) -> Any:
    """Where the instrument comes into the picture: its part that is furthest from the middle."""
    offsets = np.abs(points / size - 0.5)
    remoteness = offsets.max(1) + 0.5 * np.linalg.norm(offsets, axis=1)
    return points[remoteness >= np.quantile(remoteness, 0.93)].mean(0)


def _axis(points: Any, towards: Any) -> Any:
    """The unit vector along the points that agrees with `towards`; or that, if they are a stub."""
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    axis = axes[:, 1] * np.copysign(1, axes[:, 1] @ towards)
    chosen = axis if spreads[1] > 5 * spreads[0] else towards
    return chosen / max(np.linalg.norm(chosen), 1e-9)
