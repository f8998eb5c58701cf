"""An instrument in a frame, as perception finds it and the planner uses it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from surgatt_ros.data.boxes import Box

UNKNOWN = "unknown"
"""The type of an instrument whose kind is not known."""


class Instrument(NamedTuple):
    """The fields of the Instrument message. Places are fractions of the image."""

    id: int
    """From 1. It lasts while the instrument stays in view."""
    box: Box
    """The working end."""
    confidence: float
    tip: tuple[float, float]
    shaft: tuple[float, float] = (0.0, 0.0)
    """A unit vector in pixels, from the working end up the shaft. Zero if it is unknown."""
    shaft_width: float = 0.0
    """Beside the working end, as a fraction of the image's width. Zero if it is unknown."""
    passive: bool = False
    """A grasper or a bag."""
    moving: bool = False
    """It has lately moved against the background."""
    type: str = UNKNOWN
    """One of the model's classes, such as hook."""


class Tool(NamedTuple):
    """An instrument's label: a line of `tools.csv`. Its fields mean what Instrument's do."""

    name: str
    """Empty if its type is unknown."""
    box: Box
    tip: tuple[float, float] | None = None
    shaft: tuple[float, float] = (0.0, 0.0)
    shaft_width: float = 0.0


def stretched(
    shaft: tuple[float, float], width: float, matrix: Sequence[Sequence[float]]
) -> tuple[tuple[float, float], float]:
    """A shaft's direction and width, once a 2 by 2 matrix has mapped the picture."""
    (a, b), (c, d) = matrix
    x, y = a * shaft[0] + b * shaft[1], c * shaft[0] + d * shaft[1]
    length = math.hypot(x, y)
    return ((x / length, y / length), width * abs(a * d - b * c) / length) if length else (shaft, 0)
