"""Holds the quick joints back, so that all arrive with the slowest, and on the trocar."""

import math

import numpy as np

from surgatt_ros.control.joints.delay import DelayLine
from surgatt_ros.control.joints.model import has_settled
from surgatt_ros.control.robot import Array

_SMOOTHING_S = 0.045  # Twice, for lags that are being learned. Their jitter would shake the arm.


class Equaliser:
    """Each output is a weighted mean of past positions, so it keeps their joint limits."""

    def __init__(self, start: Array, lags_s: Array, delays_s: Array, period_s: float) -> None:
        """`lags_s` are the joints' time constants."""
        self._given_s, self._period_s = lags_s, period_s
        self._rough_s = _and_longest(lags_s)
        self._use(self._rough_s)
        self._line = DelayLine(delays_s.max() - delays_s, start)
        self._position = self._slowest = start
        self._still_s, self._is_settled = 0.0, True

    def setpoint(self, position: Array, lags_s: Array, elapsed_s: float) -> Array:
        """What to send so that every joint goes to `position` as the slowest does.

        Once it has reached a position that stands still, it returns that same array.
        """
        self._still_s = self._still_s + elapsed_s if position is self._position else 0.0
        if self._is_settled and self._still_s:
            return position
        if lags_s is not self._given_s:
            kept = math.expm1(-elapsed_s / _SMOOTHING_S)
            self._rough_s = self._rough_s + (self._rough_s - _and_longest(lags_s)) * kept
            self._use(self._lags_s + (self._lags_s - self._rough_s) * kept)
        covered = -math.expm1(-elapsed_s / self._slowest_s)
        slowest = self._slowest = self._slowest + (self._position - self._slowest) * covered
        output = self._line.push(slowest + (position - slowest) * self._shares, elapsed_s)
        self._position = position
        self._is_settled = self._still_s > self._line.longest_s and has_settled(output, position)
        if self._is_settled:
            self._line.rest_at(position)
        return position if self._is_settled else output

    def _use(self, lags_s: Array) -> None:
        self._lags_s, self._slowest_s = lags_s, float(lags_s[-1])
        # A joint covers a share of its way in each cycle. A quicker one is sent less far ahead.
        covered = np.expm1(-self._period_s / lags_s)
        self._shares = covered[-1] / covered[:-1]


def _and_longest(lags_s: Array) -> Array:
    """The longest of smoothed lags would turn a corner when one overtakes another. So smooth it."""
    values = lags_s.tolist()
    return np.array([*values, max(values)])
