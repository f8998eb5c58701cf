"""The picture's geometry. Places are undistorted image widths from the centre of its circle."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Observation

Place = complex
"""Right, and down as the imaginary part."""
MIN_DEPTH_M = 0.005
_SLANT = 0.45
_STEP = 0.01  # Of the width: the length of a shaft's stub, when it is taken through the lens.


class Field:
    """What the scope shows: the image's rectangle, cut by the scope's circle."""

    def __init__(self, camera: Camera, target: Observation) -> None:
        x, y = target.centre
        across, down = (radius if 0.05 < radius < 10 else 0.5 for radius in target.radii)
        places = [(x, y), (x + min(across, x, 1 - x), y), (x, y + min(down, y, 1 - y))]
        centre, right, bottom = (complex(*ray) for ray in camera.rays(np.array(places)).tolist())
        self.focal, self.centre = camera.focal[0], centre
        width, height = (max(abs(side - centre) * self.focal, 0.05) for side in (right, bottom))
        self._sides = width, height
        self._radii = (
            width * across / max(min(across, x, 1 - x), 1e-3),
            height * down / max(min(down, y, 1 - y), 1e-3),
        )

    def edge(self, place: Place) -> float:
        """0 in the centre, and 1 where the picture ends."""
        x, y = abs(place.real), abs(place.imag)
        return max(x / self._sides[0], y / self._sides[1], stretch(place, self._radii))

    def place(self, tangent: complex) -> Place:
        """From a ray in the optical frame, to a depth of 1."""
        return (tangent - self.centre) * self.focal


class Eye(NamedTuple):
    """The camera at one moment, in the base frame."""

    position: Array
    rotation: Array
    field: Field

    def project(self, point: Array) -> tuple[Place, float]:
        """Its place, and its depth."""
        x, y, z = (point - self.position).dot(self.rotation).tolist()
        depth = max(z, MIN_DEPTH_M)
        return self.field.place(complex(x, y) / depth), depth

    def shift(self, point: Array, motion: Array) -> Place:
        """How a small motion of a point shows, or its velocity."""
        return (self.project(point + motion * 0.01)[0] - self.project(point)[0]) * 100


class Sighting(NamedTuple):
    """An instrument, with the lens taken out."""

    instrument: Instrument
    ray: Array
    """To its tip, in the base frame, to a depth of 1."""
    body: Place
    """From its tip to the middle of its working end."""
    span: Place
    """From its tip to the corner of its box where the shaft begins."""
    shaft: Place
    """A unit vector up the shaft, or zero."""
    diameters_away: float
    """The depth of the shaft's end over its diameter, or zero."""
    size: float
    """The diagonal that its box would have on the axis, over its depth, or zero."""


def sight(instrument: Instrument, camera: Camera, aspect: float, eye: Eye) -> Sighting:
    (x, y, across, down), (along_x, along_y) = instrument.box, instrument.shaft
    places = [
        instrument.tip,
        (x, y),
        (x + along_x * _STEP, y + along_y * _STEP * aspect),
        (x - along_y * _STEP, y + along_x * _STEP * aspect),
        (x + math.copysign(across / 2, along_x), y + math.copysign(down / 2, along_y)),
    ]
    tip, end, up, beside, corner = (complex(*ray) for ray in camera.rays(np.array(places)).tolist())
    shaft, away = unit(up - end), 0.0
    width = abs(((beside - end) * shaft.conjugate()).imag) * instrument.shaft_width / _STEP
    if width > 1e-3:
        # A rod that passes off the axis is drawn wider, as a ball is near the picture's edge.
        away = math.hypot(1, (end * shaft.conjugate()).imag) / width
    ray = eye.rotation.dot((tip.real, tip.imag, 1.0))
    # An end that slants towards the scope looks longer, the further it is up its own shaft.
    size = 2 * abs(corner - end) / max(1 + _SLANT * (tip * shaft.conjugate()).real, 0.5)
    body, span = ((place - tip) * eye.field.focal for place in (end, corner))
    return Sighting(instrument, ray, body, span, shaft, away, size)


def stretch(place: Place, radii: tuple[float, float]) -> float:
    """Under 1 inside the ellipse."""
    return math.hypot(place.real / radii[0], place.imag / radii[1])


def unit(place: Place) -> Place:
    return place / abs(place) if abs(place) > 1e-9 else 0j


def depth_at_reach(start: Array, ray: Array, reach_m: float) -> float:
    """Where a ray is `reach_m` from the trocar. `start` is the camera, from the trocar."""
    square, along = float(ray.dot(ray)), float(start.dot(ray))
    root = math.sqrt(max(along**2 + square * (reach_m**2 - float(start.dot(start))), 0.0))
    return max((root - along) / square, MIN_DEPTH_M)
