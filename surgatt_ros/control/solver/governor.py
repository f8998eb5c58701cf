"""Slows an arm whose joints do not arrive together."""

import math

from surgatt_ros.control.joints.model import HARMLESS_LAG_S, JointModel
from surgatt_ros.control.robot import Array

_TOO_FAR_M = 0.0004  # A shaft that strays by this slows the arm, well before the holder's 1 mm.
_NEAR_M = _TOO_FAR_M / 2
_SLOWING_S = 0.25  # The time constant of slowing down: about twice a stop from full speed.
_RECOVERY_S = 5.0  # From rest to the full pace: several turns of the scope.
_SLOWEST = 0.25  # Of the full pace. This and the next two are tuned in simulation.
_REACHING = 1.1  # A task may ask for this many times what the last cycle achieved.
_LEAST_SHARE = 0.05  # Of a task.


class Governor:
    """Sets the pace by the lags and by the measured error, and asks no more than can be done."""

    def __init__(self) -> None:
        self.pace = 1.0
        """The share of every speed and acceleration limit that may be used now."""
        self.task_share = 1.0
        """Of the task to ask for. Far more than is possible would bend the scope's way."""
        self._wanted = self._by_error = 1.0
        self._stray_m = 0.0

    def on_stray(self, stray_m: float, model: JointModel, elapsed_s: float) -> None:
        """Take how far a moving shaft is measured to be from where it should pass."""
        noise_m, before_m, self._stray_m = model.residuals.noise_m, self._stray_m, stray_m
        # One reading counts if it is well beyond the noise. Otherwise the last one must agree.
        stray_m = max(stray_m - 2 * noise_m, min(stray_m, before_m) - noise_m)
        if stray_m > _TOO_FAR_M:
            self._by_error = min(self._by_error, self.pace) * math.exp(-elapsed_s / _SLOWING_S)
        elif stray_m < _NEAR_M:
            self._by_error = min(1.0, self._by_error + elapsed_s / _RECOVERY_S)
        by_lag = 1.0 if model.is_trusted else (HARMLESS_LAG_S / float(model.lags_s[0])) ** 1.2
        self._by_error = max(_SLOWEST, self._by_error)
        self._wanted = max(_SLOWEST, min(self._by_error, by_lag))

    def advance(self, elapsed_s: float) -> None:
        """Let the pace follow the measurements: down gradually, and up at once."""
        self.pace = max(self._wanted, self.pace * math.exp(-elapsed_s / _SLOWING_S))

    def on_solution(self, wanted: Array, achieved: Array | None) -> None:
        """Take the whole task's rates, and those achieved if the bound on setpoints cut them."""
        done = self.task_share
        if achieved is not None:
            done = float(achieved.dot(wanted) / (wanted.dot(wanted) + 1e-12))
        self.task_share = min(1.0, max(_LEAST_SHARE, done) * _REACHING)
