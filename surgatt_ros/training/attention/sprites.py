"""Instruments to paste on any background: cut out of real frames, or drawn at random.

A sprite points left. Its shaft runs level to its right edge, and is continued from there.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Tool
from surgatt_ros.training.attention.materials import Canvas, Material

WIDTH_PX = 24
"""Of a sprite's shaft."""
SIZE = (216, 144)  # In pixels.
JOINT = np.array([180.0, 72.0])
"""Where the working end meets the shaft."""
_COLLAR = JOINT + 6 * np.array([1, 0])
_LETTERED_PX = 240  # The length that is added to a shaft with a name on it.
_SHAFT = slice(int(JOINT[0]), None)


class Sprite(NamedTuple):
    """One instrument's picture. Places are in its pixels."""

    name: str
    pixels: Pixels
    """BGRA."""
    tip: Any
    outline: Any
    """Points around the working end."""


def _sprite(name: str, pixels: Pixels, tip: Any) -> Sprite:
    end = np.argwhere(pixels[:, : _SHAFT.start, 3] > 127)[:, ::-1].astype(np.int32)
    return Sprite(name, pixels, tip, cv2.convexHull(end)[:, 0])


def buried(sprite: Sprite, rng: Generator) -> Sprite:
    """With most of its end in the tissue. Its tip is then where it goes in."""
    edge = JOINT[0] - rng.uniform(12, 45)
    pixels = sprite.pixels.copy()
    pixels[..., 3] = pixels[..., 3] * ((np.arange(SIZE[0]) - edge) / 8 + 0.5).clip(0, 1)
    rows = np.flatnonzero(pixels[:, int(edge) + 3, 3] > 127)
    return _sprite(sprite.name, pixels, np.array([edge, rows.mean()])) if len(rows) else sprite


def lettered(sprite: Sprite, text: str, rng: Generator) -> Sprite:
    """With a maker's name on a longer shaft, where it could be taken for jaws."""
    longer = np.pad(sprite.pixels, ((0, 0), (0, _LETTERED_PX), (0, 0)), "edge")
    ink: Any = np.zeros((SIZE[1], _LETTERED_PX + 30), np.uint8)
    origin = int(rng.integers(5, 90)), int(JOINT[1] + rng.uniform(0, 14))
    cv2.putText(ink, text, origin, 0, rng.uniform(0.4, 0.9), (255,), int(rng.integers(1, 4)))
    ink[:, -2:] = 0
    shaft = longer[:, -ink.shape[1] :, :3]
    is_dark = sprite.pixels[int(JOINT[1]), -1, :3].mean() < 110
    shaft[ink[:: rng.choice((1, -1))] > 127] = rng.uniform(150, 255) if is_dark else 40
    return sprite._replace(pixels=longer)


def cut_out(image: Pixels, mask: Any, tool: Tool) -> Sprite | None:
    """None unless the working end and a piece of the shaft are wholly in view."""
    if tool.tip is None or not tool.shaft_width:
        return None
    size = np.array(image.shape[1::-1])
    width, (x, y) = tool.shaft_width * size[0], tool.shaft
    turn = np.array([[x, y], [-y, x]]) * WIDTH_PX / width
    points = np.argwhere(mask)[:, ::-1]
    in_box = (np.abs(points / size - tool.box[:2]) <= np.divide(tool.box[2:], 2)).all(1)
    placed = points @ turn.T
    start = np.quantile(placed[in_box, 0], 0.98) if in_box.any() else np.inf
    last = placed[np.abs(placed[:, 0] - start - (SIZE[0] - JOINT[0])) < 2, 1]
    if not len(last) or not 0.85 < np.ptp(last) / WIDTH_PX < 1.5:
        return None
    matrix = np.column_stack([turn, JOINT - (start, last.mean())])
    pixels: Any = np.dstack([image, cv2.erode(mask.astype(np.uint8) * 255, np.ones((3, 3)))])
    pixels = cv2.warpAffine(cv2.GaussianBlur(pixels, (0, 0), 0.4 * width / WIDTH_PX), matrix, SIZE)
    if pixels[[0, -1], :, 3].any() or pixels[:, 0, 3].any():
        return None
    return _sprite(tool.name, pixels, matrix @ (*(tool.tip * size), 1))


