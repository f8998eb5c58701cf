"""Drawn benches and rooms of any colours, with props and no instrument."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.training.attention.augment import clouds
from surgatt_ros.training.attention.materials import Canvas, Material, any_colour

_PROPS = 600  # Drawing is slow, so this many are drawn once and used again.
_PROP_PX = 64  # The side at which a prop is drawn.


@lru_cache(_PROPS)
def _prop(seed: int) -> Pixels:
    """A peg, a ring, a thread, a bead or a block."""
    rng = np.random.default_rng(seed)
    canvas = Canvas((_PROP_PX, _PROP_PX), rng)
    material = (Material.plastic, Material.steel, Material.dark)[rng.choice(3, p=(0.7, 0.2, 0.1))]
    around = np.linspace(0, 2 * np.pi, rng.choice((4, 5, 14))) + rng.uniform(0, 2)
    loop = 32 + np.column_stack([np.cos(around), np.sin(around) * rng.uniform(0.4, 1)]) * 19
    peg = [(32, 52), (32 + rng.normal(0, 7), rng.uniform(10, 35))]
    spines = [np.array(peg), loop, rng.uniform(6, 58, (5, 2)), np.full((2, 2), 32), loop]
    radii = [rng.uniform(2, 8), rng.uniform(2, 8), rng.uniform(0.6, 2), rng.uniform(9, 25), 12]
    kind = rng.choice(5, p=(0.35, 0.2, 0.1, 0.15, 0.2))
    canvas.rod(spines[kind], [radii[kind]] * len(spines[kind]), material(rng))
    return canvas.pixels()


def any_prop(rng: Generator) -> Pixels:
    """BGRA."""
    return _prop(int(rng.integers(_PROPS)))


def blend(image: Any, layer: Any) -> None:
    """Lay BGRA over a picture of its size, in place."""
    alpha = layer[..., 3].astype(np.float32) / 255
    image[:] = cv2.blendLinear(np.ascontiguousarray(layer[..., :3]), image, alpha, 1 - alpha)


def scatter(image: Any, prop: Pixels, x: float, y: float, side: float) -> None:
    """Put `prop` with its middle at a pixel."""
    length = max(4, round(side))
    left, top = round(x) - length // 2, round(y) - length // 2
    part = image[max(top, 0) : max(top + length, 0), max(left, 0) : max(left + length, 0)]
    layer = cv2.resize(prop, (length, length))[max(-top, 0) :, max(-left, 0) :]
    if part.size:
        blend(part, layer[: part.shape[0], : part.shape[1]])


def dry_scene(rng: Generator, size: tuple[int, int], is_cluttered: bool = False) -> Pixels:
    """Groups of props, on boards or on a heap of shapes."""
    image: Pixels = (heap if is_cluttered else _boards)(rng, size).clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(5)):
        prop, side = any_prop(rng), size[0] * rng.uniform(0.25, 0.55) ** 2
        middle = rng.uniform(0.2, 0.8, 2) * size
        for x, y in middle + rng.normal(0, 0.2, (rng.integers(1, 9), 2)) * size:
            scatter(image, prop, x, y, side * (0.7 + 0.5 * y / size[1]))
    return image


def _boards(rng: Generator, size: tuple[int, int]) -> Any:
    """Walls, boards and their patterns."""
    image: Any = np.empty((*size[::-1], 3), np.uint8)
    image[:] = any_colour(rng) * 255
    for _ in range(rng.choice((1, 3, 6, 30))):
        middle, reach = rng.random(2) * size, size[0] * rng.uniform(0.15, 0.9) ** 2
        sides = reach * rng.uniform(0.3, 2, 2)
        corners = cv2.boxPoints((middle.tolist(), sides.tolist(), rng.normal(0, 20)))
        corners = (corners + rng.normal(0, reach / 10, (4, 2))).astype(np.int32)
        colour = (any_colour(rng) * 255).tolist()
        if rng.random() < 0.75:
            cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA)
        else:
            cv2.polylines(image, [corners], True, colour, int(rng.integers(1, 6)), cv2.LINE_AA)
    cells = rng.choice((3, 8, 30, 90), 2)
    texture = sum((clouds(rng, size, n) - 0.5) * rng.uniform(0, 0.75) ** 2 for n in cells)
    if rng.random() < 0.2:
        rows, columns = np.ogrid[: size[1], : size[0]]
        waves = [
            np.sin(a * rows + b * columns, dtype=np.float32) for a, b in rng.normal(0, 0.3, (2, 2))
        ]
        texture = (
            texture - rng.uniform(0, 0.6) * (np.minimum(*waves) > rng.uniform(0, 0.8))[..., None]
        )
    return image * (1 + texture)


def heap(rng: Generator, size: tuple[int, int]) -> Any:
    """Shapes of every size that hide one another have the statistics of everyday photographs."""
    palette = [any_colour(rng) * rng.uniform(30, 330) for _ in range(rng.integers(3, 9))]
    image: Any = np.full((*size[::-1], 3), palette[0].clip(0, 255), np.uint8)
    slant, centres = rng.normal(0, 15), rng.random((rng.integers(2, 8), 2))
    for radius in -np.sort(-1.5 / rng.uniform(0.015, 1, rng.integers(20, 300))):
        colour = (palette[rng.integers(len(palette))] * rng.uniform(0.4, 1.4)).tolist()
        centre = (centres[rng.integers(len(centres))] + rng.normal(0, 0.15, 2)) * size
        sides = 2 * radius * rng.lognormal(0, 0.9, 2)
        shape = (
            centre.tolist(),
            sides.tolist(),
            slant if rng.random() < 0.6 else rng.uniform(0, 180),
        )
        corners, kind = cv2.boxPoints(shape).astype(np.int32), rng.random()
        if kind < 0.35:
            cv2.ellipse(image, shape, colour, -1 if kind < 0.3 else 1, cv2.LINE_AA)
        elif kind < 0.85:
            cv2.fillConvexPoly(image, corners[: rng.integers(3, 5)], colour, cv2.LINE_AA)
        else:  # Stripes, as of a fence, a blind or a keyboard.
            for step in np.linspace(0, 1, rng.integers(2, 9)):
                ends = corners[[0, 3]] + step * (corners[1] - corners[0])
                cv2.polylines(image, [ends.astype(np.int32)], False, colour, 1, cv2.LINE_AA)
    rows, columns = np.indices(size[::-1], np.float32)
    bends = ((clouds(rng, size, 6)[..., 0] - 0.5) * rng.uniform(0, 5) ** 2 for _ in range(2))
    x, y = (place + bend for place, bend in zip((columns, rows), bends, strict=True))
    image = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    foliage = (clouds(rng, size, 60) - 0.5) * (4 * clouds(rng, size, 3) - 2).clip(0, 1.5)
    return image * (0.6 + 0.8 * clouds(rng, size, int(rng.integers(2, 12))) + foliage)
