"""The solver's output: a velocity, and how to stop from it without leaving the trocar."""

from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array

_RAMP = np.linspace(0, 1, 5)  # The points of a command's path, as shares of its duration.
# At share u the pace is 1 - u, and the way that has been covered is u (2 - u) of the whole.
_PACE_AND_WAY = np.column_stack([1 - _RAMP, (1 - _RAMP) * _RAMP * (2 - _RAMP)])


class BrakingPath(NamedTuple):
    """A curve in joint space, q(s) = q(0) + velocity·s + bend·s², followed ever more slowly.

    `s` is the time that the curve would take without slowing. The straight line that a ramp of
    the joint velocities follows leaves the trocar; `bend` curves it back on.
    """

    velocity: Array
    bend: Array
    duration_s: float

    @classmethod
    def at_rest(cls, joints: int) -> "BrakingPath":
        """The path of an arm that has this many joints, and does not move."""
        return cls(np.zeros(joints), np.zeros(joints), 0.0)

    def after(self, elapsed_s: float) -> "BrakingPath":
        """What is left of the path once the arm has braked for `elapsed_s`."""
        if not self.duration_s:
            return self
        if elapsed_s >= self.duration_s:
            return self.at_rest(len(self.velocity))
        pace = 1 - elapsed_s / self.duration_s
        velocity = pace * self.tangent(elapsed_s * (1 + pace) / 2)
        return BrakingPath(velocity, self.bend * pace**2, self.duration_s - elapsed_s)

    def tangent(self, coasted_s: float) -> Array:
        """The joint velocities after following the curve for so long without slowing."""
        return self.velocity + self.bend * (2 * coasted_s)

    def points(self, coast_s: float) -> tuple[Array, Array]:
        """Times and velocities of the path, for a holder that first waits `coast_s` for news."""
        if not self.duration_s:
            return _RAMP[:1], self.velocity[None]
        velocities = _PACE_AND_WAY.dot([self.tangent(coast_s), self.bend * self.duration_s])
        return coast_s + self.duration_s * _RAMP, velocities
