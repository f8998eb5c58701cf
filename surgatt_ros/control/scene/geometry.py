"""The picture's geometry. Places are undistorted image widths from the centre of its circle."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.data.observation import Observation

Place = complex
"""Right, and down as the imaginary part."""
MIN_DEPTH_M = 0.005
"""A point that is nearer, or behind the camera, counts as this far away."""


class FieldOfView:
    """What the scope shows: the image's rectangle, cut by the scope's circle."""

    def __init__(self, camera: Camera, frame: Observation) -> None:
        x, y = frame.centre
        across, down = (radius if 0.05 < radius < 10 else 0.5 for radius in frame.radii)
        right, below = min(across, x, 1 - x), min(down, y, 1 - y)
        rays = camera.rays(np.array([(x, y), (x + right, y), (x, y + below)]))
        centre, *sides = (complex(*ray) for ray in rays.tolist())
        self.focal = camera.focal[0]
        """In image widths."""
        self.centre = centre
        """The tangents of the circle's centre."""
        width, height = (max(abs(side - centre) * self.focal, 0.05) for side in sides)
        self._sides = width, height
        self._radii = width * across / max(right, 1e-3), height * down / max(below, 1e-3)

    def edge(self, place: Place) -> float:
        """0 in the centre, and 1 where the picture ends."""
        x, y = abs(place.real), abs(place.imag)
        return max(x / self._sides[0], y / self._sides[1], stretch(place, self._radii))


class CameraPose(NamedTuple):
    """The camera at one moment, in the base frame."""

    position: Array
    rotation: Array
    """Its columns point to the picture's right, down it, and ahead."""
    field: FieldOfView

    def tangent(self, point: Array) -> tuple[complex, float]:
        """A point's x/z and y/z in the optical frame, and its depth in metres."""
        x, y, z = (point - self.position).dot(self.rotation).tolist()
        depth_m = max(z, MIN_DEPTH_M)
        return complex(x, y) / depth_m, depth_m

    def project(self, point: Array) -> tuple[Place, float]:
        """A point's place in the picture, and its depth in metres."""
        tangent, depth_m = self.tangent(point)
        return (tangent - self.field.centre) * self.field.focal, depth_m

    def flow(self, point: Array, velocity: Array) -> Place:
        """How a point's velocity shows in the picture, in widths a second."""
        tangent, depth_m = self.tangent(point)
        x, y, z = velocity.dot(self.rotation).tolist()
        return (complex(x, y) - tangent * z) / depth_m * self.field.focal

    def roll_rad(self, up: Array) -> float:
        """The angle, clockwise from the picture's top, at which the direction `up` shows."""
        x, y, _ = up.dot(self.rotation).tolist()
        return math.atan2(x, -y)


def stretch(place: Place, radii: tuple[float, float]) -> float:
    """Under 1 inside the ellipse."""
    return math.hypot(place.real / radii[0], place.imag / radii[1])


def unit(place: Place) -> Place:
    """Its direction, or zero if it has none."""
    return place / abs(place) if abs(place) > 1e-9 else 0j


def dot(one: Place, other: Place) -> float:
    """The scalar product."""
    return (one * other.conjugate()).real


def ramp(value: float, low: float, high: float) -> float:
    """0 at `low`, 1 at `high`, and level beyond them."""
    return min(1.0, max(0.0, (value - low) / (high - low)))
