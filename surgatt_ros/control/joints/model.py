"""Where the joints should be, given their setpoints. It learns lags that it was not told."""

import numpy as np

from surgatt_ros.control.joints.delay import DelayLine
from surgatt_ros.control.joints.readings import Readings
from surgatt_ros.control.robot import Array, Robot

MIN_LAG_S, MAX_LAG_S = 1e-4, 0.2
# Learning finds how much a joint lags, but not how much of that is delay. What this leaves at the
# trocar grows with the speed and, more steeply, with the lag. At this lag full speed is safe.
HARMLESS_LAG_S = 0.034
SETTLED = 5e-6**2  # A summed square, in rad², that moves a scope by a few microns.
# A lag is known as well as the joint has moved: by the integral of its squared speed.
_FIRST_SPEED_RAD_S = 0.012  # At this speed, a lag that is 90 ms out costs under 1 mm.
_LEARNING_S = 0.05
_MEMORY = 10.0  # In units of the knowledge that full speed needs.
_LEARNED, _COMMON_MEMORY = 0.03, 1.0  # Of all joints together.
_GAIN = 2.0  # While a joint speeds up, its lag shows at about half its size.
_WAY_S, _WAY_WHILE_LEARNING_S, _SLOW_RAD_S = 0.03, 0.5, 0.1


class JointModel:
    """Each joint is a delay, and then a first-order lag."""

    def __init__(
        self, robot: Robot, lags_s: Array, delays_s: Array, calibrated: bool, together: bool = False
    ) -> None:
        """`lags_s` are time constants. Joints that move `together` learn one common lag."""
        self.lags_s: Array = np.maximum(lags_s, MIN_LAG_S)
        self.setpoint = self.expected = self._arrived = robot.home
        self.residuals = Readings(len(robot.home))
        """The measured joints, less the expected ones."""
        self.resting = True
        self._line, self._still_s = DelayLine(delays_s), 0.0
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

    def trust(self) -> Array | None:
        """The share of its speed that each joint may use while its lag is in doubt, if any is."""
        if self._is_calibrated:
            return None
        return np.sqrt(np.minimum(self._knowledge / self._needed, 1.0))

    def start_at(self, setpoint: Array) -> None:
        """The arm is at rest, and is about to be sent this."""
        self.residuals.shift(self.expected - setpoint)
        self.setpoint = self.expected = self._arrived = setpoint
        self._line.clear()
        self.resting = True

    def advance(self, elapsed_s: float) -> None:
        if not self.resting:
            moved = (self.expected - self._arrived) * np.expm1(-elapsed_s / self.lags_s)
            self.expected, self._speed = self.expected + moved, moved * (1 / elapsed_s)
            self._elapsed_s += elapsed_s

    def send(self, setpoint: Array, elapsed_s: float) -> None:
        """Call after `advance`, in every cycle. The same array again means no motion."""
        self._still_s = self._still_s + elapsed_s if setpoint is self.setpoint else 0.0
        if self.resting:
            if self._still_s:
                return
            self._line.push(self.setpoint, 0.0)
        self.setpoint, self.resting = setpoint, False
        self._arrived = self._line.push(setpoint, elapsed_s)
        if self._still_s > self._line.longest_s and (
            (owed := setpoint - self.expected).dot(owed) < SETTLED
        ):
            self.start_at(setpoint)
            self._speed = self._speed * 0

    def measure(self, joints: Array, age_s: float) -> None:
        residuals, residual = self.residuals, joints - self.expected
        if self.resting:
            residuals.add(residual, resting=True, in_doubt=False)
            return
        speed, elapsed_s, self._elapsed_s = self._speed, self._elapsed_s, 0.0
        residual += speed * age_s
        if not self._is_calibrated:
            residual -= self._learn(residual - residuals.mean, elapsed_s)
        is_learned = self._is_calibrated or self._common_knowledge > _LEARNED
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
        self._common_knowledge = min(self._common_knowledge + weighted.dot(speed), _COMMON_MEMORY)
        if self._together:
            sooner = weighted.dot(surprise) * _GAIN / self._common_knowledge
        else:
            sooner = weighted * surprise * _GAIN / self._knowledge
        lags_s = np.minimum(np.maximum(self.lags_s - sooner, MIN_LAG_S), MAX_LAG_S)
        ahead = (self.lags_s - lags_s) * speed
        self.lags_s, self.expected = lags_s, self.expected + ahead
        return ahead
