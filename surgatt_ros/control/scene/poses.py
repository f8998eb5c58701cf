"""Where the scope has been, so that a late picture is placed by the pose of its exposure."""

import bisect
from collections import deque

from surgatt_ros.control.robot import Array, Robot, Tip

_MEMORY = 4000  # Readings: four seconds of them, at the quickest rate of control.


class Poses:
    """The measured joints, against the clock that stamps messages."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._readings: deque[tuple[float, Array]] = deque(maxlen=_MEMORY)

    def __bool__(self) -> bool:
        return bool(self._readings)

    def add(self, joints: Array, stamp_s: float) -> None:
        """Take the newest reading."""
        self._readings.append((stamp_s, joints))

    def clear(self) -> None:
        """Forget every reading."""
        self._readings.clear()

    def latest(self) -> Tip | None:
        """The tip at the newest reading, if there is one."""
        return self._robot.tip(self._readings[-1][1]) if self else None

    def at(self, stamp_s: float) -> Tip:
        """The tip at that time, or at the nearest that is known. There must be a reading."""
        readings = self._readings
        index = bisect.bisect(readings, stamp_s, key=lambda reading: reading[0])
        if index in (0, len(readings)):
            return self._robot.tip(readings[min(index, len(readings) - 1)][1])
        (start_s, before), (end_s, after) = readings[index - 1], readings[index]
        return self._robot.tip(before + (after - before) * (stamp_s - start_s) / (end_s - start_s))
