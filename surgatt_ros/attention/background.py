"""Whether the picture's background has moved, whatever an instrument, a clock or noise does."""

from typing import Any

import cv2
import numpy as np

from surgatt_ros.data.frames.images import Pixels

_SIZE, _CELLS = (80, 48), (10, 6)
_LIT = 25
_MARGIN = np.ones((3, 3), np.uint8)  # The rim of the scope's circle never moves.
_MIN_TEXTURE = 0.8  # In grey levels a pixel. A smoother cell cannot tell motion from noise.
_STILL_PX = 0.5
_MIN_STILL_SHARE = 0.15  # Of the lit cells, so that text on a blank picture decides nothing.


class Background:
    """Compares each frame with the last one in which it moved, so a slow drift adds up."""

    def __init__(self) -> None:
        self._key: Any = None
        self._texture: Any = None
        self._textured: Any = None
        self._needed = 0.0

    def is_still(self, image: Pixels) -> bool:
        """False if it has moved, or if it is too blank to tell."""
        grey: Any = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        while grey.shape[1] >= 2 * _SIZE[0] and grey.shape[0] >= 2 * _SIZE[1]:
            grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
        grey = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA)
        if self._key is not None:
            change = _by_cell(cv2.absdiff(grey, self._key))
            still = np.count_nonzero(self._textured & (change < _STILL_PX * self._texture))
            if still > self._needed:
                return True
        # An edge that runs along the motion shows none, so the weaker direction counts.
        across, down = (_by_cell(cv2.absdiff(grey, np.roll(grey, 1, axis))) for axis in (1, 0))
        lit = _by_cell(cv2.erode((grey > _LIT).view(np.uint8), _MARGIN)) > 0.95
        self._key, self._texture = grey, np.minimum(across, down)
        self._textured = lit & (self._texture > _MIN_TEXTURE)
        self._needed = max(np.count_nonzero(self._textured) / 2, _MIN_STILL_SHARE * lit.sum())
        return False


def _by_cell(values: Any) -> Any:
    return cv2.resize(values.astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)