def draw_instrument(rng: Generator) -> Sprite:
    """A grasper, a wristed robotic instrument or a hook, of any proportions."""
    canvas, steel = Canvas(SIZE, rng), Material.steel(rng)
    kind = rng.choice(3, p=(0.66, 0.22, 0.12))
    tip = (_grasper, _wristed, _hook)[kind](canvas, steel, rng)
    sheath = (Material.dark(rng), steel, Material.plastic(rng))[rng.choice(3, p=(0.7, 0.18, 0.12))]
    canvas.rod([_COLLAR, np.add(JOINT, (99, 0))], [WIDTH_PX / 2] * 2, sheath, square=True)
    if rng.random() < 0.2:
        band = [_COLLAR, np.add(JOINT, (rng.uniform(8, 22), 0))]
        canvas.rod(band, [WIDTH_PX / 2] * 2, Material.plastic(rng), square=True)
    return _sprite("hook" if kind == 2 else "grasper", canvas.pixels(), tip)


def _line(start: Any, angle: float, length: float, bend: float = 0.0) -> Any:
    """Five points that lead left from `start`."""
    angles = angle + bend * np.linspace(0, 1, 4) ** 2
    steps = np.column_stack([-np.cos(angles), np.sin(angles)]) * length / 4
    return start + np.vstack([(0, 0), steps.cumsum(0)])


def _jaws(
    canvas: Canvas, steel: Material, rng: Generator, hinge: Any, angle: float, length: float
) -> Any:
    opening = max(0.0, rng.uniform(-0.5, 0.55)) * min(1, 80 / length)
    bend = rng.uniform(-0.7, 0.7) * (rng.random() < 0.35)
    is_flat_on = not opening and rng.random() < 0.5
    thickness = rng.uniform(8, 11) if is_flat_on else rng.uniform(3.5, 6.5)
    radii = thickness * np.linspace(1, rng.uniform(0.3, 1), 5)
    tips = []
    for side in (0,) if is_flat_on else (-1, 1):
        spine = _line(np.add(hinge, (0, side * 4)), angle + side * (opening - 0.02), length, bend)
        canvas.rod(spine, radii, steel)
        if is_flat_on and rng.random() < 0.6:
            canvas.hole(spine[1:4], radii[1:4] * 0.4)
        elif rng.random() < 0.5:
            teeth = np.linspace(spine[1], spine[4], rng.integers(5, 12))
            canvas.marks(teeth - (0, side * radii[2] * 0.7), 1)
        tips.append(spine[-1])
    return np.mean(tips, 0)


def _grasper(canvas: Canvas, steel: Material, rng: Generator) -> Any:
    clevis = _line(_COLLAR, 0, rng.uniform(10, 55))
    tip = _jaws(canvas, steel, rng, clevis[-1], 0, rng.uniform(35, 105))
    body = steel if rng.random() < 0.85 else Material.dark(rng)
    canvas.rod(clevis, np.linspace(11.5, rng.uniform(8, 11.5), 5), body)
    canvas.marks(clevis[rng.random(5) < 0.3], 2)
    if rng.random() < 0.4:
        canvas.rod(clevis[1:], [1.5] * 4, Material.dark(rng))
    return tip


def _wristed(canvas: Canvas, steel: Material, rng: Generator) -> Any:
    pitch, yaw = rng.normal(0, 0.35, 2).clip(-0.7, 0.7)
    base = _line(_COLLAR, 0, rng.uniform(15, 30))
    wrist = _line(base[-1], pitch, rng.uniform(16, 30))
    tip = _jaws(canvas, steel, rng, wrist[-1], pitch + yaw, rng.uniform(22, 42))
    for spine, radius in ((wrist, 10), (base, 12)):
        canvas.rod(spine, [radius] * 5, steel)
        canvas.marks(spine + rng.normal(0, 4, (5, 2)), 2)
        canvas.rod(spine[[-1, -1]], [rng.uniform(4, 9)] * 2, Material.steel(rng))
    return tip


def _hook(canvas: Canvas, steel: Material, rng: Generator) -> Any:
    cone = _line(_COLLAR, 0, rng.uniform(20, 55))
    wire = _line(cone[-1], 0, rng.uniform(12, 35))[[0, -1]]
    spine: Sequence[Any] = [*wire, wire[-1] + (rng.uniform(-5, 3), rng.uniform(-17, 17))]
    canvas.rod(spine, [rng.uniform(1.8, 3)] * 3, steel)
    insulator = Material.ceramic(rng) if rng.random() < 0.75 else Material.dark(rng)
    canvas.rod(cone, np.linspace(11.5, rng.uniform(3, 7), 5), insulator)
    return wire[-1]
