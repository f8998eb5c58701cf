"""Slows an arm whose joints do not arrive together."""

import math

from surgatt_ros.control.joints.model import HARMLESS_LAG_S, JointModel

_TOO_FAR_M, _NEAR_M = 0.0004, 0.0002
_SLOWING_S, _RECOVERY_S = 0.25, 5.0
_SLOWEST = 0.25


class Governor:
    def __init__(self) -> None:
        self._pace = self._wanted = self._by_error = 1.0

    def measure(self, stray_m: float, model: JointModel, elapsed_s: float) -> None:
        """Take how far a moving shaft is measured to be from where it should pass."""
        stray_m -= model.residuals.noise_m
        if stray_m > _TOO_FAR_M:
            self._by_error = min(self._by_error, self._pace) * math.exp(-elapsed_s / _SLOWING_S)
        elif stray_m < _NEAR_M:
            self._by_error = min(1.0, self._by_error + elapsed_s / _RECOVERY_S)
        by_lag = 1.0 if model.is_trusted else (HARMLESS_LAG_S / float(model.lags_s[0])) ** 1.2
        self._by_error = max(_SLOWEST, self._by_error)
        self._wanted = max(_SLOWEST, min(self._by_error, by_lag))

    def pace(self, elapsed_s: float) -> float:
        """The share of every speed and acceleration limit that the planner may use now."""
        self._pace = max(self._wanted, self._pace * math.exp(-elapsed_s / _SLOWING_S))
        return self._pace
