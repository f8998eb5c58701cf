"""A generated box trainer: a sloping floor, and the small things that trainees move about on it."""

import colorsys
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np
import pinocchio as pin
from numpy.random import Generator

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.sim.scene.meshes import Part, tube
from surgatt_ros.sim.scene.tissue import RADIUS_MM, direction

_EXTENT_MM = np.array([520, 440])
_GRID = (66, 56)
_TEXTURE = (2080, 1760)
_PIXELS_A_MM = _TEXTURE[0] / _EXTENT_MM[0]
_TALLEST_MM = 14.0
_CLUTTER_MM = np.array([105.0, 75.0])
_UPRIGHT = pin.rpy.rpyToMatrix(np.pi, 0, 0)
_LYING = pin.rpy.rpyToMatrix(0, np.pi / 2, 0)


class Trainer:
    """The tops of its tallest things are where the tissue would be."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        slope = pin.rpy.rpyToMatrix(-rng.uniform(0.05, 0.4), rng.uniform(-0.12, 0.12), 0)
        top = np.array([0, 0, RADIUS_MM])
        self._floor = pin.SE3(slope, (top + _TALLEST_MM * slope[:, 2]) / 1000)
        """Its z points into the floor."""
        sides = (np.linspace(-e, e, n) / 2000 for e, n in zip(_EXTENT_MM, _GRID, strict=True))
        flat = np.dstack([*np.meshgrid(*sides), np.zeros(_GRID[::-1])])
        self.parts = [
            Part("board", self._placed(flat), gloss=rng.uniform(0, 0.5), texture=self._paint())
        ]
        for index, (points, colour, gloss) in enumerate(self._things()):
            self.parts.append(Part(f"thing_{index}", self._placed(points), (*colour, 1), gloss))

    def point(self, right_mm: float, down_mm: float, above_mm: float) -> Array:
        """A place above the tallest things, in metres of the body's frame."""
        ray, normal = direction(right_mm, down_mm), self._floor.rotation[:, 2]
        depth = self._floor.translation @ normal - (_TALLEST_MM + above_mm) / 1000
        return cast(Array, ray * depth / max(ray @ normal, 0.2))

    def _placed(self, points: Array) -> Array:
        return cast(Array, points @ self._floor.rotation.T + self._floor.translation)

    def _colour(self, plain_share: float = 0.3) -> tuple[float, float, float]:
        rng = self._rng
        saturation = rng.uniform(0, 0.12) if rng.random() < plain_share else rng.uniform(0.3, 0.95)
        return colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.25, 1))

    def _things(self) -> Iterator[tuple[Array, tuple[float, float, float], float]]:
        """Each one's points in the floor's frame, its colour and its gloss."""
        rng = self._rng

        def put(points: Array, at_mm: Array, turn: Array = _UPRIGHT, up_mm: float = 0) -> Array:
            turn = pin.rpy.rpyToMatrix(0, 0, rng.uniform(0, 2 * np.pi)) @ turn
            return cast(Array, points @ turn.T + np.append(at_mm, -up_mm) / 1000)

        def anywhere(most: int) -> Array:
            return _CLUTTER_MM * rng.uniform(-1, 1, (rng.integers(most // 4, most + 1), 2))

        colour, radius, gloss = self._colour(0.6), rng.uniform(1, 2.6), rng.random()
        peg = tube([(0, z, radius) for z in np.linspace(0, rng.uniform(9, _TALLEST_MM), 3)])
        rows = np.mgrid[-2:3, -1.5:2].reshape(2, -1).T * rng.uniform(22, 38, 2)
        pegs = rows + rng.uniform(-12, 12, 2) if rng.random() < 0.5 else anywhere(24)
        for at in pegs:
            yield put(peg, at), colour, gloss
        palette = [self._colour(0.15) for _ in range(rng.integers(2, 7))]
        things = []
        for at in anywhere(20):  # Blocks and discs.
            size, height = rng.uniform(3.5, 9), rng.uniform(3, 10)
            block = tube([(0, 0, size), (0, height, size)], sides=rng.choice([3, 4, 4, 6, 20]))
            things.append(put(block, at))
        for at in anywhere(12):  # Beads.
            size, turn = rng.uniform(2, 5), np.linspace(0.1, np.pi - 0.1, 8)
            bead = size * np.column_stack([0 * turn, 1 - np.cos(turn), np.sin(turn)])
            things.append(put(tube(bead), at))
        for at in [*anywhere(6), *rng.permutation(pegs)[:4]]:  # Rings and bands.
            size, gauge = rng.uniform(4, 9), rng.uniform(0.6, 2)
            ring = [(size * np.cos(a), size * np.sin(a), gauge) for a in np.linspace(0, 6.4, 20)]
            things.append(put(tube(ring), at, _LYING, gauge))
        for at in anywhere(4):  # Threads and cords.
            heading, gauge = rng.normal(0, 0.3, 40).cumsum(), rng.uniform(0.25, 1.6)
            line = 3 * np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(0)
            things.append(put(tube([(y, z, gauge) for y, z in line]), at, _LYING, gauge))
        for points in things:
            yield points, palette[rng.integers(len(palette))], rng.uniform(0, 0.8)

    def _paint(self) -> Pixels:
        rng = self._rng

        def paint(plain_share: float) -> list[float]:
            return [255 * value for value in self._colour(plain_share)[::-1]]

        def spot() -> list[int]:
            at_mm = _EXTENT_MM / 2 + _CLUTTER_MM * rng.uniform(-1, 1, 2)
            return cast(list[int], (at_mm * _PIXELS_A_MM).astype(int).tolist())

        image = np.full((*_TEXTURE[::-1], 3), paint(0.45), np.uint8)
        for _ in range(rng.integers(4)):  # Mats and boards.
            mat = cv2.boxPoints((spot(), rng.uniform(150, 600, 2).tolist(), rng.normal(0, 15)))
            cv2.fillConvexPoly(image, mat.astype(np.int32), paint(0.45), cv2.LINE_AA)
        ink, pitch = paint(0.7), int(rng.uniform(8, 25) * _PIXELS_A_MM)
        pattern = rng.choice(["none", "none", "lines", "holes"])
        if pattern == "lines":
            image[::pitch] = image[:, ::pitch] = ink
        elif pattern == "holes":
            for x, y in np.mgrid[: _TEXTURE[0] : pitch, : _TEXTURE[1] : pitch].reshape(2, -1).T:
                cv2.circle(image, (int(x), int(y)), 6, ink, -1, cv2.LINE_AA)
        for _ in range(rng.integers(10)):  # Printed targets and numbers.
            cv2.circle(image, spot(), int(rng.integers(15, 90)), ink, 3, cv2.LINE_AA)
            cv2.putText(image, str(rng.integers(20)), spot(), 0, 1.2, ink, 3, cv2.LINE_AA)
        grain = np.ones(_TEXTURE[::-1], np.float32)
        for cells in ((14, 16), (rng.choice([20, 300]), 400)):  # Stains; then wood, foam or cloth.
            blots = rng.standard_normal(cells, np.float32) * np.float32(rng.uniform(0.01, 0.07))
            grain += cv2.resize(blots, _TEXTURE, interpolation=cv2.INTER_CUBIC)
        return cast(Pixels, cv2.multiply(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U))
