"""Speeds that change smoothly."""

import math

from surgatt_ros.settings import Vector3

AT_REST: Vector3 = (0.0, 0.0, 0.0)
_VELOCITY_GAIN_HZ = 5.0  # Three times that of a calm pan, which therefore does not overshoot.
_ACCELERATION_GAIN_HZ = 4 * _VELOCITY_GAIN_HZ  # Critically damped.
_STOPPED_M_S = 2e-5  # A step from this speed to rest is within any bound on the jerk.


class JerkLimiter:
    """The tip's velocity to the right, down and along the shaft, as it follows a wanted one."""

    def __init__(self, max_jerk_m_s3: float) -> None:
        self._max_jerk = max_jerk_m_s3
        self.velocity: Vector3 = AT_REST
        self._acceleration: Vector3 = AT_REST

    def stop(self) -> None:
        """Something else has braked the arm."""
        self.velocity = self._acceleration = AT_REST

    def follow(self, wanted: Vector3, elapsed_s: float) -> Vector3 | None:
        """The velocity for this cycle in m/s, or None at rest."""
        if wanted == AT_REST and math.hypot(*self.velocity) < _STOPPED_M_S:
            self.stop()
            return None
        step_s = min(max(elapsed_s, 1e-6), 1 / _ACCELERATION_GAIN_HZ)
        # No more acceleration than the jerk can take away before the wanted velocity is reached.
        gap = math.dist(wanted, self.velocity) + 1e-12
        gain = min(_VELOCITY_GAIN_HZ, math.sqrt(self._max_jerk / gap))
        aim = _between(self.velocity, wanted, gain, AT_REST)
        change = math.dist(aim, self._acceleration) + 1e-12
        share = step_s * min(_ACCELERATION_GAIN_HZ, self._max_jerk / change)
        self._acceleration = _between(self._acceleration, aim, share, self._acceleration)
        self.velocity = _between(AT_REST, self._acceleration, step_s, self.velocity)
        return self.velocity


def _between(start: Vector3, end: Vector3, share: float, base: Vector3) -> Vector3:
    """`base`, plus a share of the way from `start` to `end`."""
    return (
        base[0] + (end[0] - start[0]) * share,
        base[1] + (end[1] - start[1]) * share,
        base[2] + (end[2] - start[2]) * share,
    )
