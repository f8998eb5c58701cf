"""Shaded rods on a clear canvas, from which instruments and props are drawn."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.data.frames.images import Pixels

_SHADES = 32  # Steps of a surface's slope, along each axis.
_SLOPES = np.linspace(-1, 1, _SHADES)


def any_colour(rng: Generator) -> Any:
    """BGR in 0..1. Greys and whites are as common as they are in a room."""
    grey = rng.beta(1.6, 1.2)
    return (grey + (rng.random(3) - grey) * rng.choice((0.08, 0.4, 1.0))).clip(0, 1)


class Material(NamedTuple):
    """How a surface looks under one random light."""

    shades: Any
    """The colour for each slope of the surface, down and across."""
    grain: float

    @classmethod
    def of(
        cls, rng: Generator, colour: Any, gloss: float, mirror: float, grain: float
    ) -> "Material":
        """`gloss` is the highlight's strength, and `mirror` that of the room's reflection."""
        x, y = np.meshgrid(_SLOPES, _SLOPES)
        glare = np.hypot(x - rng.normal(0, 0.15), y - rng.normal(0, 0.3))[..., None]
        room = cv2.resize(rng.random((6, 3)), (_SHADES, _SHADES))[..., None] * 2 - 1
        shades = colour * (1.1 - 0.6 * glare**2).clip(0.2) * (1 + mirror * room)
        shades += gloss * np.exp(-((glare / rng.uniform(0.12, 0.45)) ** 2))
        return cls(shades.astype(np.float32), grain)

    @classmethod
    def steel(cls, rng: Generator) -> "Material":
        """For jaws and wrists."""
        colour = rng.uniform(0.18, 0.8) * np.exp(rng.normal(0, 0.07, 3))
        return cls.of(rng, colour, rng.uniform(0, 0.8), rng.uniform(0.1, 0.9), rng.uniform(0, 0.5))

    @classmethod
    def dark(cls, rng: Generator) -> "Material":
        """For sheaths."""
        colour = rng.uniform(0.03, 0.28) * np.exp(rng.normal(0, 0.1, 3))
        return cls.of(rng, colour, rng.uniform(0, 0.7) ** 2, 0.1, 0.05)

    @classmethod
    def plastic(cls, rng: Generator) -> "Material":
        """Of any colour."""
        return cls.of(rng, any_colour(rng), rng.uniform(0, 0.4), 0.05, 0.03)

    @classmethod
    def ceramic(cls, rng: Generator) -> "Material":
        """For a hook's insulator."""
        return cls.of(rng, rng.uniform((0.6, 0.8, 0.85), 0.95), 0.2, 0.05, 0.05)


class Canvas:
    """A clear picture to draw rods on. Places and radii are in pixels."""

    def __init__(self, size: tuple[int, int], rng: Generator) -> None:
        self._colour: Any = np.zeros((*size[::-1], 3), np.float32)
        self._alpha: Any = np.zeros(size[::-1], np.uint8)
        self._noise = cv2.resize(
            rng.standard_normal((size[1] // 4, size[0] // 6), np.float32), size
        )

    def rod(self, spine: Any, radii: Any, material: Material, square: bool = False) -> None:
        """Draw a round rod along the points of `spine`. `square` cuts off its left end."""
        mask = self._outline(spine, radii)
        if square:
            mask[:, : int(spine[0][0]) - 6] = 0
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            return
        near = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        depth: Any = cv2.blur(cv2.distanceTransform(mask[near], cv2.DIST_L2, 3), (3, 3))
        tilt = (1 - depth / max(depth.max(), 1)) * (_SHADES - 1) / 16
        x, y = (cv2.Sobel(depth, -1, *d) * tilt + (_SHADES - 1) / 2 for d in ((1, 0), (0, 1)))
        colour = cv2.remap(material.shades, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        colour = colour * (1 + material.grain * self._noise[near][..., None])
        np.copyto(self._colour[near], colour, where=mask[near][..., None] > 0)
        self._alpha |= mask

    def hole(self, spine: Sequence[Any], radii: Any) -> None:
        """Make the outline of such a rod clear again."""
        self._alpha &= ~self._outline(spine, radii)

    def marks(self, places: Any, radius: int) -> None:
        """Rivets and teeth."""
        for x, y in places.astype(int).tolist():
            cv2.circle(self._colour, (x, y), radius, (0.1, 0.1, 0.1), -1)

    def pixels(self) -> Pixels:
        """BGRA. The colours run on past the edges, so that scaling does not darken those."""
        colour = (self._colour * 255).clip(0, 255).astype(np.uint8)
        colour = np.where(self._alpha[..., None], colour, cv2.dilate(colour, None))  # type: ignore[call-overload]
        return np.dstack([colour, self._alpha])

    def _outline(self, spine: Sequence[Any], radii: Any) -> Any:
        mask, around = np.zeros_like(self._alpha), np.linspace(0, 2 * np.pi, 16)
        circle = np.column_stack([np.cos(around), np.sin(around)])
        for pair in pairwise(at + radius * circle for at, radius in zip(spine, radii, strict=True)):
            cv2.fillConvexPoly(mask, cv2.convexHull(np.vstack(pair).round().astype(np.int32)), 255)
        return mask
