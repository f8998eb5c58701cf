"""From what a frame grabber delivers to the scope's picture: one eye, one field, and no text."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple, cast

import cv2
from pydantic import AfterValidator, BeforeValidator, Field

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import InputError
from surgatt_ros.settings import Settings

Rectangle = tuple[float, float, float, float]
"""Left, top, width and height, in fractions of the whole image."""
Masks = tuple[float, ...]
"""Rectangles, one after the other."""
WHOLE = (0.0, 0.0, 1.0, 1.0)
MASKING_NODES = ("perception", "intent")
MIN_SIDE_PX = 16  # A limit: a smaller crop is a mistake.
_ROUNDING_PX = 1e-6  # So that a float's error masks no further pixel.
_HALVES = {
    "left": (0.0, 0.0, 0.5, 1.0),
    "right": (0.5, 0.0, 0.5, 1.0),
    "top": (0.0, 0.0, 1.0, 0.5),
    "bottom": (0.0, 0.5, 1.0, 0.5),
}


def _named(value: Any) -> Any:
    if isinstance(value, str) and value not in _HALVES:
        raise ValueError(f"give {', '.join(_HALVES)}, or four numbers")
    return _HALVES[value] if isinstance(value, str) else value


def _rectangles(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) % 4:
        raise ValueError("each rectangle is four numbers: left, top, width and height")
    for start in range(0, len(values), 4):
        left, top, width, height = values[start : start + 4]
        if min(left, top) < 0 or min(width, height) <= 0 or max(left + width, top + height) > 1.001:
            raise ValueError("left, top, width and height are fractions, and stay inside the image")
    return values


Crop = Annotated[Rectangle, BeforeValidator(_named), AfterValidator(_rectangles)]


class Framing(Settings):
    """How the scope's picture lies in the camera's image."""

    crop: Crop = WHOLE
    """The part to use: `left`, `right`, `top` or `bottom` of a stereo pair, or fractions."""
    masks: Annotated[Masks, AfterValidator(_rectangles)] | None = None
    """Text to black out in every picture: left, top, width, height of each, as fractions."""
    deinterlace: bool = False
    """Whether to keep one field of an interlaced frame, and interpolate the other."""
    significant_bits: int = Field(16, ge=8, le=16)
    """How many of a 16-bit pixel's bits the camera fills, counted from the lowest."""


class Picture(NamedTuple):
    """The scope's picture, and its place in the camera's image."""

    pixels: Pixels
    """The crop. It may be a read-only view of the message."""
    window: tuple[int, int, int, int]
    """Its left, top, width and height in the whole image, in pixels."""
    size: tuple[int, int]
    """The whole image's width and height."""

    def in_whole(self, x: float, y: float, width: float = 0.0, height: float = 0.0) -> Rectangle:
        """A place and a size, from fractions of the crop to fractions of the whole image."""
        (left, top, across, down), (columns, rows) = self.window, self.size
        place = ((left + x * across) / columns, (top + y * down) / rows)
        return *place, width * across / columns, height * down / rows

    def spread(self, image: Pixels) -> Pixels:
        """A map of the crop as a map of the whole image: as wide as before, and black outside."""
        if self.window[2:] == self.size:
            return image
        width = image.shape[1]
        height = max(1, round(width * self.size[1] / self.size[0]))
        left, top, across, down = _in_pixels(self.in_whole(0, 0, 1, 1), width, height)
        part = cv2.resize(image, (across, down), interpolation=cv2.INTER_AREA)
        borders = (top, height - top - down, left, width - left - across)
        return cast(Pixels, cv2.copyMakeBorder(part, *borders, cv2.BORDER_CONSTANT, value=(0,)))


def cut_picture(image: Pixels, framing: Framing) -> Picture:
    """The scope's picture in `image`, which is copied only for masks or deinterlacing."""
    rows, columns = image.shape[:2]
    left, top, width, height = window = _in_pixels(framing.crop, columns, rows)
    if min(width, height) < MIN_SIDE_PX:
        raise InputError(
            f"The picture is {width}x{height} pixels, and each side needs {MIN_SIDE_PX}."
        )
    pixels = masked(image, framing.masks or ())[top : top + height, left : left + width]
    if framing.deinterlace:
        pixels = cast(Pixels, cv2.resize(pixels[::2], (width, height)))
    return Picture(pixels, window, (columns, rows))


def masked(image: Pixels, masks: Masks) -> Pixels:
    """A copy in which every pixel that a mask touches is black. Without masks, `image` itself."""
    image = image.copy() if masks else image
    rows, columns = image.shape[:2]
    for start in range(0, len(masks), 4):
        left, top, width, height = masks[start : start + 4]
        image[_touched(top, height, rows), _touched(left, width, columns)] = 0
    return image


def masks_in(parameters: Iterable[Mapping[str, Any]]) -> Masks:
    """Those of all these nodes together: what is hidden from one node is shown to nobody."""
    each = (Framing.parse({"masks": values.get("masks")}).masks or () for values in parameters)
    return tuple(number for masks in dict.fromkeys(each) for number in masks)


def _touched(start: float, length: float, pixels: int) -> slice:
    first, end = start * pixels + _ROUNDING_PX, (start + length) * pixels - _ROUNDING_PX
    return slice(math.floor(first), math.ceil(end))


def _in_pixels(rectangle: tuple[float, ...], columns: int, rows: int) -> tuple[int, int, int, int]:
    x, y, width, height = rectangle
    left, top = min(round(x * columns), columns - 1), min(round(y * rows), rows - 1)
    right, bottom = (
        min(round((x + width) * columns), columns),
        min(round((y + height) * rows), rows),
    )
    return left, top, max(right - left, 1), max(bottom - top, 1)
