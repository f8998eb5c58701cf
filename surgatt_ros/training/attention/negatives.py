"""What is easily taken for an instrument, and tissue from which the instruments are gone."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.data.boxes import Box
from surgatt_ros.training.attention.augment import clouds
from surgatt_ros.training.attention.collage import Collage, part

_MOST_PAINTED = 0.4  # Of the picture. More leaves too little tissue to paint with.
_COARSE = 8  # The colours under an instrument are guessed at this fraction of the resolution.


def paint_out(collage: Collage) -> None:
    """Cover every instrument with the colours around it, and the mirrored picture's detail."""
    image, tools, marks = collage
    hole: Any = cv2.max(marks[..., 0], marks[..., 1])
    for tool in tools:
        part(hole, tool.box)[:] = 255
    hole = cv2.dilate(hole, np.ones((13, 13), np.uint8))
    if hole.mean() > 255 * _MOST_PAINTED:
        return
    size = image.shape[1::-1]
    small = size[0] // _COARSE, size[1] // _COARSE
    coarse, gaps = (cv2.resize(x, small, interpolation=cv2.INTER_AREA) for x in (image, hole))
    colours = cv2.resize(cv2.inpaint(coarse, gaps, 2, cv2.INPAINT_TELEA), size)
    detail = cv2.subtract(image, colours, mask=~hole, dtype=cv2.CV_16S)
    detail[cv2.erode(image[..., 2], np.ones((17, 17), np.uint8)) < 10] = 0  # The rim's edge.
    painted = cv2.add(colours, cv2.flip(detail, -1), dtype=cv2.CV_8U)
    weight = cv2.blur(hole, (7, 7)).astype(np.float32) / 255
    image[:] = cv2.blendLinear(painted, image, weight, 1 - weight)
    marks[:] = 0
    tools.clear()


def add_clutter(collage: Collage, rng: Generator) -> None:
    """Gauze, a smear, glints, clips or a thread, where it hides no instrument."""
    side = rng.uniform(0.1, 0.35)
    box = Box(rng.uniform(0.15, 0.85), rng.uniform(0.15, 0.85), side, side * rng.uniform(1, 2.2))
    patch = part(collage.image, box)
    if part(collage.marks, box).any() or any(box.iou(tool.box) for tool in collage.tools):
        return
    size = patch.shape[1::-1]
    colour, cover = (_gauze, _smear, _glints, _clips, _thread)[rng.integers(5)](size, rng)
    patch[:] = (patch + (colour - patch) * cover * (patch[..., 2:] > 10)).clip(0, 255)


def _blob(size: tuple[int, int], sharpness: float, rng: Generator) -> Any:
    down, across = np.ogrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    height = 0.4 + 0.5 * clouds(rng, size, 4) - np.hypot(down, across)[..., None]
    return (sharpness * height).clip(0, 1)


def _gauze(size: tuple[int, int], rng: Generator) -> tuple[Any, Any]:
    rows, columns = np.ogrid[: size[1], : size[0]]
    a, b = rng.normal(0, 1.2, 2)
    weave = np.sin(a * rows + b * columns) * np.sin(b * rows - a * columns)
    blood = (clouds(rng, size, 3) * rng.uniform(0, 1.2)).clip(0, 1) * (0.8, 0.8, 0.2)
    shade = (0.6 + 0.4 * clouds(rng, size, 7)) * (1 + rng.uniform(0, 0.3) * weave[..., None])
    return rng.uniform(180, 260) * shade * (1 - blood), _blob(size, 20, rng)


def _smear(size: tuple[int, int], rng: Generator) -> tuple[Any, Any]:
    blood, fat, char = (20.0, 20.0, 110.0), (190.0, 215.0, 235.0), (25.0, 30.0, 40.0)
    colour = np.array((blood, fat, char)[rng.integers(3)]) * rng.uniform(0.6, 1.2)
    return colour, _blob(size, rng.uniform(1.5, 6), rng) * rng.uniform(0.6, 1)


def _glints(size: tuple[int, int], rng: Generator) -> tuple[Any, Any]:
    specks = (clouds(rng, size, int(rng.integers(4, 20))) - rng.uniform(0.3, 0.7)) * 8
    return np.full(3, 255.0), specks.clip(0, 1) * _blob(size, 8, rng)


def _clips(size: tuple[int, int], rng: Generator) -> tuple[Any, Any]:
    cover, along = np.zeros(size[::-1], np.uint8), rng.normal(0, 0.17, 2) * size[0]
    for middle in rng.uniform(0.3, 0.7, (rng.integers(1, 4), 2)) * size:
        ends = np.array([middle - along, middle + along], np.int32)
        cv2.polylines(cover, [ends], False, (255,), int(rng.integers(1, 5)), cv2.LINE_AA)
    return rng.uniform(90, 280) * (0.5 + 0.6 * clouds(rng, size, 12)), cover[..., None] / 255


def _thread(size: tuple[int, int], rng: Generator) -> tuple[Any, Any]:
    """Or a curved needle."""
    cover = np.zeros(size[::-1], np.uint8)
    path: Any = cv2.resize(rng.uniform(0.1, 0.9, (rng.integers(3, 6), 2)), (2, 40), None, 0, 0, 2)
    points = (path * size).astype(np.int32)
    cv2.polylines(cover, [points], False, (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
    return rng.uniform(10, 200) + rng.uniform(0, 70, 3), cover[..., None] / 255
