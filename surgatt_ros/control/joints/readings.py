"""Encoder readings, smoothed no more than their noise calls for."""

import math

import numpy as np

from surgatt_ros.control.robot import Array

_QUIET = 0.4e-3**2  # A summed variance, in rad², that moves a scope by about 0.2 mm.
_NOISE_SAMPLES = 50  # They give the variance to a fifth.
_NOISE_LEVER_M = 0.2  # From a joint's noise to the shaft's, after smoothing.
_MAX_NOISE_M = 0.0003  # The most that noise may widen a check by, as the manual says.
_SAMPLES_AT_REST = 300  # 3 s at the default rate.
_SAMPLES_IF_CLEAN = 15.0  # In motion. This and the next two are tuned in simulation.
_SAMPLES_IF_NOISY = 70.0
_SAMPLES_IN_DOUBT = 200


class Readings:
    """Three running means of what the encoders say, in rad or m, and the noise of that."""

    def __init__(self, joints: int) -> None:
        self.recent: Array = np.zeros(joints)
        """The last reading, or with noisy encoders the mean of the last few."""
        self.mean = self.recent
        """Over a few seconds, or since the resting arm was last moved."""
        self.lasting = self.recent
        """The same, but slow to take up what errors of the lags do while the arm moves."""
        self.variance = 0.0
        """Of one reading, summed over the joints."""
        self._last = self._change = self.recent
        self._seen, self._averaged = 0, 1.0

    @property
    def noise_m(self) -> float:
        """How far the noise that is left in `recent` may seem to move the shaft."""
        return min(_NOISE_LEVER_M * math.sqrt(self.variance), _MAX_NOISE_M)

    def add(self, values: Array, resting: bool, in_doubt: bool) -> None:
        """While lags are `in_doubt`, the mean must not take up what they do for a moment."""
        if not self._seen:
            self.recent = self.mean = self.lasting = self._last = values
        # A second difference sees noise and hardly any motion. One jolt must not count as noise.
        change = values - self._last
        bend = change - self._change
        self._last, self._change = values, change
        self._seen = min(self._seen + 1, _NOISE_SAMPLES)
        sample = min(float(bend.dot(bend)) / 6, 9 * self.variance + _QUIET)
        self.variance += (sample - self.variance) / self._seen

        share = min(1.0, 2 * _QUIET / (self.variance + _QUIET))
        if share < 1 and (surprise := values - self.recent).dot(surprise) < 12 * self.variance:
            self.recent = self.recent + surprise * share
        else:
            self.recent = values

        if not resting:
            samples = min(_SAMPLES_IF_NOISY, _SAMPLES_IF_CLEAN / share)
            self._average(values, _SAMPLES_IN_DOUBT if in_doubt else samples, _SAMPLES_AT_REST)
        elif (drift := self.recent - self.mean).dot(drift) > 5 * min(self.variance, _QUIET):
            self.mean = self.lasting = self.recent
            self._averaged = 1 / share
        else:
            self._averaged = min(self._averaged + 1, _SAMPLES_AT_REST)
            self._average(values, self._averaged, self._averaged)

    def shift(self, by: Array) -> None:
        """As if every reading so far had been greater by this."""
        self.recent, self.mean, self._last = self.recent + by, self.mean + by, self._last + by
        self.lasting = self.lasting + by

    def _average(self, values: Array, samples: float, lasting_samples: float) -> None:
        self.mean = self.mean + (values - self.mean) / samples
        self.lasting = self.lasting + (values - self.lasting) / lasting_samples
