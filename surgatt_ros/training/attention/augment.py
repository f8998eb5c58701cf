"""Random views of a frame: another pose of the scope, another light source, smoke and blur."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.instruments import Tool, stretched


@dataclass(frozen=True)
class View:
    """An affine map of the image, in fractions of its sides."""

    matrix: NDArray[np.float64]

    @classmethod
    def random(cls, rng: Generator, strength: float = 1.0, flip: float = 0.3) -> "View":
        """Another pose of the scope. `flip` is the chance of a mirror."""
        angle = np.radians(rng.normal(0, 9 * strength))
        cos, sin, aspect = np.cos(angle), np.sin(angle), 16 / 9
        scale = np.exp(rng.uniform(-0.3, 0.35) * strength)
        # Square and 4:3 cameras are stretched to the network's input, so widen more than narrow.
        stretch = np.exp(rng.triangular(-0.15, 0, 0.35) * strength)
        matrix = np.eye(3)
        matrix[:2, :2] = scale * np.array([[cos, -sin / aspect], [sin * aspect, cos]])
        matrix[0] *= -stretch if rng.random() < flip else stretch
        matrix[1] *= -1 if rng.random() < flip / 4 else 1
        matrix[:2, 2] = 0.5 - matrix[:2, :2] @ (0.5, 0.5) + rng.uniform(-0.15, 0.15, 2) * strength
        return cls(matrix)

    def then(self, other: "View") -> "View":
        """This map, followed by `other`."""
        return View(other.matrix @ self.matrix)

    def image(self, image: Pixels, size: tuple[int, int]) -> Pixels:
        """The image in this view, at `size` in pixels."""
        source = resize(image, (size[0] * 5 // 4, size[1] * 5 // 4))
        matrix = _from_fractions(*size) @ self.matrix
        matrix = matrix @ np.linalg.inv(_from_fractions(source.shape[1], source.shape[0]))
        return cast(Pixels, cv2.warpAffine(source, matrix[:2], size))

    def box(self, box: Box) -> Box | None:
        """The box in this view, or None if under a quarter of it is left."""
        x, y, _ = self.matrix @ (box.x, box.y, 1)
        # The extent of the inscribed ellipse: that of the corners would grow with rotation.
        width, height = np.hypot(*(self.matrix[:2, :2] * (box.width, box.height)).T)
        visible = Box.from_corners(*np.clip(Box(x, y, width, height).corners, 0, 1).tolist())
        return visible if visible.width * visible.height > 0.25 * width * height else None

    def tool(self, tool: Tool, source: tuple[int, int], size: tuple[int, int]) -> Tool | None:
        """The label in this view. `source` and `size` are the image's before and after."""
        if (box := self.box(tool.box)) is None:
            return None
        tip = tool.tip and tuple((self.matrix @ (*tool.tip, 1))[:2].tolist())
        in_pixels = self.matrix[:2, :2] * np.outer(size, np.reciprocal(source, dtype=float))
        shaft, width = stretched(tool.shaft, tool.shaft_width * source[0], in_pixels.tolist())
        return Tool(tool.name, box, tip, shaft, width / size[0])


def _from_fractions(width: int, height: int) -> NDArray[np.float64]:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def clouds(rng: Generator, size: tuple[int, int], cells: int) -> NDArray[Any]:
    """Smooth noise in about 0..1, of shape (height, width, 1)."""
    coarse = rng.random((cells, cells * 3 // 2), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)[..., None]


def distance_from(size: tuple[int, int], x: float, y: float) -> NDArray[Any]:
    """Each pixel's distance from a point, in widths, of shape (height, width, 1)."""
    rows, columns = np.ogrid[: size[1], : size[0]]
    squared = (columns - x * size[0]) ** 2 + (rows - y * size[1]) ** 2
    return cast(NDArray[Any], np.sqrt(squared, dtype=np.float32)[..., None] / size[0])


def relight(image: Pixels, rng: Generator) -> Pixels:
    """Change the colour, lighting, haze and sharpness as another scope and camera would."""
    size = (image.shape[1], image.shape[0])
    saturation = rng.uniform(0.65, 1.3) if rng.random() < 0.93 else rng.uniform(0, 0.4)
    colour = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.025, (3, 3))
    colour *= np.exp(rng.normal(0, 0.07, (3, 1)) + rng.normal(0, 0.2))
    if rng.random() < 0.14:  # The background need not be red. A turn about grey leaves steel be.
        colour = cv2.Rodrigues(np.full(3, rng.uniform(-np.pi, np.pi) / 3**0.5))[0] @ colour
    curve = np.linspace(0, 1, 256, dtype=np.float32) ** float(np.exp(rng.normal(0, 0.18)))
    pixels: NDArray[Any] = cv2.LUT(cv2.transform(image, colour), curve)
    if rng.random() < 0.4:
        pixels *= 0.65 + 0.7 * clouds(rng, size, 3)
    if rng.random() < 0.15:
        haze = (0.5 + clouds(rng, size, 4)) * rng.uniform(0.05, 0.4)
        veil: Any = np.float32(rng.uniform(0.35, 0.8))
        if rng.random() < 0.5:  # A smeared lens spreads the scene's own colour.
            veil = veil * (0.4 + pixels[::8, ::8].mean((0, 1)))
        pixels += (veil - pixels) * (haze * (pixels[..., 2:] * 8).clip(0, 1))
    if rng.random() < 0.2:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 1.6), None, rng.uniform(0.3, 1))
    elif rng.random() < 0.2:
        pixels += (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.0)) * rng.uniform(0.3, 1.2)
    return _recorded(cv2.convertScaleAbs(cv2.max(pixels, (0, 0, 0, 0)), alpha=255), rng)


def _recorded(image: Any, rng: Generator) -> Pixels:
    """With a sensor's grain and a codec's blocks, or a drawing would be told from a real frame."""
    if rng.random() < 0.3:
        grain = 1 + rng.uniform(0, 0.06) * rng.standard_normal(image.shape[:2], np.float32)
        image = cv2.multiply(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 100))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return cast(Pixels, image)
