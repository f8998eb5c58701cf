"""Generated anatomy: a liver, a gallbladder and a band of fat, on the far wall of a cavity.

The body's frame has its origin at the trocar, and the axes of the first view.
"""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from surgatt_ros.control.robot import Array
from surgatt_ros.control.virtual_arm import REFERENCE_INSERTION_M
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.sim.scene.meshes import Part
from surgatt_ros.sim.scene.scenario import Organ, Relief

RADIUS_MM = 152.0
_EXTENT_MM = (320, 240)
_GRID = (145, 109)
_TEXTURE = (2048, 1536)
_COARSE = (640, 480)
_FRAME_WIDTH_MM = 70

Field = NDArray[Any]


def direction(right_mm: Any, down_mm: Any) -> Array:
    """From the trocar to a place on the wall."""
    turn, dip = np.asarray(right_mm) / RADIUS_MM, np.asarray(down_mm) / RADIUS_MM
    return np.stack([np.sin(turn) * np.cos(dip), np.sin(dip), np.cos(turn) * np.cos(dip)], -1)


def place_along(ray: Array) -> Array:
    """The inverse of `direction`."""
    return RADIUS_MM * np.array([np.arctan2(ray[0], ray[2]), np.arcsin(ray[1])])


class Tissue:
    """One seed's anatomy, as a textured mesh."""

    def __init__(
        self,
        rng: Generator,
        frame: Pixels | None = None,
        relief: Sequence[Relief] = (),
        organs: Sequence[Organ] = (),
    ) -> None:
        """A `frame` of real surgery replaces the generated colours, and keeps the shape."""
        self._rng, self._relief, self._organs = rng, relief, organs
        right, down = _places(_COARSE)
        right, down = (axis + 5 * self._noise(40) + 0.8 * self._noise(7) for axis in (right, down))
        x, y = rng.uniform(-25, 25), rng.uniform(-32, -18)
        self._bladder = np.clip(1 - ((right - x) / 24) ** 2 - ((down - y) / 30) ** 2, 0, 1) ** 0.5
        band = down - rng.uniform(5, 20) - 12 * np.sin(right / 35 + rng.uniform(0, 6))
        self._fat = np.clip((24 + 9 * self._noise(45) - np.abs(band)) / 7, 0, 1)
        self._bowel = np.clip((band - 36) / 5, 0, 1)
        self._lobules = np.abs(self._noise(5))
        self._folds = np.abs(self._noise(24))
        self._height_mm = (
            2.2 * self._noise(45)
            + 0.25 * self._noise(8)
            + 10 * self._bladder
            + self._fat * (2.5 + 1.1 * self._lobules)
            + self._bowel * 5 * np.sqrt(self._folds)
            - 2
        )
        right, down = _places(_GRID)
        height = cv2.resize(self._height_mm, _GRID, interpolation=cv2.INTER_AREA)
        points = direction(right, down) * (self._radius_mm(right, down) - height)[..., None] / 1000
        texture = self._paint() if frame is None else _tile(frame)
        self.parts = [Part("tissue", points, gloss=1.0, texture=texture)]
        # An instrument glides over the bumps, and does not follow each.
        self._reach_mm = cv2.GaussianBlur(
            cv2.dilate(self._height_mm, np.ones((21, 21))), (0, 0), 10
        )

    def point(self, right_mm: float, down_mm: float, above_mm: float) -> Array:
        """A place above the wall, in metres of the body's frame."""
        at = (np.array([right_mm, down_mm]) / _EXTENT_MM + 0.5) * _COARSE
        height = float(cv2.getRectSubPix(self._reach_mm, (1, 1), at.tolist())[0, 0])
        radius_mm = self._radius_mm(right_mm, down_mm) - height - above_mm
        return cast(Array, direction(right_mm, down_mm) * radius_mm / 1000)

    def _radius_mm(self, right_mm: Any, down_mm: Any) -> Any:
        """From the trocar to the tissue, without its bumps."""
        radius_mm = wall_mm = self._wall_mm(right_mm)
        for organ in self._organs:
            aside = np.hypot(right_mm - organ.right_mm, down_mm - organ.down_mm) / organ.radius_mm
            height_mm = wall_mm - 1000 * REFERENCE_INSERTION_M - organ.distance_mm
            dome = np.sqrt(1 - np.minimum(aside, 1) ** 2)
            radius_mm = np.minimum(radius_mm, wall_mm - height_mm * dome)
        return radius_mm

    def _wall_mm(self, right_mm: Any) -> Any:
        if not self._relief:
            return RADIUS_MM
        steps = range(len(self._relief))
        step, share = np.divmod(np.interp(right_mm, [r.right_mm for r in self._relief], steps), 1)
        eased = step + share * share * (3 - 2 * share)
        distance_mm = np.interp(eased, steps, [r.distance_mm for r in self._relief])
        return 1000 * REFERENCE_INSERTION_M + distance_mm

    def _noise(self, size_mm: float, pixels: tuple[int, int] = _COARSE, long: float = 1) -> Field:
        """Smooth, with a deviation of about 1, in blots that are `long` times as tall as wide."""
        cells = (round(_EXTENT_MM[1] / size_mm / long) + 2, round(_EXTENT_MM[0] / size_mm) + 2)
        coarse = self._rng.standard_normal(cells, np.float32)
        return cv2.resize(coarse, pixels, interpolation=cv2.INTER_CUBIC)

    def _paint(self) -> Pixels:
        def colour(*rgb: float) -> Field:
            return np.array(rgb[::-1], np.float32) * np.exp(
                self._rng.normal(0, 0.035, 3), dtype="f"
            )

        def blend(image: Field, paint: Field, share: Field) -> Field:
            return image + (paint - image) * np.clip(share, 0, 1)[..., None]

        image = blend(colour(122, 52, 54), colour(150, 88, 98), 0.4 + 0.25 * self._noise(25))
        gut = blend(colour(110, 45, 48), colour(205, 130, 122), self._folds * 3)
        image = blend(image, gut, self._bowel)
        fat = blend(colour(178, 98, 62), colour(222, 172, 104), 0.25 + self._lobules)
        fat = blend(fat, colour(200, 128, 125), self._noise(14, long=2) * 0.8 + 0.1)
        image = blend(image, fat, self._fat * 2.5)
        wall = blend(
            colour(168, 150, 172), colour(215, 178, 172), 0.5 + 0.4 * self._noise(4, long=4)
        )
        image = blend(image, wall, self._bladder * 5)
        raw = np.maximum(self._fat, np.clip(self._bladder * 3, 0, 1) * 0.6)
        bleeding = self._noise(16) * 0.7 + self._noise(3) * 0.5 + self._noise(1.2) * 0.3 - 0.85
        image = blend(image, colour(128, 18, 24), bleeding * 1.6 * raw)
        hollows = self._height_mm - cv2.GaussianBlur(self._height_mm, (0, 0), 7)
        image *= np.clip(1 + 0.22 * hollows, 0.4, 1.12)[..., None]

        fine = cv2.resize(image.clip(0, 255).astype(np.uint8), _TEXTURE)
        grain = 0.04 * self._noise(0.5, _TEXTURE) + 0.045 * self._noise(0.8, _TEXTURE, long=4)
        grain *= cv2.resize(0.55 + raw, _TEXTURE)
        fine = cv2.multiply(fine, cv2.merge([1 + 1.5 * grain] * 2 + [1 + grain]), dtype=cv2.CV_8U)
        self._draw_vessels(fine, raw)
        self._draw_droplets(fine, raw)
        return cast(Pixels, cv2.GaussianBlur(fine, (0, 0), 0.7))

    def _scatter(self, chances: Field, count: int) -> Array:
        """Places on the texture."""
        weights = chances.ravel().astype(float)
        rows, columns = np.divmod(
            self._rng.choice(weights.size, count, p=weights / weights.sum()), _COARSE[0]
        )
        return np.stack([columns, rows], 1) * _TEXTURE[0] / _COARSE[0]

    def _draw_vessels(self, image: Field, raw: Field) -> None:
        rng, drawn = self._rng, image.copy()
        for start in self._scatter(raw + 0.12, 900):
            heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.4, rng.integers(6, 30)).cumsum()
            line = start + 6 * np.stack([np.cos(heading), np.sin(heading)], 1).cumsum(0)
            width = int(rng.choice([1, 1, 1, 2, 2, 4]))
            cv2.polylines(drawn, [line.astype(np.int32)], False, (40, 25, 115), width, cv2.LINE_AA)
        cv2.addWeighted(drawn, 0.45, image, 0.55, 0, image)

    def _draw_droplets(self, image: Field, raw: Field) -> None:
        """Glints too small for the mesh's own highlights."""
        wet = (raw + 0.05) * np.clip(self._noise(6) - 0.3, 0, None) ** 2
        for x, y in self._scatter(wet, 2600).astype(int).tolist():
            axes = (int(self._rng.integers(1, 4)), int(self._rng.integers(0, 2)))
            turn = self._rng.uniform(0, 180)
            cv2.ellipse(image, (x, y), axes, turn, 0, 360, (250, 245, 250), -1, cv2.LINE_AA)


def _places(size: tuple[int, int]) -> list[Field]:
    axes = (np.linspace(-e / 2, e / 2, n, dtype="f") for e, n in zip(_EXTENT_MM, size, strict=True))
    return list(np.meshgrid(*axes))


def _tile(frame: Pixels) -> Pixels:
    """The frame's middle, which is clear of the scope's mask, mirrored over the wall."""
    height, width = frame.shape[:2]
    middle = frame[height // 6 : height - height // 6, width // 4 : width - width // 4]
    scale = _FRAME_WIDTH_MM / _EXTENT_MM[0] * _TEXTURE[0] / middle.shape[1]
    shift = (np.array(_TEXTURE) - scale * np.array(middle.shape[1::-1])) / 2
    matrix = np.column_stack([scale * np.eye(2), shift])
    return cast(Pixels, cv2.warpAffine(middle, matrix, _TEXTURE, borderMode=cv2.BORDER_REFLECT))
