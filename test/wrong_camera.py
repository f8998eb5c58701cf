"""The rig with a camera that is not what the planner was told."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rig import CAMERA_DELAY_S, TISSUE_DISTANCE_M, Rig

from surgatt_ros.control.robot import Tip
from surgatt_ros.data.observation import Background, Observation

_ASPECT = 16 / 9


@dataclass(frozen=True)
class Flaws:
    """What is wrong with the camera. The defaults are those of a sound one."""

    turn_deg: float = 0.0
    """Of the picture, clockwise."""
    is_mirrored: bool = False
    zoom: float = 1.0
    delay_s: float = 0.0
    """Beyond the delay that is declared."""
    smear: complex | None = None
    """A place on the lens that is taken for the target, in widths from the centre."""
    is_frozen: bool = False
    """The picture stands still, but for its noise."""

    def show(self, place: complex) -> complex:
        """Where this camera shows what a sound one would show at that place."""
        return self._gain * (-place.conjugate() if self.is_mirrored else place)

    def undo(self, shown: complex) -> complex:
        """The inverse of `show`."""
        place = shown / self._gain
        return -place.conjugate() if self.is_mirrored else place

    @property
    def _gain(self) -> complex:
        return cmath.rect(self.zoom, math.radians(self.turn_deg))


class WrongCameraRig(Rig):
    """Set `flaws` at any time. `shown` has the tool's place in each frame."""

    def __init__(
        self, robot: str, flaws: Flaws, has_pictures: bool, noise: float = 0.0, **options: Any
    ) -> None:
        """`has_pictures` reports the background too. `noise` is the target's, in widths."""
        super().__init__(robot, **options)
        self.flaws, self._has_pictures, self._noise = flaws, has_pictures, noise
        self._rng = np.random.default_rng(options.get("seed", 0))
        self._tissue, self._gone = self.tool, 0j
        self.shown: list[complex] = []

    def show_tool(self, shown: complex) -> None:
        """Place the tool where this camera shows it so many widths from the centre."""
        place = self.flaws.undo(shown)
        self.put_tool(place.real, place.imag)

    def expose(self, tip: Tip) -> Observation:
        """The tool's place and the background's way, as the flaws have them."""
        flaws, self.latency_s = self.flaws, CAMERA_DELAY_S + self.flaws.delay_s
        tool, shift = (complex(*self.project(p, tip)[0]) for p in (self.tool, self._tissue))
        self._tissue = tip.position + tip.rotation @ self.optical[:, 2] * TISSUE_DISTANCE_M
        self._gone += 0 if flaws.is_frozen else flaws.show(shift)
        self.shown.append(self.shown[-1] if flaws.is_frozen else flaws.show(tool))
        place = self.shown[-1] if flaws.smear is None else flaws.smear
        place += complex(*self._rng.normal(0, self._noise, 2))
        x, y = np.clip([0.5 + place.real, 0.5 + place.imag * _ASPECT], 0, 1).tolist()
        target = super().expose(tip)
        gone = Background(self._gone.real, self._gone.imag * _ASPECT, 1)
        background = gone if self._has_pictures else None
        return replace(target, box=(x, y, *target.box[2:]), centroid=(x, y), background=background)
