"""How fast each instrument moves with the camera's own motion taken out, and where films cut."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels

LONGEST_S = 0.5
"""Between frames that are further apart, motion cannot be told."""
_EVERY_S = 0.19  # In less time, slow work moves by less than the noise.
_SIZE, _SAMPLED, _THUMBNAIL = (320, 192), (128, 80), (64, 40)
_GRID = np.mgrid[0.08:0.92:11j, 0.1:0.9:7j].reshape(2, -1).T
_IN_BOX = np.mgrid[-0.3:0.3:4j, -0.3:0.3:4j].reshape(2, -1).T
_FLOW: dict[str, Any] = {"winSize": (13, 13), "maxLevel": 3, "minEigThreshold": 4e-4}
_MIN_BACKGROUND, _MIN_INSTRUMENT = 8, 3
_LIT = 25
_PARALLAX = 0.2  # An instrument is nearer than the background, so it seems to move by this more.
_FASTEST = 0.15  # In widths a second. What is faster is no more surely at work.
_SWIFT_PAN = 0.1  # In widths a second. Beyond it, blur and parallax drown an instrument's motion.
_MIN_DETAIL, _SAME_SCENE = 2.0, 0.55


class Motion:
    def __init__(self) -> None:
        self._key: Any = None
        self._key_s = 0.0
        self._detail: Any = None

    def is_cut(self, image: Pixels) -> bool:
        """Whether the middle of the last picture is nowhere in this one. Blank ones never cut."""
        grey = cv2.cvtColor(cv2.resize(image, _SAMPLED), cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        fine, broad = (cv2.boxFilter(small, cv2.CV_32F, (side, side)) for side in (3, 25))
        before, self._detail = self._detail, fine - broad
        if before is None or min(before.std(), self._detail.std()) < _MIN_DETAIL:
            return False
        likeness = cv2.matchTemplate(self._detail, before[6:-6, 16:-16], cv2.TM_CCOEFF_NORMED)
        return bool(likeness.max() < _SAME_SCENE)

    def restart(self) -> None:
        self._key = None

    def measure(
        self, image: Pixels, boxes: Sequence[Box], aspect: float, time_s: float
    ) -> tuple[list[float | None], float] | None:
        """Each box's own speed in widths a second, and the seconds of evidence that it is worth.

        None if no measurement is due, and for a box whose speed cannot be told.
        """
        span_s = time_s - self._key_s
        if self._key is not None and span_s < _EVERY_S:
            return None
        key, self._key_s = self._key, time_s
        self._key = cv2.cvtColor(cv2.resize(image, _SIZE), cv2.COLOR_BGR2GRAY)
        if key is None or not boxes:
            return None
        shifts, pan = _own_shifts(self._key, key, boxes, aspect)
        speeds = [shift and min(shift / span_s, _FASTEST) for shift in shifts]
        return speeds, span_s / (1 + (pan / span_s / _SWIFT_PAN) ** 4)


def _own_shifts(
    now: Any, before: Any, boxes: Sequence[Box], aspect: float
) -> tuple[list[float | None], float]:
    """Each box's, and the background's, in widths."""
    free = np.ones(len(_GRID), bool)
    for box in boxes:
        free &= (np.abs(_GRID - box[:2]) > np.multiply(box[2:], 0.7)).any(1)
    # The rim of the scope's circle never moves.
    dimmest = cv2.erode(cv2.resize(now, (40, 24)), np.ones((3, 3), np.uint8))
    free &= dimmest[(_GRID[:, 1] * 24).astype(int), (_GRID[:, 0] * 40).astype(int)] > _LIT
    places = np.vstack([_GRID[free], *(_IN_BOX * box[2:] + box[:2] for box in boxes)])
    points: Any = (places * _SIZE).astype(np.float32)
    earlier, found, _ = cv2.calcOpticalFlowPyrLK(now, before, points, None, **_FLOW)
    found, count = found[:, 0] > 0, int(free.sum())
    background = points[:count][found[:count]], earlier[:count][found[:count]]
    camera = _camera(*background)
    carried = points @ camera[:, :2].T + camera[:, 2]
    to_widths = np.array([1, 1 / aspect]) / _SIZE
    own, cameras = (np.hypot(*((carried - p) * to_widths).T) for p in (earlier, points))
    own = (own - _PARALLAX * cameras).clip(0)
    # A box holds background too, so its faster points speak for the instrument.
    rows = zip(*(values[count:].reshape(len(boxes), -1) for values in (own, found)), strict=True)
    kept = [np.sort(shifts[good]) for shifts, good in rows]
    pans = np.hypot(*((background[0] - background[1]) * to_widths).T)
    return (
        [float(row[len(row) * 2 // 3]) if len(row) >= _MIN_INSTRUMENT else None for row in kept],
        float(np.median(pans)) if len(pans) >= _MIN_BACKGROUND else 0.0,
    )


def _camera(points: Any, earlier: Any) -> Any:
    """The background's affine map. Over a blank one, the camera is taken to stand still."""
    if len(points) >= _MIN_BACKGROUND:
        fitted, agreeing = cv2.estimateAffine2D(points, earlier, None, cv2.RANSAC, 0.7, 100)
        if fitted is not None and agreeing.sum() >= _MIN_BACKGROUND:
            return fitted
    return np.eye(2, 3)
