"""The path, starts and jerk of the scope's tip, whether as commanded or as it truly moved."""

import math
from collections import deque
from typing import Any

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.solver.solver import AT_REST_M_S

Figures = dict[str, Any]
"""By their keys in `summary.json` and `results.json`. None if there is nothing to take one from."""

_STARTED_M_S = 2 * AT_REST_M_S  # So that a speed that wavers about rest counts as no start.
_TICK_S = 0.01  # One control cycle.
_FRAME_TICKS = 4  # One frame. Between single cycles, a micrometre's tremor outweighs a pan.


class Motion:
    """Follows the tip from its velocities, which may come at any rate, in constant memory."""

    def __init__(self) -> None:
        self.path_m = 0.0
        self.starts = 0
        self._is_at_rest = True
        self._time_s = 0.0
        self._position = np.zeros(3)
        self._ticks = 0
        self._recent: deque[Array] = deque(maxlen=3 * _FRAME_TICKS + 1)  # Positions at the ticks.
        self._jerks, self._jerk_squares, self._jerk_max = 0, 0.0, 0.0

    def move(self, velocity_m_s: Array, for_s: float) -> None:
        """The tip kept this velocity for so long."""
        speed_m_s = math.hypot(*velocity_m_s)
        self.path_m += speed_m_s * for_s
        if speed_m_s < AT_REST_M_S:
            self._is_at_rest = True
        elif speed_m_s > _STARTED_M_S and self._is_at_rest:
            self._is_at_rest = False
            self.starts += 1
        while (ahead_s := self._ticks * _TICK_S - self._time_s) <= for_s + 1e-9:
            self._tick(self._position + velocity_m_s * ahead_s)
        self._position += velocity_m_s * for_s
        self._time_s += for_s

    def figures(self) -> Figures:
        """All but the path. Jerk is the third difference of position, at steps of one frame."""
        minutes = self._time_s / 60
        return {
            "starts": self.starts,
            "starts_per_minute": round(self.starts / minutes, 2) if minutes else None,
            "jerk_rms_m_s3": round(math.sqrt(self._jerk_squares / max(self._jerks, 1)), 4),
            "jerk_max_m_s3": round(self._jerk_max, 4),
        }

    def _tick(self, position: Array) -> None:
        self._ticks += 1
        self._recent.append(position)
        if len(self._recent) == self._recent.maxlen:
            a, b, c, d = list(self._recent)[::_FRAME_TICKS]
            jerk = math.hypot(*(d - a + 3 * (b - c))) / (_FRAME_TICKS * _TICK_S) ** 3
            self._jerks += 1
            self._jerk_squares += jerk**2
            self._jerk_max = max(self._jerk_max, jerk)
