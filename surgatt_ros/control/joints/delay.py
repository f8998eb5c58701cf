"""A delay of its own for each joint."""

from collections import deque

import numpy as np

from surgatt_ros.control.robot import Array


class DelayLine:
    def __init__(self, delays_s: Array) -> None:
        self._delays_s: list[float] = delays_s.tolist()
        self.longest_s = max(self._delays_s)
        self._past: deque[tuple[float, list[float]]] = deque()
        self._time_s = 0.0

    def clear(self) -> None:
        self._past.clear()

    def push(self, values: Array, elapsed_s: float) -> Array:
        """Take the newest values, and return the delayed ones. It interpolates between cycles."""
        if not self.longest_s:
            return values
        past, self._time_s = self._past, self._time_s + elapsed_s
        past.appendleft((self._time_s, values.tolist()))
        while len(past) > 2 and past[-2][0] <= self._time_s - self.longest_s:
            past.pop()
        return np.array([self._at(j, self._time_s - s) for j, s in enumerate(self._delays_s)])

    def _at(self, joint: int, time_s: float) -> float:
        later_s, later = self._past[0]
        for earlier_s, earlier in self._past:
            if earlier_s < time_s:
                share = (time_s - earlier_s) / (later_s - earlier_s)
                return earlier[joint] + (later[joint] - earlier[joint]) * share
            later_s, later = earlier_s, earlier
        return later[joint]
