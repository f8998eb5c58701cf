"""The solver's output: a velocity, and how to stop from it without leaving the trocar."""

from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array

_KNOT = 0.4  # Of the duration. Here, two straight ramps follow the bend to 3 % of its size.
_NOW = np.zeros(1)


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
        """Times and velocities of the path, for a holder that first waits `coast_s` for news.

        There are only three, since each takes about as long to send as the program to solve.
        With half the duration's bend at the knot, they end exactly where the curve does.
        """
        if not self.duration_s:
            return _NOW, self.velocity[None]
        coasted, duration_s = self.tangent(coast_s), self.duration_s
        knot = coasted * (1 - _KNOT) + self.bend * (duration_s / 2)
        times_s = [coast_s, coast_s + _KNOT * duration_s, coast_s + duration_s]
        return np.array(times_s), np.array([coasted, knot, np.zeros(len(knot))])
