"""The roll that keeps the horizon level."""

import math

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import ramp

_GAIN_HZ = 6.0  # The rate at which a tilt decays,
_MAX_RAD_S = 0.25  # up to a roll that does not unsettle the surgeon.
_FADE = (0.15, 0.4)  # Sines of the angle from `up`, between which a horizon comes to exist.
_COUPLED_RAD = (0.1, 0.04)  # Tilts between which pivoting comes to share in the levelling.


def levelling(up: Array, optical: Array, wanted_rad: float) -> tuple[Array, float]:
    """A row over the tip's angular velocity, and the rate in rad/s that it should have.

    `up` and the camera's axes, `optical`, are in the tip's frame. A zero `up` means no roll.
    """
    x, y, z = up.dot(optical).tolist()
    across = x * x + y * y + 1e-9
    # Looking along `up` there is no horizon, and with the shaft along it roll cannot level one.
    fade = ramp(min(math.sqrt(across), math.hypot(*up.tolist()[:2])), *_FADE)
    error = math.remainder(math.atan2(x, -y) - wanted_rad, math.tau)
    # A horizon that is far off is for roll alone to mend: it must not drag the view about.
    coupling = fade * ramp(abs(error), *_COUPLED_RAD)
    row: Array = optical.dot((z * x / across, z * y / across, -1.0)) * coupling
    row[2] -= 1 - coupling
    return row, -math.copysign(min(abs(error) * _GAIN_HZ, _MAX_RAD_S), error) * fade
