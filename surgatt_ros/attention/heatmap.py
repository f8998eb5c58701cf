"""The decaying attention heatmap (Eq. 13-16)."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.boxes import Box

Map = NDArray[np.float32]
PAPER_SIZE = (960, 540)


@dataclass(frozen=True)
class HeatmapSettings:
    decay: float = 0.22
    """The paper's alpha: the share that is lost in one `frame_s`."""
    frame_s: float = 1 / 25
    sigma_per_side: float = 0.45
    blur_taps: int = 9
    percentile: float = 99.5


class Heatmap:
    """Accumulates boxes. It is normalised, so it does not fade: validity must not come from it."""

    def __init__(
        self, size: tuple[int, int] = PAPER_SIZE, settings: HeatmapSettings | None = None
    ) -> None:
        self.size = size
        self._settings = settings or HeatmapSettings()
        self._blur = cv2.getGaussianKernel(
            self._settings.blur_taps, 0.15 * self._settings.blur_taps + 0.35
        )[:, 0]
        self._smoothed: Map = np.zeros(size[::-1], np.float32)

    def reset(self) -> None:
        self._smoothed[:] = 0

    def update(self, boxes: Iterable[Box], elapsed_s: float) -> Map:
        """Add one frame's boxes, `elapsed_s` after the last frame, and return the map in 0..1."""
        settings, (width, height) = self._settings, self.size
        kept = (1 - settings.decay) ** (max(elapsed_s, 1e-3) / settings.frame_s)
        self._smoothed *= kept  # Eq. 14: an empty frame only decays.
        for box in boxes:
            # A box stands for every frame since the last, so dropped frames change no dynamics.
            gain = (
                (1 - kept) / settings.decay / max(box.width * width * box.height * height, 1) ** 0.5
            )
            down = self._profile(box.y, box.height, height) * np.float32(gain)
            self._smoothed += np.outer(down, self._profile(box.x, box.width, width))
        ceiling = max(float(np.percentile(self._smoothed, settings.percentile)), 1e-8)  # Eq. 16
        return np.minimum(self._smoothed / np.float32(ceiling), np.float32(1))

    def _profile(self, centre: float, side: float, pixels: int) -> Map:
        """Eq. 13 and 15 along one axis: the kernel and the blur are both separable."""
        sigma = max(1.0, self._settings.sigma_per_side * side * pixels)
        offset = np.arange(pixels) - centre * pixels
        profile = np.exp(-0.5 * (offset / sigma) ** 2) * (np.abs(offset) <= 3 * sigma)
        padded = np.pad(profile, len(self._blur) // 2, mode="reflect")
        return np.convolve(padded, self._blur, mode="valid").astype(np.float32)


def centroid(heatmap: Map) -> tuple[float, float] | None:
    """The map's centre of mass in fractions of the image, or None if the map is empty."""
    columns, rows = heatmap.sum(0, dtype=np.float64), heatmap.sum(1, dtype=np.float64)
    if columns.sum() <= 0:
        return None
    x, y = (np.average(np.arange(len(m)), weights=m) / len(m) for m in (columns, rows))
    return float(x), float(y)
