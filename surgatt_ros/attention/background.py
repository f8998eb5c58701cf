"""How the picture's background moves, whatever an instrument, a clock, a smear or noise does."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Background

_SIZE = (160, 96)
_GRID = np.mgrid[0.1:0.9:10j, 0.12:0.88:6j].reshape(2, -1).T
_FLOW: dict[str, Any] = {"winSize": (11, 11), "maxLevel": 2, "minEigThreshold": 5e-4}
_LIT = 25
_RIM = np.ones((9, 9), np.uint8)  # The rim of the scope's circle never moves.
_SHADING = (15, 15)  # Nor does the fall of the scope's own light.
_MIN_POINTS = 10
_ALIKE = 0.6  # A patch's error, over its contrast. Mere noise gives about 1.
_AGREEING_PX = 1.0
_STILL = 0.006  # As a fraction of the image.


class BackgroundFollower:
    """Follows a grid of points from each frame to the next."""

    def __init__(self) -> None:
        self._last: Any = None
        self._sum = self._rested = Background(0.0, 0.0, 1)
        self.is_still = False
        """Whether it lies where it last moved to, so that a slow drift adds up."""

    def reset(self) -> None:
        """Forget the last frame, as for a new video."""
        self._last = None

    def update(
        self, image: Pixels, picture: Picture, instruments: Sequence[Instrument] = ()
    ) -> Background | None:
        """In fractions of the whole image. None if the frame is too blank, or unlike the last.

        `image` is the picture at any size, and `instruments` are in fractions of it.
        """
        aspect = picture.pixels.shape[1] / picture.pixels.shape[0]
        grey: Any = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA)
        columns, rows = (_GRID * _SIZE).astype(int).T
        is_lit = cv2.erode(grey, _RIM)[rows, columns] > _LIT
        places = _GRID[is_lit & _is_clear_of(instruments, aspect)]
        before, self._last = self._last, cv2.addWeighted(grey, 2, cv2.blur(grey, _SHADING), -2, 128)
        x, y, run = self._sum
        if before is None or (shift := _shift(before, self._last, places, aspect)) is None:
            self._sum = self._rested = Background(0.0, 0.0, run + 1)
            self.is_still = False
            return None
        _, _, right, down = picture.in_whole(0, 0, *shift)
        self._sum = Background(x + right, y + down, run)
        self.is_still = math.dist(self._sum, self._rested) < _STILL
        self._rested = self._rested if self.is_still else self._sum
        return self._sum


def _is_clear_of(instruments: Sequence[Instrument], aspect: float) -> Any:
    """Which points of the grid are off every working end and its shaft."""
    is_clear = np.ones(len(_GRID), bool)
    for one in instruments:
        offsets = (_GRID - one.box[:2]) / (1, aspect)
        up_shaft = np.outer(offsets.dot(one.shaft).clip(0), one.shaft)
        radius = max(one.box[2], one.box[3] / aspect, one.shaft_width) / 2
        is_clear &= np.hypot(*(offsets - up_shaft).T) > radius
    return is_clear


def _shift(before: Any, now: Any, places: Any, aspect: float) -> tuple[float, float] | None:
    """At the image's centre, in fractions, by the turn, zoom and shift that most points share."""
    if len(places) < _MIN_POINTS:
        return None
    points: Any = (places * _SIZE).astype(np.float32)
    earlier, found, errors = cv2.calcOpticalFlowPyrLK(now, before, points, None, **_FLOW)
    columns, rows = points.astype(int).T
    contrasts = cv2.blur(cv2.convertScaleAbs(now, beta=-128), _FLOW["winSize"])[rows, columns]
    is_found = np.where(found, errors, np.float32(np.inf))[:, 0] < _ALIKE * contrasts
    if is_found.sum() < _MIN_POINTS:
        return None
    to_square = np.array([1, _SIZE[0] / _SIZE[1] / aspect], np.float32)
    centre = np.array(_SIZE, np.float32) / 2
    start, end = ((ends[is_found] - centre) * to_square for ends in (earlier, points))
    fitted, _ = cv2.estimateAffinePartial2D(start, end, None, cv2.LMEDS, maxIters=30)
    if fitted is None:
        return None
    misses = np.hypot(*(start.dot(fitted[:, :2].T) + fitted[:, 2] - end).T)
    if np.median(misses) > _AGREEING_PX:
        return None
    x, y = (fitted[:, 2] / to_square / _SIZE).tolist()
    return x, y
