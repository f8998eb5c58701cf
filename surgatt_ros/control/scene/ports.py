"""The ports. An instrument passes through one, so the lines of its shaft all meet there."""

import cmath
import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import Place
from surgatt_ros.control.scene.measurement import Measurement

_ASIDE_M = 0.12  # A usual port is this far to the side of the lens,
_BEHIND_M = 0.03  # and this far behind it,
_SPREAD_M = 0.05  # give or take this.
_SWAY_M2_S = 0.002**2  # The abdominal wall moves.
_SHAFT_ERROR_RAD = 0.12  # Of a shaft's direction in one frame.
_ALIKE_S = 0.5  # Frames that are nearer in time err alike, and count as one.
_FITS_RAD = 0.5  # A shaft that misses a port by more does not pass through it.
_MISFIT_S = 4.0  # Over which that miss is averaged, at most.
_IN_USE_S = 1.0  # A port whose instrument has been seen for so long is in use.
_PROOF_S = 0.5  # For which the instrument in a later one must be seen to move,
_AT_REST = 0.1  # where a time at rest counts for this much.
_STEADY_M_S = 0.005  # Of a lens that counts as still.
_MAX_PORTS = 8  # Twice what an operation has.
_MIDLINE_M = 0.025  # A port that is nearer to the scope's is on neither side.


class Port:
    """An extended Kalman filter of one port's place, by the direction of a shaft in the picture."""

    def __init__(self, identity: int, is_newcomer: bool) -> None:
        """A newcomer was first seen beside a port that had been in use for a while."""
        self.id = identity
        self._unproven_s = _PROOF_S * is_newcomer
        self.place_m: Array | None = None
        """None until a shaft has been seen."""
        self.seen_s = 0.0
        """For how long one has."""
        self._covariance = np.eye(3) * _SPREAD_M**2
        self._miss_rad, self._seen_from = 0.0, np.zeros(3)

    @property
    def is_real(self) -> bool:
        """False if its shafts meet nowhere, or if what is in it turned up without moving.

        Glints, smears and things that only look like an instrument do one or the other.
        """
        return self._miss_rad < _FITS_RAD and self._unproven_s <= 0

    def miss_rad(self, seen: Measurement) -> float:
        """The angle, in the picture, from the way to this port to a shaft. 0 if one is unknown."""
        return cmath.phase(seen.shaft * self._way(seen).conjugate()) if seen.shaft else 0.0

    def update(self, seen: Measurement, elapsed_s: float) -> None:
        """Take a frame that shows its instrument."""
        if not seen.shaft:
            return
        (position, rotation, _), tangent = seen.camera, seen.tangent
        if self.place_m is None:
            aside = seen.shaft * _ASIDE_M - tangent * _BEHIND_M
            self.place_m = position + rotation.dot((aside.real, aside.imag, -_BEHIND_M))
        elapsed_s = min(elapsed_s, _ALIKE_S)
        way, miss_rad = self._way(seen), self.miss_rad(seen)
        self.seen_s += elapsed_s
        span_s = min(max(self.seen_s, _IN_USE_S), _MISFIT_S)
        self._miss_rad += (abs(miss_rad) - self._miss_rad) * elapsed_s / span_s
        # While the scope moves, parallax makes still things seem to move too.
        is_steady = math.dist(position, self._seen_from) < _STEADY_M_S * elapsed_s
        self._unproven_s -= elapsed_s * (1.0 if seen.instrument.moving and is_steady else _AT_REST)
        self._seen_from = position
        if abs(miss_rad) > _FITS_RAD > self._miss_rad and self.seen_s > _IN_USE_S:
            return  # It is the shaft that is wrong.
        slope = rotation.dot([(axis / way).imag for axis in (1, 1j, -tangent)])
        covariance = self._covariance + np.eye(3) * _SWAY_M2_S * elapsed_s
        shared = covariance.dot(slope)
        gain = shared / (slope.dot(shared) + _SHAFT_ERROR_RAD**2 * _ALIKE_S / elapsed_s)
        self.place_m = self.place_m + gain * max(-_FITS_RAD, min(_FITS_RAD, miss_rad))
        self._covariance = covariance - np.outer(gain, shared)

    def _way(self, seen: Measurement) -> Place:
        """How a point moves in the picture as it goes from the tip to the port, at any depth."""
        if self.place_m is None:
            return 0j
        x, y, z = (self.place_m - seen.camera.position).dot(seen.camera.rotation).tolist()
        return complex(x, y) - seen.tangent * z or 1e-9


class Ports:
    """Every port that has been seen in use."""

    def __init__(self) -> None:
        self._all: list[Port] = []
        self._ids = count(1)

    def of(self, seen: Measurement, taken: Sequence[Port]) -> Port:
        """The one that a new instrument comes through. Those `taken` have another in them."""
        free = [port for port in self._all if port not in taken]
        fitting = [port for port in free if fits(port, seen)]
        if port := max(fitting, key=lambda port: (port.is_real, port.seen_s), default=None):
            return port
        if len(self._all) >= _MAX_PORTS and free:
            self._all.remove(min(free, key=lambda port: port.seen_s))
        is_newcomer = any(port.is_real and port.seen_s > _IN_USE_S for port in taken)
        self._all.append(Port(next(self._ids), is_newcomer))
        return self._all[-1]


def fits(port: Port, seen: Measurement) -> bool:
    """Whether this shaft is seen to lead to this port."""
    is_known = port.place_m is not None and bool(seen.shaft)
    return is_known and abs(port.miss_rad(seen)) < _FITS_RAD


def hands(ports: list[Port], trocar: Array, right: Array) -> list[str]:
    """Each one's hand: its side of the scope, or else the side that the other ports leave free."""
    sides_m = [math.nan if p.place_m is None else (p.place_m - trocar).dot(right) for p in ports]
    clear = {side_m > 0 for side_m in sides_m if abs(side_m) > _MIDLINE_M}

    def hand(side_m: float) -> str:
        if abs(side_m) > _MIDLINE_M:
            return "right" if side_m > 0 else "left"
        if math.isnan(side_m) or len(clear) != 1:
            return ""
        return "left" if True in clear else "right"

    return [hand(side_m) for side_m in sides_m]
