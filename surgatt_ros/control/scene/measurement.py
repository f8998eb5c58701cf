"""An instrument in one frame, with the lens taken out."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import CameraPose, Place, dot, unit
from surgatt_ros.data.instruments import Instrument

_SLANT = 0.45  # The tangent of a usual shaft's slope towards the camera.
_STUB = 0.01  # In image widths: the piece of a shaft that is taken through the lens.


class Measurement(NamedTuple):
    """What one frame says of one instrument."""

    instrument: Instrument
    camera: CameraPose
    """At the frame's exposure."""
    ray: Array
    """To the tip, in the base frame, to a depth of 1."""
    tangent: complex
    """The tip's x/z and y/z in the optical frame."""
    place: Place
    """Of the tip."""
    body: Place
    """From the tip to the middle of the working end."""
    span: Place
    """From the tip to the corner of its box where the shaft begins."""
    shaft: Place
    """A unit vector up the shaft, or zero."""
    diameters_away: float
    """The depth of the shaft's end over its diameter, or zero."""
    size: float
    """The diagonal that its box would have on the axis, over its depth, or zero."""


def measure(instrument: Instrument, lens: Camera, aspect: float, camera: CameraPose) -> Measurement:
    """Undistort an instrument. `aspect` is the image's width over its height."""
    (x, y, across, down), (along_x, along_y) = instrument.box, instrument.shaft
    places = [
        instrument.tip,
        (x, y),
        (x + along_x * _STUB, y + along_y * _STUB * aspect),
        (x - along_y * _STUB, y + along_x * _STUB * aspect),
        (x + math.copysign(across / 2, along_x), y + math.copysign(down / 2, along_y)),
    ]
    tip, end, up, beside, corner = (complex(*ray) for ray in lens.rays(np.array(places)).tolist())
    shaft, field = unit(up - end), camera.field
    width = abs(dot(beside - end, 1j * shaft)) * instrument.shaft_width / _STUB
    # A rod that passes off the axis is drawn wider, as a ball is near the picture's edge.
    diameters_away = math.hypot(1, dot(end, 1j * shaft)) / width if width > 1e-3 else 0.0
    return Measurement(
        instrument,
        camera,
        ray=camera.rotation.dot((tip.real, tip.imag, 1.0)),
        tangent=tip,
        place=(tip - field.centre) * field.focal,
        body=(end - tip) * field.focal,
        span=(corner - tip) * field.focal,
        shaft=shaft,
        diameters_away=diameters_away,
        # An end that slants towards the scope looks longer, the further it is up its own shaft.
        size=2 * abs(corner - end) / max(1 + _SLANT * dot(tip, shaft), 0.5),
    )
