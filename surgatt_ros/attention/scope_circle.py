"""The scope's circle: the part of the image that holds the picture."""

import math
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.frames.images import Pixels

_WIDTH = 240
_TOLERANCE_PX = 1.2
_TRIPLES = np.random.default_rng(0).random((96, 3))
_REFIT_S = 0.5
_STEADY_REFIT_S = 2.0
_STEADY = 0.01  # Of the image, between a fit and the median.


class Content(NamedTuple):
    """A circle, in fractions of the image's width and height. The default is the whole image."""

    x: float = 0.5
    y: float = 0.5
    radius_x: float = 0.5
    radius_y: float = 0.5


def find_circle(image: Pixels) -> Content | None:
    """Fit a circle to the edge of the lit area. None if that edge is not clearly circular."""
    height = max(16, round(_WIDTH * image.shape[0] / image.shape[1]))
    blue, green, red = cv2.split(cv2.resize(image, (_WIDTH, height)))
    light = cv2.medianBlur(cv2.max(cv2.max(blue, green), red), 3)
    corners = light[np.ix_([2, 5, -6, -3], [2, 5, -6, -3])]
    lit = (light > min(median(corners.ravel().tolist()), 40) + 7).astype(np.uint8)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return None
    # The largest outline is the picture's. The others are text and logos.
    points = max(outlines, key=cv2.contourArea)[:, 0].astype(np.float64)
    points = points[((points > 2) & (points < (_WIDTH - 3, height - 3))).all(1)]
    if len(points) < height / 2:
        return None
    circles = _fit(points[(_TRIPLES * len(points)).astype(int)])
    centre_x, centre_y, radii = circles.T.astype(np.float32)[..., None]
    across, down = points.T.astype(np.float32, order="C")
    beyond = cv2.magnitude(across - centre_x, down - centre_y) - radii
    # Dark tissue pulls the outline inwards, but nothing is lit outside the true circle.
    on_edge = np.abs(beyond) < _TOLERANCE_PX
    edge = points[on_edge[np.argmax(on_edge.sum(1) - 3 * (beyond > 2 * _TOLERANCE_PX).sum(1))]]
    if len(edge) < max(height / 2, 0.3 * len(points)):
        return None
    x, y, radius = _fit(edge[None])[0].tolist()
    surrounded = np.linalg.norm((edge - (x, y)).mean(0)) < 0.85 * radius
    plausible = abs(x / _WIDTH - 0.5) < 0.2 and abs(y / height - 0.5) < 0.2 and radius > height / 4
    if not (surrounded and plausible):
        return None
    return Content((x + 0.5) / _WIDTH, (y + 0.5) / height, radius / _WIDTH, radius / height)


def _fit(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Least-squares circles (N, 3), as x, y and radius, through N sets of points (N, P, 2)."""
    terms = np.concatenate([2 * points, np.ones_like(points[..., :1])], 2)
    squares = (points**2).sum(2, keepdims=True)
    normal = terms.transpose(0, 2, 1)
    x, y, rest = np.linalg.solve(normal @ terms + 1e-6 * np.eye(3), normal @ squares)[..., 0].T
    return np.stack([x, y, np.sqrt(np.maximum(rest + x * x + y * y, 0))], 1)


class ContentFinder:
    """The median of the last few fits. The circle is the optics', so it hardly moves.

    A fit delays its frame, so fits are rare for as long as they agree.
    """

    def __init__(self) -> None:
        self._fits: list[Content] = []
        self._due_s = -np.inf
        self._content = Content()

    def update(self, image: Pixels, time_s: float) -> Content:
        if time_s >= self._due_s:
            self._due_s = time_s + _REFIT_S
            if circle := find_circle(image):
                self._fits = [*self._fits[-6:], circle]
                self._content = Content(*map(median, zip(*self._fits, strict=True)))
                if len(self._fits) > 2 and math.dist(circle, self._content) < _STEADY:
                    self._due_s = time_s + _STEADY_REFIT_S
        return self._content
