"""Rounds off the sudden changes of acceleration in the holder's position.

The joints' accelerations are ten times the tip's, and cancel there. When they change at once,
joints that answer a millisecond apart do not cancel, and the tip jolts.
"""

import math

from surgatt_ros.control.joints.model import has_settled
from surgatt_ros.control.robot import Array

_LONGEST_S = 0.01  # One cycle at the default rate.
_SHARE_OF_LAG = 1 / 3  # So that the smoothing adds little to the lag of a quick arm.


def smoothing_s(lags_s: Array) -> float:
    """The time that smoothing adds to joints with these time constants."""
    return min(_LONGEST_S, _SHARE_OF_LAG * float(lags_s.max()))


class Smoother:
    """A first-order lag. Its output is a weighted mean of past positions, within their limits."""

    def __init__(self, start: Array, lag_s: float) -> None:
        self._lag_s = max(lag_s, 1e-9)
        self._position = self._output = start

    def follow(self, position: Array, step_s: float) -> Array:
        """Once it has caught up with a position that stands still, it returns that same array."""
        is_still = position is self._position
        if is_still and (position is self._output or has_settled(self._output, position)):
            self._output = position
            return position
        behind = self._position - self._output
        # Exact for a steady speed within the step, so steps of unequal length cause no ripple.
        covered = -math.expm1(-step_s / self._lag_s)
        added = (position - self._position) * (covered * self._lag_s / step_s)
        self._position, self._output = position, position - behind * (1 - covered) - added
        return self._output
