"""One quadratic program: the joint velocities nearest to a task that keep every limit."""

import math
from dataclasses import dataclass

import daqp
import numpy as np
from pydantic import Field, field_validator
from scipy.linalg.lapack import dposv

from surgatt_ros.control.planning.braking import BrakingPath
from surgatt_ros.control.planning.servo import Task
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.settings import Direction, Settings

# A bound on a vector's length becomes a 16-gon inside its circle: 8 two-sided rows.
_ANGLES = np.arange(8) * np.pi / 8
_POLYGON = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) / np.cos(np.pi / 16)
# Shares of the tip's limits. Their squares sum to under 1, with room for a cycle's turning.
_LATERAL, _AXIAL = 0.91, 0.3
# Shares of each acceleration limit. The rest is for the turning of the Jacobian and the path.
_SPEEDING_UP, _SLOWING_DOWN, _BENDING = 0.75, 0.75, 0.22
_FULL_PACE = 0.97
_JOINT_MARGIN = 0.004  # Of each joint's range.
_CONE_MARGIN_RAD = 0.004
_INSERTION_MARGIN_M = 0.001
_RCM_GAIN_HZ = 12.0
_MAX_RCM_CORRECTION_M_S = 0.002
_INSERTION_WEIGHT = 300.0
_CORRECTION_WEIGHT = 1000.0
_DAMPING = 0.005
_BEND_DAMPING = np.diag([1e-5, 1e-5, 1e-6, 1e-8, 1e-8])  # The tip gives way before the trocar.
_EQUALITY = 5  # DAQP's code.


class MotionLimits(Settings):
    max_tip_speed_m_s: float = Field(0.03, gt=0, le=0.1)
    """Of the scope's tip. Along the shaft it may use 30 % of this."""
    max_tip_acceleration_m_s2: float = Field(0.3, ge=0.02, le=2)
    """Of the scope's tip."""
    max_pivot_speed_rad_s: float = Field(0.4, gt=0, le=1.5)
    """Of the shaft about the trocar."""
    max_roll_speed_rad_s: float = Field(0.8, gt=0, le=2)
    """Of the shaft about itself."""
    max_pivot_rad: float = Field(0.6, ge=0.05, le=1.4)
    """Half the opening of the cone that the shaft stays in."""
    pivot_axis: Direction | None = None
    """That cone's axis, into the body. If unset, the shaft's direction at the first pedal press."""
    insertion_range_m: tuple[float, float] = (0.04, 0.14)
    """The least and the greatest distance from the trocar to the tip."""

    @field_validator("insertion_range_m")
    @classmethod
    def _is_a_range(cls, value: tuple[float, float]) -> tuple[float, float]:
        if not 0.01 <= value[0] < value[1] <= 0.4:
            raise ValueError("give a least and a greater value, both in 0.01..0.4")
        return value


@dataclass(frozen=True)
class Solution:
    path: BrakingPath
    """It starts at the new velocity."""
    at_limit: bool


