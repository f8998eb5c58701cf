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
from surgatt_ros.training.attention.augment import clouds, distance_from
from surgatt_ros.training.attention.materials import Canvas, Material, any_colour
from surgatt_ros.training.attention.sprites import (
    JOINT,
    WIDTH_PX,
    Sprite,
    buried,
    draw_instrument,
    lettered,
)

_DRAWINGS = 2500  # Drawing is slow, so this many instruments are drawn once and used again,
_PROPS = 600  # and this many props.
_PROP_PX = 64  # The side at which a prop is drawn.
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


def _blend(image: Any, layer: Any) -> None:
    alpha = layer[..., 3].astype(np.float32) / 255
    image[:] = cv2.blendLinear(np.ascontiguousarray(layer[..., :3]), image, alpha, 1 - alpha)


def _scatter(image: Any, prop: Pixels, x: float, y: float, side: float) -> None:
    """Put `prop` with its middle at a pixel."""
    length = max(4, round(side))
    left, top = round(x) - length // 2, round(y) - length // 2
    part = image[max(top, 0) : max(top + length, 0), max(left, 0) : max(left + length, 0)]
    layer = cv2.resize(prop, (length, length))[max(-top, 0) :, max(-left, 0) :]
    if part.size:
        _blend(part, layer[: part.shape[0], : part.shape[1]])


def dry_scene(rng: Generator, size: tuple[int, int]) -> Pixels:
    """Walls, boards, patterns and props, with no instrument."""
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
    image = (image * (1 + texture)).clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(5)):
        prop, side = _prop(int(rng.integers(_PROPS))), size[0] * rng.uniform(0.25, 0.55) ** 2
        middle = rng.uniform(0.2, 0.8, 2) * size
        for x, y in middle + rng.normal(0, 0.2, (rng.integers(1, 9), 2)) * size:
            _scatter(image, prop, x, y, side * (0.7 + 0.5 * y / size[1]))
    return image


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
            _scatter(image, _prop(int(rng.integers(_PROPS))), x, y, thickness * rng.uniform(1, 3))
        layer = _in_its_light(layer, image, in_body, rng)
        _blend(image, layer)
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
