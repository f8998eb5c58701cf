"""Rounds off the sudden changes of acceleration in the holder's position.

The joints' accelerations are ten times the tip's, and cancel there. When they change at once,
joints that answer a millisecond apart do not cancel, and the tip jolts.
"""

import math

from surgatt_ros.control.joints.model import SETTLED
from surgatt_ros.control.robot import Array

_LONGEST_S, _SHARE_OF_LAG = 0.01, 1 / 3


def smoothing_s(lags_s: Array) -> float:
    """The time that smoothing adds to joints with these time constants."""
    return min(_LONGEST_S, _SHARE_OF_LAG * float(lags_s.max()))


class Smoother:
    """A first-order lag. Its output is a weighted mean of past positions, within their limits."""

    def __init__(self, start: Array, lag_s: float) -> None:
        self._lag_s = max(lag_s, 1e-9)
        self.start_at(start)

    def start_at(self, position: Array) -> None:
        self._position = self._output = position

    def follow(self, position: Array, step_s: float) -> Array:
        """Once it has caught up with a position that stands still, it returns that same array."""
        behind = self._position - self._output
        if position is self._position and behind.dot(behind) < SETTLED:
            self._output = position
            return position
        # Exact for a steady speed within the step, so steps of unequal length cause no ripple.
        covered = -math.expm1(-step_s / self._lag_s)
        added = (position - self._position) * (covered * self._lag_s / step_s)
        self._position, self._output = position, position - behind * (1 - covered) - added
        return self._output
