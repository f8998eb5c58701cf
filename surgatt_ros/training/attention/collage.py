"""Made-up frames: instruments on a dry bench of any colours, or on top of a real frame."""

import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Tool
from surgatt_ros.training.attention.augment import distance_from
from surgatt_ros.training.attention.benches import any_prop, blend, scatter
from surgatt_ros.training.attention.materials import any_colour
from surgatt_ros.training.attention.sprites import (
    JOINT,
    WIDTH_PX,
    Sprite,
    buried,
    draw_instrument,
    lettered,
)

_DRAWINGS = 2500  # Drawing is slow, so this many instruments are drawn once and used again.
_LIT = 10  # In grey levels.
# Each of these is for a bench, and then for the body.
_CUT_OUT_SHARE = (0.35, 0.6)  # Of the pasted instruments, that are real ones.
_BURIED_SHARE = (0.1, 0.3)
_SHAFT_WIDTHS = (0.016, 0.11), (0.025, 0.14)  # The least and the greatest, in image widths.
_LETTERS = list(string.ascii_letters + string.digits + " :.")


class Collage(NamedTuple):
    """A picture with its labels. Pasting changes them in place."""

    image: Pixels
    tools: list[Tool]
    marks: Pixels
    """Two channels, which are 255 on the instruments and on what is doubtful."""


@lru_cache(_DRAWINGS)
def _drawing(seed: int) -> Sprite:
    return draw_instrument(np.random.default_rng(seed))


def add_instruments(
    collage: Collage, cut_outs: Sequence[Sprite], count: int, in_body: bool, rng: Generator
) -> None:
    """Paste up to `count` instruments that hide no other's end."""
    image, tools, marks = collage
    height, width = image.shape[:2]
    thickness = np.exp(rng.uniform(*np.log(_SHAFT_WIDTHS[in_body]))) * width
    shadow = rng.normal(0, 0.05, 2) * width if rng.random() < 0.4 and not in_body else None
    unlit = cv2.blur(image[..., 2], (5, 5)) < _LIT * in_body  # Outside the scope's circle.
    for _ in range(count):
        layer, tool = _placed(
            _any_sprite(cut_outs, in_body, rng),
            (width, height),
            thickness * rng.uniform(0.75, 1.3),
            rng,
        )
        layer[unlit, 3] = 0
        if part(unlit, tool.box).mean() > 0.2 or any(_hides(layer, tool, t.box) for t in tools):
            continue
        if shadow is not None:
            shift = np.column_stack([np.eye(2), shadow])
            dark = cv2.blur(cv2.warpAffine(layer[..., 3], shift, (width, height)), (7, 7))
            image[:] = image * (1 - dark[..., None] * np.float32(rng.uniform(0.1, 0.5) / 255))
        if tool.tip and rng.random() < 0.25 and not in_body:  # Something in its jaws.
            x, y = np.multiply(tool.tip, (width, height))
            scatter(image, any_prop(rng), x, y, thickness * rng.uniform(1, 3))
        layer = _in_its_light(layer, image, in_body, rng)
        blend(image, layer)
        marks[..., 0] = np.maximum(marks[..., 0], layer[..., 3])
        tools.append(tool)


def _any_sprite(cut_outs: Sequence[Sprite], in_body: bool, rng: Generator) -> Sprite:
    if cut_outs and rng.random() < _CUT_OUT_SHARE[in_body]:
        sprite = cut_outs[int(rng.integers(len(cut_outs)))]
    else:
        sprite = _drawing(int(rng.integers(_DRAWINGS)))
    if rng.random() < _BURIED_SHARE[in_body]:
        sprite = buried(sprite, rng)
    return lettered(sprite, _any_text(rng), rng) if rng.random() < 0.3 else sprite


