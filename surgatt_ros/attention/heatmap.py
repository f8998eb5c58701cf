"""The decaying attention heatmap (Eq. 13-16)."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.boxes import Box

Map = NDArray[np.float32]
PAPER_SIZE = (960, 540)  # In pixels. The paper gives its errors at this size.
FRAME_S = 1 / 25
"""Between the paper's frames."""
DECAY = 0.22
"""The paper's alpha: the share that is lost in one FRAME_S."""
_SIGMA_PER_SIDE = 0.45  # Eq. 13
_BLUR_TAPS = 9  # Eq. 15, at PAPER_SIZE.
_PERCENTILE = 99.5  # Eq. 16
_NEGLIGIBLE = 1e-30  # A value that decayed further would be denormal, and very slow to work on.


class Heatmap:
    """Accumulates boxes. It is normalised, so it does not fade: validity must not come from it."""

    def __init__(self, size: tuple[int, int] = PAPER_SIZE, blur_taps: int = _BLUR_TAPS) -> None:
        self.size = size
        self._blur = cv2.getGaussianKernel(blur_taps, 0.15 * blur_taps + 0.35).T
        self._smoothed: Map = np.zeros(size[::-1], np.float32)

    def reset(self) -> None:
        """Forget every box."""
        self._smoothed[:] = 0

    def update(self, boxes: Iterable[Box], elapsed_s: float) -> Map:
        """Add one frame's boxes, `elapsed_s` after the last frame, and return the map in 0..1."""
        width, height = self.size
        kept = (1 - DECAY) ** (max(elapsed_s, 1e-3) / FRAME_S)
        self._smoothed *= kept  # Eq. 14: an empty frame only decays.
        cv2.threshold(self._smoothed, _NEGLIGIBLE, 0, cv2.THRESH_TOZERO, self._smoothed)
        for box in boxes:
            # A box stands for every frame since the last, so dropped frames change no dynamics.
            gain = (1 - kept) / DECAY / max(box.width * width * box.height * height, 1) ** 0.5
            down = self._profile(box.y, box.height, height) * np.float32(gain)
            self._smoothed += np.outer(down, self._profile(box.x, box.width, width))
        ceiling = max(_percentile(self._smoothed, _PERCENTILE), 1e-8)
        heatmap = self._smoothed / np.float32(ceiling)
        cv2.threshold(heatmap, 1, 1, cv2.THRESH_TRUNC, heatmap)
        return heatmap

    def _profile(self, centre: float, side: float, pixels: int) -> Map:
        """Eq. 13 and 15 along one axis: the kernel and the blur are both separable."""
        sigma = max(1.0, _SIGMA_PER_SIDE * side * pixels)
        offset = np.arange(pixels) - centre * pixels
        profile = np.exp(-0.5 * (offset / sigma) ** 2) * (np.abs(offset) <= 3 * sigma)
        return cv2.filter2D(profile[None], -1, self._blur)[0].astype(np.float32)


def _percentile(values: NDArray[Any], rank: float) -> float:
    """NumPy's, in a fraction of its time: it partitions once, and has no options to sort out."""
    index, share = divmod(rank / 100 * (values.size - 1), 1)
    above = np.partition(values.ravel(), int(index))[int(index) :]
    return float(above[0]) + share * (float(above[1:].min()) - float(above[0]) if share else 0.0)


def centroid(heatmap: Map) -> tuple[float, float] | None:
    """The map's centre of mass in fractions of the image, or None if the map is empty."""
    columns, rows = heatmap.sum(0), heatmap.sum(1)
    if not columns.any():
        return None
    x, y = (
        float(np.arange(len(m)) @ m / m.sum(dtype=np.float64) / len(m)) for m in (columns, rows)
    )
    return x, y