class Solver:
    """Accepts a velocity only together with a path that stops from it inside the limits."""

    def __init__(self, robot: Robot, trocar: Array, limits: MotionLimits, coast_s: float) -> None:
        self._robot, self._trocar, self._limits, self._coast_s = robot, trocar, limits, coast_s
        self.axis: Array | None = None
        if limits.pivot_axis is not None:
            self.axis = np.array(limits.pivot_axis) / np.linalg.norm(limits.pivot_axis)
        longest_stop_s = (
            max(
                (robot.max_speed / robot.max_acceleration).max(),
                limits.max_tip_speed_m_s / limits.max_tip_acceleration_m_s2,
            )
            / _SLOWING_DOWN
        )
        # A limit may be neared at its distance over this time, which is twice what a stop needs.
        self._approach_s = longest_stop_s + 2 * coast_s + 0.05
        margin = (robot.upper - robot.lower) * _JOINT_MARGIN
        self._lower, self._upper = robot.lower + margin, robot.upper - margin
        self._effort = np.diag(1 / robot.max_speed**2)
        self._strain = 0.0
        self._pivots_itself = robot.mechanical_rcm is not None

    def pivot_rad(self, tip: Tip) -> float:
        return (
            0.0
            if self.axis is None
            else math.acos(min(1.0, max(-1.0, float(tip.shaft @ self.axis))))
        )

    def max_pivot_speed(self, insertion_m: float) -> float:
        by_tip = _LATERAL * self._limits.max_tip_speed_m_s / max(insertion_m, 1e-3)
        return min(self._limits.max_pivot_speed_rad_s, by_tip)

    def solve(
        self, task: Task, joints: Array, tip: Tip, last: BrakingPath, period_s: float
    ) -> Solution | None:
        """Return None if no velocity is safe. The caller then follows its last braking path."""
        robot, limits, count = self._robot, self._limits, len(joints)
        previous = last.velocity
        jacobian, insertion = robot.jacobian(joints), tip.insertion(self._trocar)
        change = robot.max_acceleration * period_s * _SPEEDING_UP
        room_down = np.minimum(self._lower - joints, 0) / self._approach_s
        room_up = np.maximum(self._upper - joints, 0) / self._approach_s
        speed = robot.max_speed * self._pace(previous)
        lower = np.maximum(np.maximum(room_down, -speed), previous - change)
        upper = np.minimum(np.minimum(room_up, speed), previous + change)

        twist_rows, twist_lower, twist_upper = self._twist_limits(
            tip, insertion, jacobian @ (previous + 2 * period_s * last.bend), period_s
        )
        # The sideways velocity of the shaft where it passes the trocar.
        rcm = np.array(
            [jacobian[0] - insertion * jacobian[4], jacobian[1] + insertion * jacobian[3]]
        )
        correction = -_RCM_GAIN_HZ * tip.offset(self._trocar)
        correction /= max(1.0, math.hypot(*correction) / _MAX_RCM_CORRECTION_M_S)

        # The last variable is the share of that correction that is made, so that rest is feasible.
        rows = np.zeros((len(twist_rows) + 2 * (not self._pivots_itself), count + 1))
        rows[: len(twist_rows), :count] = twist_rows @ jacobian
        zeros = np.zeros(len(rows) - len(twist_rows))
        sense = np.zeros(count + 1 + len(rows), np.int32)
        if not self._pivots_itself:
            rows[-2:, :count], rows[-2:, count], sense[-2:] = rcm, -correction, _EQUALITY
        bottom = np.concatenate([lower, [0.0], twist_lower, zeros])
        top = np.concatenate([upper, [1.0], twist_upper, zeros])
        if (bottom > top).any():
            return None

        axial = _AXIAL * limits.max_tip_speed_m_s
        wishes = np.concatenate([task.rows @ jacobian, jacobian[2:3] * _INSERTION_WEIGHT])
        advance = min(axial, max(-axial, task.insertion_rate_m_s))
        hessian = np.eye(count + 1) * _CORRECTION_WEIGHT
        hessian[:count, :count] = wishes.T @ wishes + _DAMPING * self._effort
        gradient = np.full(count + 1, -_CORRECTION_WEIGHT)
        gradient[:count] = -np.array([*task.rates, advance * _INSERTION_WEIGHT]) @ wishes
        result, _, outcome, _ = daqp.solve(
            hessian, gradient, rows, top, bottom, sense, primal_tol=1e-9
        )
        if outcome != 1 or not np.isfinite(result).all():
            return None
        velocity = np.array(result[:count])
        path = self._braking_path(joints, tip, jacobian, rcm, velocity)
        if path is None:
            return None
        ends = twist_rows[:2] @ (jacobian @ velocity)
        blocked = _pressing(velocity, room_down, room_up, robot.max_speed) or _pressing(
            ends, twist_lower[:2], twist_upper[:2], np.array([limits.max_pivot_speed_rad_s, axial])
        )
        return Solution(path, blocked)

    def _pace(self, previous: Array) -> float:
        """The share of the joints' speed limits to use.

        Near a singularity the path curves sharply. Its strain grows with the square of the speed,
        so the arm slows until the strain is well inside what `_braking_path` accepts.
        """
        if not previous.any():
            return _FULL_PACE
        pace = float((np.abs(previous) / self._robot.max_speed).max())
        return min(_FULL_PACE, 0.02 + pace * max(0.93, math.sqrt(0.4 / (self._strain + 1e-9))))

    def _twist_limits(
        self, tip: Tip, insertion: float, previous: Array, period_s: float
    ) -> tuple[Array, Array, Array]:
        """Rows over the tip's twist, and their bounds. The first two are the cone and insertion."""
        limits = self._limits
        speed = limits.max_tip_speed_m_s
        change = limits.max_tip_acceleration_m_s2 * period_s * _SPEEDING_UP
        rows, lower, upper = np.zeros((20, 6)), np.empty(20), np.empty(20)

        if self.axis is not None:
            x, y, _ = (self.axis @ tip.rotation).tolist()
            rows[0, 3:5] = np.array([y, -x]) / (math.hypot(x, y) + 1e-9)
        room = limits.max_pivot_rad - _CONE_MARGIN_RAD - self.pivot_rad(tip)
        lower[0], upper[0] = -10.0, max(room, 0) / self._approach_s

        least, most = limits.insertion_range_m
        rows[1:3, 2] = 1
        lower[1] = min(least + _INSERTION_MARGIN_M - insertion, 0) / self._approach_s
        upper[1] = max(most - _INSERTION_MARGIN_M - insertion, 0) / self._approach_s
        lower[2] = max(-_AXIAL * speed, previous[2] - _AXIAL * change)
        upper[2] = min(_AXIAL * speed, previous[2] + _AXIAL * change)

        rows[3, 5] = 1
        lower[3], upper[3] = -limits.max_roll_speed_rad_s, limits.max_roll_speed_rad_s

        rows[4:12, :2] = _POLYGON
        before = _POLYGON @ previous[:2]
        lower[4:12] = np.maximum(-_LATERAL * speed, before - _LATERAL * change)
        upper[4:12] = np.minimum(_LATERAL * speed, before + _LATERAL * change)
        rows[12:, 3:5] = _POLYGON
        upper[12:] = limits.max_pivot_speed_rad_s * 0.98
        lower[12:] = -upper[12:]
        return rows, lower, upper

    def _braking_path(
        self, joints: Array, tip: Tip, jacobian: Array, rcm: Array, velocity: Array
    ) -> BrakingPath | None:
        robot, limits = self._robot, self._limits
        tip_velocity = jacobian[:3] @ velocity
        duration = (
            max(
                float((np.abs(velocity) / robot.max_acceleration).max()),
                math.hypot(*tip_velocity) / limits.max_tip_acceleration_m_s2,
            )
            / _SLOWING_DOWN
        )
        length = self._coast_s + duration / 2
        end_joints = joints + velocity * length
        end = robot.tip(end_joints)
        bend = np.zeros(len(velocity))
        insertion, end_insertion = tip.insertion(self._trocar), end.insertion(self._trocar)
        # The straight line's error beyond first order: at the tip, and at the trocar.
        swerve = (end.position - tip.position) @ tip.rotation - tip_velocity * length
        if not self._pivots_itself:
            rows = np.concatenate([jacobian[:3], rcm])
            slip = end.offset(self._trocar) - tip.offset(self._trocar) - rcm @ velocity * length
            step = -rows.T @ dposv(rows @ rows.T + _BEND_DAMPING, np.concatenate([swerve, slip]))[1]
            bend, swerve = step / length**2, swerve + jacobian[:3] @ step
            end_joints, end_insertion = end_joints + step, end_insertion + jacobian[2] @ step
        self._strain = (2 / _BENDING) * max(
            float((np.abs(bend) / robot.max_acceleration).max()),
            math.hypot(*swerve) / length**2 / limits.max_tip_acceleration_m_s2,
        )
        least, most = limits.insertion_range_m
        # An arm that was placed outside a limit may stay there, or come back.
        safe = (
            self._strain <= 1
            and (np.abs(velocity + 2 * self._coast_s * bend) <= robot.max_speed).all()
            and (end_joints >= np.minimum(robot.lower, joints) - 1e-9).all()
            and (end_joints <= np.maximum(robot.upper, joints) + 1e-9).all()
            and min(least, insertion - 1e-6) <= end_insertion <= max(most, insertion + 1e-6)
            and self.pivot_rad(end) <= max(limits.max_pivot_rad, self.pivot_rad(tip) + 1e-6)
        )
        return BrakingPath(velocity, bend, duration) if safe else None


def _pressing(rates: Array, lower: Array, upper: Array, full: Array) -> bool:
    """Whether any rate sits on a bound that has shrunk to a tenth of its `full` speed."""
    return any(
        (rate >= high - 1e-7 and high < top / 10) or (rate <= low + 1e-7 and -low < top / 10)
        for rate, low, high, top in zip(
            *np.array([rates, lower, upper, full]).tolist(), strict=True
        )
    )
