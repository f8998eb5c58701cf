"""A command as the holder takes it: checked for its form, and as velocities over time."""

import bisect
from dataclasses import dataclass

import numpy as np

from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.status import Cause, Reason

_MAX_BRAKING_S = 2.0
_MAX_POINTS = 256
_CHECKED_POINTS = 8


@dataclass
class Course:
    """Velocities in the robot's order, against the time since the command came."""

    times_s: list[float]
    velocities: Array
    received_s: float
    is_path_checked: bool = False

    def velocity(self, now_s: float) -> Array:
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
        return Course([seconds * u for u in shares], np.array(rows), now_s, is_path_checked=True)


def read_course(command: Command, robot: Robot, coast_s: float, now_s: float) -> Course | Cause:
    """A command without braking points lasts for `coast_s`."""
    names, times, rows = command.joint_names, command.braking_times_s, command.braking_velocities
    is_in_order = names == robot.joint_names
    if not (is_in_order or sorted(names) == sorted(robot.joint_names)) or (
        command.velocities.shape != (len(names),) or rows.shape != (len(times), len(names))
    ):
        return Cause(Reason.UNKNOWN_JOINT, f"The command has {', '.join(names[:12])}.")
    first = command.velocities[None]
    rows = np.concatenate([first, rows if len(times) else first])
    if not is_in_order:
        rows = rows[:, [names.index(name) for name in robot.joint_names]]
    times_s = [0.0, *(times.tolist() or [coast_s + 1e-6])]
    fastest = float((np.abs(rows) / robot.max_speed).max())
    in_time = times_s == sorted(times_s) and times_s[-1] <= _MAX_BRAKING_S
    if not (in_time and len(times) <= _MAX_POINTS and fastest < np.inf):
        return Cause(Reason.NON_FINITE, "It is the command's.")
    return Cause(Reason.COMMAND_TOO_FAST) if fastest > 1.01 else Course(times_s, rows, now_s)