def _in_its_light(layer: Any, image: Pixels, in_body: bool, rng: Generator) -> Any:
    """Steel takes on the colours around it, and what moves or is near the lens is blurred."""
    share = rng.uniform(0, 0.55 if in_body else 0.25)
    own = np.ascontiguousarray(layer[..., :3])
    lit = cv2.multiply(own, cv2.blur(image, (41, 41)), scale=1 / rng.uniform(60, 130))
    layer[..., :3] = cv2.addWeighted(own, 1 - share, lit, share, 0)
    return cv2.blur(layer, rng.integers(1, 6, 2).tolist()) if rng.random() < 0.35 else layer


def part(values: Any, box: Box) -> Any:
    """The pixels of an image that lie in a box, as a view."""
    last = np.subtract(values.shape[1::-1], 1)
    left, top, right, bottom = (np.clip(box.corners, 0, 1) * np.tile(last, 2)).astype(int)
    return values[top : bottom + 1, left : right + 1]


def _hides(layer: Any, tool: Tool, box: Box) -> bool:
    return box.iou(tool.box) > 0.25 or part(layer[..., 3], box).mean() > 50


def _placed(
    sprite: Sprite, size: tuple[int, int], thickness: float, rng: Generator
) -> tuple[Pixels, Tool]:
    """The sprite somewhere in a clear frame. Its shaft comes nearer, and so grows, as it leaves."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.normal(0, 0.6)
    along = np.array([np.cos(angle) * rng.choice((-1, 1)), np.sin(angle)], np.float32)
    across = np.array([-along[1], along[0]]) * np.float32(rng.choice((-1, 1)))
    scale = float(thickness / WIDTH_PX)
    shortened, growth = scale * rng.uniform(0.5, 1.1), rng.uniform(0, 2.2) ** 2 / size[0]

    def offsets(points: Any) -> Any:
        u = (points[..., :1] - JOINT[0]) * shortened
        return (
            u * along + (points[..., 1:] - JOINT[1]) * scale * (1 + growth * u).clip(0.5) * across
        )

    outline = offsets(sprite.outline)
    joint = rng.uniform(0.07, 0.93, 2) * size - (outline.min(0) + outline.max(0)) / 2
    x, y = (np.arange(n, dtype=np.float32) - float(at) for n, at in zip(size, joint, strict=True))
    u, v = (x * a + y[:, None] * b for a, b in (along, across))
    columns = np.minimum(u / shortened + float(JOINT[0]), sprite.pixels.shape[1] - 1)
    rows = v / (scale * (1 + growth * u).clip(0.5)) + float(JOINT[1])
    source = cv2.GaussianBlur(sprite.pixels, (0, 0), 0.4 / scale)
    layer: Any = cv2.remap(source, columns, rows, cv2.INTER_LINEAR)
    edges = (np.array([outline.min(0), outline.max(0)]) + joint) / size
    box = Box.from_corners(*edges.clip(0, 1).ravel().tolist())
    tip = ((offsets(sprite.tip) + joint) / size).tolist()
    shaft = (float(along[0]), float(along[1]))
    return layer, Tool(sprite.name, box, (tip[0], tip[1]), shaft, thickness / size[0])


def _any_text(rng: Generator) -> str:
    return "".join(rng.choice(_LETTERS, rng.integers(3, 16)))


def add_captions(image: Pixels, rng: Generator) -> None:
    """Text, as a recorder or a camera burns it in."""
    for _ in range(rng.integers(1, 4)):
        text, colour = _any_text(rng), any_colour(rng) * 255
        x, y = (rng.random(2) * image.shape[1::-1]).astype(int).tolist()
        cv2.putText(image, text, (x, y), 0, rng.uniform(0.2, 0.5), colour.tolist(), 1, cv2.LINE_AA)


def add_rim(collage: Collage, rng: Generator) -> None:
    """The black around a scope's circle, unless it would hide an instrument's end."""
    image, tools, marks = collage
    height, width = image.shape[:2]
    radius = rng.uniform(0.33, 0.55)
    offsets = (np.hypot(t.box.x - 0.5, (t.box.y - 0.5) * height / width) for t in tools)
    if max(offsets, default=0) < radius - 0.04:
        is_lit = distance_from((width, height), 0.5, 0.5) < radius
        image *= is_lit
        marks *= is_lit
