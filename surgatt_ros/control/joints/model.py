"""Where the joints should be, given their setpoints. It learns lags that it was not told."""

import math

import numpy as np

from surgatt_ros.control.joints.delay import DelayLine
from surgatt_ros.control.joints.readings import Readings
from surgatt_ros.control.robot import Array, Robot

MAX_LAG_S = 0.2
"""The longest lag that a joint may have, as for the parameter joint_lag_s."""
# Learning finds how much a joint lags, but not how much of that is delay. What this leaves at the
# trocar grows with the speed and, more steeply, with the lag. At this lag full speed is safe.
HARMLESS_LAG_S = 0.034
_MIN_LAG_S = 1e-4  # It keeps the exponent finite.
_SETTLED_RAD = 5e-6  # It moves a scope by a few microns.
# A lag is known as well as the joint has moved: by the integral of its squared speed.
_LEARNING_S = 0.05  # So long at a speed makes a joint's lag known well enough for that speed.
_FIRST_SPEED_RAD_S = 0.012  # At this speed, a lag that is 90 ms out costs under 1 mm.
_MEMORY = 10.0  # The most that is known of a joint, in units of what its full speed needs.
_LEARNED_RAD2_S = 0.03  # With this much known of all joints together, their common lag is known.
_COMMON_MEMORY_RAD2_S = 1.0  # The most that is known of it.
_GAIN = 2.0  # While a joint speeds up, its lag shows at about half its size.
_WAY_S = 0.03  # Way that a late holder has lost is taken up within three cycles.
_WAY_WHILE_LEARNING_S = 0.5  # While it may as well be an error of the lag, it is taken slowly.
_SLOW_RAD_S = 0.1  # Under this speed, a residual says little of lost way.


def has_settled(joints: Array, goal: Array) -> bool:
    """Whether what is left of the way would not show."""
    return math.dist(joints.tolist(), goal.tolist()) < _SETTLED_RAD


class JointModel:
    """Each joint is a delay, and then a first-order lag."""

    def __init__(
        self, robot: Robot, lags_s: Array, delays_s: Array, calibrated: bool, together: bool = False
    ) -> None:
        """`lags_s` are time constants. Joints that move `together` learn one common lag."""
        self.lags_s: Array = np.maximum(lags_s, _MIN_LAG_S)
        self.setpoint = self.expected = self._arrived = robot.home
        self.residuals = Readings(len(robot.home))
        """The measured joints, less the expected ones."""
        self.resting = True
        self._delays_s = delays_s
        self._line, self._still_s = DelayLine(delays_s, robot.home), 0.0
        self._speed: Array = np.zeros_like(robot.home)
        self._together, self._elapsed_s = together, 0.0
        self._needed = robot.max_speed**2 * _LEARNING_S
        self._most = self._needed * _MEMORY
        first = _FIRST_SPEED_RAD_S**2 * _LEARNING_S
        self._knowledge = np.full_like(robot.home, first)
        self._common_knowledge, self._is_calibrated = first, calibrated
        self.is_trusted = calibrated or robot.mechanical_rcm is not None
        """Whether its lags are known, or cannot take the shaft off the trocar."""

    @property
    def measured(self) -> Array:
        """The joints now, without the encoders' noise."""
        return self.expected + self.residuals.recent

    @property
    def whole_lags_s(self) -> Array:
        """Each joint's time constant and delay together, as given or as learned so far."""
        return self.lags_s + self._delays_s

    def trust(self) -> list[float] | None:
        """The share of its speed that each joint may use while its lag is in doubt, if any is."""
        if self._is_calibrated:
            return None
        shares = (self._knowledge / self._needed).tolist()
        return [math.sqrt(share) if share < 1 else 1.0 for share in shares]

    def start_at(self, setpoint: Array) -> None:
        """The arm is at rest, and is about to be sent this."""
        self.residuals.shift(self.expected - setpoint)
        self.setpoint = self.expected = self._arrived = setpoint
        self._line.rest_at(setpoint)
        self.resting = True

    def advance(self, elapsed_s: float) -> None:
        """Let so many seconds pass."""
        if not self.resting:
            moved = (self.expected - self._arrived) * np.expm1(-elapsed_s / self.lags_s)
            self.expected, self._speed = self.expected + moved, moved * (1 / elapsed_s)
            self._elapsed_s += elapsed_s

    def send(self, setpoint: Array, elapsed_s: float) -> None:
        """Call after `advance`, in every cycle. The same array again means no motion."""
        self._still_s = self._still_s + elapsed_s if setpoint is self.setpoint else 0.0
        if self.resting and self._still_s:
            return
        self.setpoint, self.resting = setpoint, False
        self._arrived = self._line.push(setpoint, elapsed_s)
        if self._still_s > self._line.longest_s and has_settled(self.expected, setpoint):
            self.start_at(setpoint)
            self._speed = self._speed * 0

    def measure(self, joints: Array, age_s: float) -> None:
        """Take a reading of the encoders, which is `age_s` old."""
        residuals, residual = self.residuals, joints - self.expected
        if self.resting:
            residuals.add(residual, resting=True, in_doubt=False)
            return
        speed, elapsed_s, self._elapsed_s = self._speed, self._elapsed_s, 0.0
        residual += speed * age_s
        if not self._is_calibrated:
            residual -= self._learn(residual - residuals.mean, elapsed_s)
        is_learned = self._is_calibrated or self._common_knowledge > _LEARNED_RAD2_S
        if self._together:
            # A late holder loses some of the way. That keeps the trocar, so it is taken at once.
            lost_s = speed.dot(residual - residuals.mean) / (speed.dot(speed) + _SLOW_RAD_S**2)
            share = min(elapsed_s / (_WAY_S if is_learned else _WAY_WHILE_LEARNING_S), 1)
            residuals.mean = residuals.mean + speed * (lost_s * share)
        is_sure = self.is_trusted or (is_learned and max(self.lags_s.tolist()) < HARMLESS_LAG_S)
        residuals.add(residual, resting=False, in_doubt=not is_sure)

    def _learn(self, surprise: Array, elapsed_s: float) -> Array:
        """Recursive least squares: a joint that lags by more is behind by that times its speed."""
        speed, weighted = self._speed, self._speed * elapsed_s
        self._knowledge = np.minimum(self._knowledge + weighted * speed, self._most)
        self._common_knowledge = min(
            self._common_knowledge + weighted.dot(speed), _COMMON_MEMORY_RAD2_S
        )
        if self._together:
            sooner = weighted.dot(surprise) * _GAIN / self._common_knowledge
        else:
            sooner = weighted * surprise * _GAIN / self._knowledge
        lags_s = np.minimum(np.maximum(self.lags_s - sooner, _MIN_LAG_S), MAX_LAG_S)
        ahead = (self.lags_s - lags_s) * speed
        self.lags_s, self.expected = lags_s, self.expected + ahead
        return ahead
