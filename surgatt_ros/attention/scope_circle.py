"""The scope's circle: the part of the image that holds the picture."""

import math
from statistics import median, median_low
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.frames.images import Pixels

_WIDTH = 240  # In pixels, at which the circle is fitted.
_TOLERANCE_PX = 1.2  # Of a point that is on the circle: a little over the outline's own steps.
_BRIGHTEST_BLACK = 40  # In grey levels, of what surrounds the circle.
_NOISE = 7  # In grey levels.
_STRAIGHT_PX = 12  # A circle keeps to one row or column for so long only at its four ends.
_MIN_SHARE = 0.4  # Of the curved outline, that must be on the circle.
_MIN_ARC = 0.4  # And how long that part must be, in image heights.
_ANGLES = np.radians(np.arange(0, 360, 2))
_RIM = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_TRIPLES = np.random.default_rng(0).random((96, 3))
_REFIT_S = 0.5  # While fits fail or disagree.
_STEADY_REFIT_S = 2.0  # While they agree.
_STEADY = 0.01  # Of the image, between a fit and the median.
_MAX_DOUBTS = 5  # Frames since the last fit in which the picture had outgrown the circle.


class Circle(NamedTuple):
    """A circle, in fractions of the image's width and height. The default is the whole image."""

    x: float = 0.5
    y: float = 0.5
    radius_x: float = 0.5
    radius_y: float = 0.5


def find_circle(image: Pixels) -> Circle | None:
    """Fit a circle to the edge of the lit area. None if that edge is not clearly circular.

    An image that is tall or very wide may be one eye of a stereo pair that was squeezed into one
    frame, to half its width or height. The circle may then be an ellipse.
    """
    aspect = image.shape[1] / image.shape[0]
    shapes = [aspect] + [2 * aspect] * (aspect < 1) + [aspect / 2] * (aspect >= 2)
    fits = filter(None, (_fit_outline(image, max(16, round(_WIDTH / shape))) for shape in shapes))
    return max(fits, default=(0, None))[1]


def _fit_outline(image: Pixels, height: int) -> tuple[float, Circle] | None:
    """The share of the outline that is on the circle, and the circle, at this height."""
    points = _curved_outline(cv2.resize(image, (_WIDTH, height)))
    if len(points) < _MIN_ARC * height:
        return None
    circles = _fit(points[(_TRIPLES * len(points)).astype(int)])
    centre_x, centre_y, radii = circles.T.astype(np.float32)[..., None]
    across, down = points.T.astype(np.float32, order="C")
    # Dark tissue pulls the outline inwards, and glare or an inset picture pushes it outwards.
    on_edge = np.abs(cv2.magnitude(across - centre_x, down - centre_y) - radii) < _TOLERANCE_PX
    edge = points[on_edge[np.argmax(on_edge.sum(1))]]
    if len(edge) < max(_MIN_ARC * height, _MIN_SHARE * len(points)):
        return None
    x, y, radius = _fit(edge[None])[0].tolist()
    plausible = abs(x / _WIDTH - 0.5) < 0.2 and abs(y / height - 0.5) < 0.2 and radius > height / 4
    if not (plausible and _surround((edge - (x, y)) / radius)):
        return None
    circle = Circle((x + 0.5) / _WIDTH, (y + 0.5) / height, radius / _WIDTH, radius / height)
    return len(edge) / len(points), circle


def _curved_outline(image: Any) -> NDArray[np.float64]:
    """The lit area's edge (N, 2), without the straight sides of the image, insets and bars."""
    blue, green, red = cv2.split(image)
    light = cv2.medianBlur(cv2.max(cv2.max(blue, green), red), 3)
    corners = light[np.ix_([2, 5, -6, -3], [2, 5, -6, -3])]
    lit = light > min(median_low(corners.ravel().tolist()), _BRIGHTEST_BLACK) + _NOISE
    outlines, _ = cv2.findContours(lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return np.empty((0, 2))
    # The largest outline is the picture's. The others are text and logos.
    points = max(outlines, key=cv2.contourArea)[:, 0]
    is_curved = np.ones(len(points), bool)
    for places, side in zip(points.T, lit.shape[::-1], strict=True):
        runs = np.cumsum(np.diff(places, prepend=places[0]) != 0)
        is_curved &= (np.bincount(runs)[runs] < _STRAIGHT_PX) & (places > 2) & (places < side - 3)
    return points[is_curved].astype(np.float64)


def _is_outgrown(circle: Circle, image: Pixels) -> bool:
    """Whether the picture mostly runs on across the circle's rim, and not just at an inset."""
    size = np.array(image.shape[1::-1])
    places = (circle[:2] + np.multiply.outer((0.97, 1.03), _RIM * circle[2:])) * size
    in_image = ((places >= 0) & (places < size)).all((0, 2))
    across, down = places[:, in_image].astype(int).transpose(2, 0, 1)
    inside, outside = image[down, across].max(2) > _BRIGHTEST_BLACK + _NOISE
    crossed = _RIM[in_image][inside & outside]
    return bool(len(crossed) > (inside & ~outside).sum()) and _surround(crossed)


def _surround(places: NDArray[np.float64]) -> bool:
    """Whether places (N, 2) on the unit circle lie around its centre, and not all to one side."""
    return bool(np.linalg.norm(places.mean(0)) < 0.85)


def _fit(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Least-squares circles (N, 3), as x, y and radius, through N sets of points (N, P, 2)."""
    terms = np.concatenate([2 * points, np.ones_like(points[..., :1])], 2)
    squares = (points**2).sum(2, keepdims=True)
    normal = terms.transpose(0, 2, 1)
    x, y, rest = np.linalg.solve(normal @ terms + 1e-6 * np.eye(3), normal @ squares)[..., 0].T
    return np.stack([x, y, np.sqrt(np.maximum(rest + x * x + y * y, 0))], 1)


class CircleFinder:
    """The median of the last few fits. The circle is the optics', so it hardly moves.

    A fit delays its frame, so fits are rare for as long as they agree. A zoom may leave no edge
    to fit, so a circle that the picture has outgrown is forgotten. Darkness changes nothing.
    """

    def __init__(self) -> None:
        self._fits: list[Circle] = []
        self._due_s, self._doubts = -np.inf, 0
        self._circle = Circle()

    def update(self, image: Pixels, time_s: float) -> Circle:
        """The circle in this frame. Until one is found, it is the whole image."""
        if time_s >= self._due_s:
            self._due_s = time_s + _REFIT_S
            if circle := find_circle(image):
                self._fits, self._doubts = [*self._fits[-6:], circle], 0
                self._circle = Circle(*map(median, zip(*self._fits, strict=True)))
                if len(self._fits) > 2 and math.dist(circle, self._circle) < _STEADY:
                    self._due_s = time_s + _STEADY_REFIT_S
            elif self._fits and _is_outgrown(self._circle, image):
                self._doubts += 1
                if self._doubts >= _MAX_DOUBTS:
                    self._fits, self._circle = [], Circle()
        return self._circle
