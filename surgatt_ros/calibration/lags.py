"""Each joint's delay and time constant, from wagging the joints one after another."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from surgatt_ros.control.joints.model import MAX_LAG_S
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.errors import InputError

_RAD_S = 14.0  # A time constant differs from a delay in proportion to the acceleration.
_WAG_S = 6 * math.tau / _RAD_S  # Six swings average the encoders' noise out.
_REST_S = 0.5  # After each joint: over twice the longest lag.
_MAX_SWING_RAD = 0.03  # Under the 2° that the command warns of.
_SHARE_OF_LIMITS = 0.6  # Of a joint's speed and acceleration.
_GRID_S = 0.001  # A tenth of a control cycle.
_MAX_MISFIT = 0.1  # Of the swing.


@dataclass(frozen=True)
class Lag:
    """How one joint answers its setpoints: a delay, and then a first-order lag."""

    delay_s: float
    time_constant_s: float
    misfit: float
    """The root mean square of what the model leaves unexplained, in rad or m."""


class Exercise:
    """The motion, and the record of how the arm answered it."""

    def __init__(self, robot: Robot, start: Array) -> None:
        self._robot, self._start = robot, start
        by_limits = np.minimum(robot.max_speed / _RAD_S, robot.max_acceleration / _RAD_S**2)
        away = np.where(start < (robot.lower + robot.upper) / 2, 1.0, -1.0)
        self.swings: Array = np.minimum(2 * _SHARE_OF_LIMITS * by_limits, _MAX_SWING_RAD) * away
        self.duration_s = len(start) * (_WAG_S + _REST_S)
        self._sent: list[tuple[float, Array]] = []
        self._measured: list[tuple[float, Array]] = []

    def setpoint(self, progress_s: float, stamp_s: float) -> Array:
        """What to send now, `progress_s` into the exercise."""
        joint, within_s = divmod(progress_s, _WAG_S + _REST_S)
        setpoint = self._start.copy()
        if joint < len(setpoint) and within_s < _WAG_S:
            setpoint[int(joint)] += self.swings[int(joint)] * (1 - math.cos(_RAD_S * within_s)) / 2
        self._sent.append((stamp_s, setpoint))
        return setpoint

    def measure(self, joints: Array, stamp_s: float) -> None:
        """Take a reading of the encoders."""
        self._measured.append((stamp_s, joints))

    def fit(self) -> list[Lag]:
        """Raises InputError if a joint did not follow."""
        sent_s, sent = map(np.array, zip(*self._sent, strict=True))
        measured_s, measured = map(np.array, zip(*self._measured, strict=True))
        lags = []
        for joint, name in enumerate(self._robot.joint_names):
            wagged = sent[:, joint] - self._start[joint]
            first_s, last_s = sent_s[np.flatnonzero(wagged)[[0, -1]]]
            grid_s = np.arange(first_s - _GRID_S, last_s + _REST_S, _GRID_S)
            sums = np.cumsum(np.append(0, wagged[:-1] * np.diff(sent_s)))
            held = np.diff(np.interp(grid_s, sent_s, sums), prepend=0) / _GRID_S
            during = (grid_s[0] <= measured_s) & (measured_s <= grid_s[-1])
            if during.sum() < 20:
                raise InputError("Too few joint states fell in the exercise: check their stamps.")
            lag = _fit(grid_s, held, measured_s[during], measured[during, joint])
            if lag.misfit > _MAX_MISFIT * abs(self.swings[joint]) or (
                lag.delay_s + lag.time_constant_s > MAX_LAG_S
            ):
                raise InputError(
                    f"{name} does not follow its setpoints within {MAX_LAG_S} s. Check that the "
                    "arm's controller is active, and that output_joints has its order."
                )
            lags.append(lag)
        return lags


def as_parameters(lags: list[Lag]) -> dict[str, list[float]]:
    """Those of the planner and the holder, from each joint's lag."""
    return {
        "joint_lag_s": [round(lag.delay_s + lag.time_constant_s, 4) for lag in lags],
        "joint_delay_s": [round(lag.delay_s, 4) for lag in lags],
    }


def _fit(grid_s: Array, setpoints: Array, times_s: Array, positions: Array) -> Lag:
    def misfit(guess: Array) -> Array:
        kept = math.exp(-_GRID_S / guess[1])
        response = np.asarray(lfilter([1 - kept], [1, -kept], setpoints))
        errors = np.interp(times_s - guess[0], grid_s, response) - positions
        return errors - errors.mean()  # An arm may sag below its setpoints.

    # The tolerances are for errors of a few microns, which a sliding joint's are.
    found = least_squares(
        misfit, [0.01, 0.03], bounds=([0, 2e-4], [1, 1]), x_scale=0.01, gtol=None, xtol=1e-4
    )
    return Lag(float(found.x[0]), float(found.x[1]), math.sqrt(2 * found.cost / len(times_s)))
