"""The usual remedy for a jumpy detector: a constant-velocity Kalman filter on its top box."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from surgatt_ros.data.boxes import Box


class KalmanSettings(NamedTuple):
    """What is tuned on the validation split."""

    agility: float
    """The density of the acceleration noise, in units of the measurement's variance."""
    doubt: float
    """The measurement's variance grows as its score to the minus this."""


GRID = [KalmanSettings(*pair) for pair in product(10.0 ** np.arange(-1, 6), (0, 1, 2))]


def smooth(
    times_s: Sequence[float],
    boxes: Sequence[Box],
    scores: Sequence[float],
    settings: KalmanSettings,
    max_gap_s: float,
) -> list[Box]:
    """Filter each of the four values causally. A longer gap starts the filter again."""
    smoothed, last_s = [], -np.inf
    for time_s, box, score in zip(times_s, boxes, scores, strict=True):
        dt, last_s, noise = time_s - last_s, time_s, max(score, 1e-3) ** -settings.doubt
        if dt > max_gap_s:
            state, covariance = np.array([box, np.zeros(4)]), np.diag([noise, settings.agility])
        else:
            motion = np.array([[1, dt], [0, 1]])
            wander = settings.agility * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
            state, covariance = motion @ state, motion @ covariance @ motion.T + wander
            gain = covariance[:, :1] / (covariance[0, 0] + noise)
            state, covariance = state + gain * (box - state[0]), covariance - gain * covariance[0]
        smoothed.append(Box(*np.clip(state[0], 1e-3, 1).tolist()))
    return smoothed
