"""A delay of its own for each joint."""

from collections import deque

import numpy as np

from surgatt_ros.control.robot import Array


class DelayLine:
    """Gives each joint's value of `delays_s` ago, interpolated between cycles."""

    def __init__(self, delays_s: Array, start: Array) -> None:
        self._delays_s = sorted((s, joint) for joint, s in enumerate(delays_s.tolist()) if s)
        self.longest_s = float(delays_s.max())
        self.rest_at(start)

    def rest_at(self, values: Array) -> None:
        """As if these had been the values until now."""
        self._time_s, self._past = 0.0, deque([(0.0, values.tolist())])

    def push(self, values: Array, elapsed_s: float) -> Array:
        """Take the newest values, and return the delayed ones."""
        if not self.longest_s:
            return values
        past, delayed = self._past, values.tolist()
        now_s = self._time_s = self._time_s + elapsed_s
        past.appendleft((now_s, delayed.copy()))
        while len(past) > 2 and past[-2][0] <= now_s - self.longest_s:
            past.pop()
        older = iter(past)  # The delays are in order, so one walk back serves them all.
        later_s, later = earlier_s, earlier = next(older)
        for delay_s, joint in self._delays_s:
            time_s = now_s - delay_s
            while earlier_s >= time_s and (entry := next(older, None)):
                later_s, later, (earlier_s, earlier) = earlier_s, earlier, entry
            share = (time_s - earlier_s) / (later_s - earlier_s) if earlier_s < time_s else 0.0
            delayed[joint] = earlier[joint] + (later[joint] - earlier[joint]) * share
        return np.array(delayed)
