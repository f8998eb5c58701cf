"""Holds the quick joints back, so that all arrive with the slowest, and on the trocar."""

import math

import numpy as np

from surgatt_ros.control.joints.delay import DelayLine
from surgatt_ros.control.joints.model import SETTLED
from surgatt_ros.control.robot import Array

_SMOOTHING_S = 0.045  # Twice, for lags that are being learned. Their jitter would shake the arm.


class Equaliser:
    """Each output is a weighted mean of past positions, so it keeps their joint limits."""

    def __init__(self, start: Array, lags_s: Array, delays_s: Array, period_s: float) -> None:
        self._given_s, self._period_s = lags_s, period_s
        self._rough_s = _and_longest(lags_s)
        self._use(self._rough_s)
        self._line = DelayLine(delays_s.max() - delays_s)
        self._line.push(start, 0.0)
        self._position = self._slowest = start
        self._still_s = math.inf
        self.settled = True
        """Whether the output has reached the position."""

    def setpoint(self, position: Array, lags_s: Array, elapsed_s: float) -> Array:
        """What to send so that every joint goes to `position` as the slowest does."""
        self._still_s = self._still_s + elapsed_s if position is self._position else 0.0
        if self.settled and self._still_s:
            self._line.push(position, elapsed_s)
            return position
        if lags_s is not self._given_s:
            kept = math.expm1(-elapsed_s / _SMOOTHING_S)
            self._rough_s = self._rough_s + (self._rough_s - _and_longest(lags_s)) * kept
            self._use(self._lags_s + (self._lags_s - self._rough_s) * kept)
        self._slowest = self._slowest + (self._slowest - self._position) * math.expm1(
            -elapsed_s / self._slowest_s
        )
        output = self._line.push(
            self._slowest + (position - self._slowest) * self._shares, elapsed_s
        )
        self._position, self.settled = position, False
        if self._still_s > self._line.longest_s and (left := position - output).dot(left) < SETTLED:
            self.settled = True
            return position
        return output

    def _use(self, lags_s: Array) -> None:
        self._lags_s, self._slowest_s = lags_s, float(lags_s[-1])
        # A joint covers a share of its way in each cycle. A quicker one is sent less far ahead.
        covered = np.expm1(-self._period_s / lags_s)
        self._shares = covered[-1] / covered[:-1]


def _and_longest(lags_s: Array) -> Array:
    """The longest of smoothed lags would turn a corner when one overtakes another. So smooth it."""
    values = lags_s.tolist()
    return np.array([*values, max(values)])
