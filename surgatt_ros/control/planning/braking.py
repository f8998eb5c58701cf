"""How to stop from a velocity without leaving the trocar."""

from dataclasses import dataclass

import numpy as np

from surgatt_ros.control.robot import Array

_RAMP = np.linspace(0, 1, 5)
_PACE, _TRAVEL, _NOW = (1 - _RAMP)[:, None], (_RAMP * (2 - _RAMP))[:, None], np.zeros(1)


@dataclass(frozen=True)
class BrakingPath:
    """A curve in joint space, q(s) = q(0) + velocity·s + bend·s², followed ever more slowly.

    `s` is the time that the curve would take without slowing. The straight line that a ramp of
    the joint velocities follows leaves the trocar; `bend` curves it back on.
    """

    velocity: Array
    bend: Array
    duration_s: float

    @classmethod
    def at_rest(cls, joints: int) -> "BrakingPath":
        return cls(np.zeros(joints), np.zeros(joints), 0.0)

    def after(self, elapsed_s: float) -> "BrakingPath":
        """What is left of the path once the arm has braked for `elapsed_s`."""
        if not self.duration_s:
            return self
        if elapsed_s >= self.duration_s:
            return self.at_rest(len(self.velocity))
        pace = 1 - elapsed_s / self.duration_s
        travelled = elapsed_s * (1 + pace) / 2
        velocity = pace * (self.velocity + 2 * travelled * self.bend)
        return BrakingPath(velocity, self.bend * pace**2, self.duration_s - elapsed_s)

    def points(self, coast_s: float) -> tuple[Array, Array]:
        """Times and velocities of the path, for a holder that first waits `coast_s` for news."""
        if self.duration_s == 0:
            return _NOW, self.velocity[None]
        velocities = _PACE * (self.velocity + (2 * coast_s + self.duration_s * _TRAVEL) * self.bend)
        return coast_s + self.duration_s * _RAMP, velocities
