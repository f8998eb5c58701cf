"""Draws what the system sees and decides over a frame."""

import math
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

_WIDTHS = (640, 1280)  # Wide enough for the text, and no wider than is worth encoding.
_TEXT_WIDTH = 1700  # Pixels. On a picture this wide, the font has its natural size.
_HEAT_OPACITY = 0.42  # At the hottest, so that the instrument still shows through.
WHITE = (255, 255, 255)
GREEN = (90, 255, 90)
GREY = (170, 170, 170)
CYAN = (255, 230, 60)
AMBER = (40, 190, 255)
YELLOW = (120, 255, 255)
BLACK = (0, 0, 0)
Colour = tuple[int, ...]


def draw_overlay(
    image: Pixels,
    target: Observation | None,
    heatmap: Pixels | None = None,
    *,
    pan: tuple[float, float] = (0.0, 0.0),
    top: Sequence[str] = (),
    bottom: Sequence[str] = (),
    missing: str = "Frame dropped",
) -> Pixels:
    """`pan` is where the view is commanded to go, as a share of full speed, x right and y down.

    `missing` is written in place of a target that is None.
    """
    width = min(max(image.shape[1], _WIDTHS[0]), _WIDTHS[1])
    height = max(2, width * image.shape[0] // image.shape[1])
    canvas = cast(Pixels, cv2.resize(image, (width, height)))
    verdict = (missing, AMBER)
    if target is not None:
        verdict = (f"No target: {target.reason.replace('_', ' ')}", AMBER)
        if target.valid:
            _draw_heat(canvas, heatmap)
            verdict = (f"Target {target.confidence:.0%}", GREEN)
        for instrument in target.instruments:
            _draw_instrument(canvas, instrument)
        if target.valid:
            draw_box(canvas, Box(*target.box), GREEN)
            cv2.drawMarker(canvas, _pixel(canvas, *target.centroid), WHITE, cv2.MARKER_CROSS, 22, 2)
        start = _pixel(canvas, *target.centre)
        cv2.circle(canvas, start, 4, WHITE, 1, cv2.LINE_AA)
        if (speed := math.hypot(*pan)) > 0.02:
            end = np.array(start) + np.array(pan) / max(speed, 1) * width / 10
            cv2.arrowedLine(
                canvas, start, end.astype(int).tolist(), CYAN, 3, cv2.LINE_AA, tipLength=0.25
            )
    for row, (text, colour) in enumerate([verdict, *((line, WHITE) for line in top)]):
        _write(canvas, text, row, colour)
    for row, text in enumerate(bottom, start=-len(bottom)):
        _write(canvas, text, row, CYAN)
    return canvas


def draw_box(canvas: Pixels, box: Box, colour: Colour, thickness: int = 2) -> None:
    """Outline a box that is in fractions of the canvas."""
    left, top, right, bottom = box.corners
    corners = _pixel(canvas, left, top), _pixel(canvas, right, bottom)
    cv2.rectangle(canvas, *corners, colour, thickness)


def _pixel(canvas: Pixels, x: float, y: float) -> tuple[int, int]:
    return round(x * canvas.shape[1]), round(y * canvas.shape[0])


def _draw_heat(canvas: Pixels, heatmap: Pixels | None) -> None:
    if heatmap is None:
        return
    heat = cv2.resize(heatmap, canvas.shape[1::-1])
    x, y, width, height = cv2.boundingRect(heat)  # Most of it is cold, and blending is dear.
    if width:
        warm = np.s_[y : y + height, x : x + width]
        weight = heat[warm].astype(np.float32) * (_HEAT_OPACITY / 255)
        colours = cv2.applyColorMap(heat[warm], cv2.COLORMAP_TURBO)
        canvas[warm] = cv2.blendLinear(colours, canvas[warm], weight, 1 - weight)


def _draw_instrument(canvas: Pixels, instrument: Instrument) -> None:
    """A thin box with its id, and a dot on its tip."""
    draw_box(canvas, instrument.box, YELLOW, 1)
    tip, scale = _pixel(canvas, *instrument.tip), canvas.shape[1] / _TEXT_WIDTH
    for radius, colour in ((12, BLACK), (9, YELLOW)):
        cv2.circle(canvas, tip, round(radius * scale), colour, cv2.FILLED, cv2.LINE_AA)
    left, top = _pixel(canvas, *instrument.box.corners[:2])
    origin, font = (max(left, 0) + 4, max(top, 0) + round(30 * scale)), cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(canvas, str(instrument.id), origin, font, scale, YELLOW, 1, cv2.LINE_AA)


def _write(canvas: Pixels, text: str, row: int, colour: Colour) -> None:
    """One line on a dark strip. Negative rows count from the bottom."""
    scale = canvas.shape[1] / _TEXT_WIDTH
    pitch = round(44 * scale)
    y = row * pitch + (canvas.shape[0] if row < 0 else 0)
    (length, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    canvas[max(y, 0) : y + pitch, : length + 14] //= 3
    origin = (7, y + pitch * 3 // 4)
    cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
