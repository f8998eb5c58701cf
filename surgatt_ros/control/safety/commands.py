"""A command as the holder takes it: checked for its form, and as velocities over time."""

import bisect
import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array, Robot, greatest_share
from surgatt_ros.control.status import Cause, Reason

_MAX_BRAKING_S = 2.0  # With more than this, or than the points below, a command is malformed.
_MAX_POINTS = 256
_CHECKED_POINTS = 8  # Of a braking path. The planner's own has three.


@dataclass
class Course:
    """Joint velocities in the robot's order, against the time since the command came."""

    times_s: list[float]
    velocities: list[Array]
    received_s: float
    is_path_checked: bool = False

    def velocity(self, now_s: float) -> Array:
        """Linear between the points, and zero after the last."""
        age_s, times = now_s - self.received_s, self.times_s
        after = bisect.bisect_right(times, max(age_s, 0.0))
        if after == len(times):
            return self.velocities[0] * 0
        share = (age_s - times[after - 1]) / (times[after] - times[after - 1])
        return self.velocities[after - 1] * (1 - share) + self.velocities[after] * share

    def brakes_within(self, seconds: float) -> bool:
        """A curved path may speed the joints up at first, but not by much."""
        first, *speeds = np.linalg.norm(self.velocities, axis=1).tolist()
        return not (first or any(speeds)) or (
            self.times_s[-1] <= seconds and max(speeds) <= 2 * first + 1e-3
        )

    def stops(self, start: Array, now_s: float) -> list[tuple[float, Array]]:
        """Evenly timed places on the rest of the way, each after the seconds that it takes."""
        step_s = max(self.received_s + self.times_s[-1] - now_s, 0.0) / _CHECKED_POINTS
        middles_s = (now_s + (point + 0.5) * step_s for point in range(_CHECKED_POINTS))
        places = start + np.cumsum([self.velocity(s) for s in middles_s], axis=0) * step_s
        return [((point + 1) * step_s, place) for point, place in enumerate(places)]

    def cut_short(self, now_s: float, seconds: float) -> "Course":
        """The same curve, followed ever more slowly, so that it ends within these seconds' way."""
        shares = np.linspace(0, 1, _CHECKED_POINTS).tolist()
        rows = [self.velocity(now_s + seconds * u * (1 - u / 2)) * (1 - u) for u in shares]
        return Course([seconds * u for u in shares], rows, now_s, is_path_checked=True)


def read_course(command: Command, robot: Robot, coast_s: float, now_s: float) -> Course | Cause:
    """The course, or what is wrong with the command. Without braking points it lasts `coast_s`."""
    names, times_s = command.joint_names, command.braking_times_s.tolist()
    first, rows = command.velocities, command.braking_velocities
    is_in_order = names == robot.joint_names
    is_whole = first.shape == (len(names),) and rows.shape == (len(times_s), len(names))
    if not (is_whole and (is_in_order or sorted(names) == sorted(robot.joint_names))):
        return Cause(Reason.UNKNOWN_JOINT, f"The command has {', '.join(names[:12])}.")
    if not is_in_order:
        order = [names.index(name) for name in robot.joint_names]
        first, rows = first[order], rows[:, order]
    speeds = first.tolist() + rows.ravel().tolist()
    velocities = [first, *rows] if times_s else [first, first]
    times_s = [0.0, *(times_s or [coast_s + 1e-6])]
    is_in_time = times_s == sorted(times_s) and times_s[-1] <= _MAX_BRAKING_S
    if not (is_in_time and len(rows) <= _MAX_POINTS and math.isfinite(sum(speeds + times_s))):
        return Cause(Reason.NON_FINITE, "It is the command's.")
    if greatest_share(speeds, cycle(robot.max_speed.tolist())) > 1.01:
        return Cause(Reason.COMMAND_TOO_FAST)
    return Course(times_s, velocities, now_s)
