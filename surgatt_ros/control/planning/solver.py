"""One quadratic program: the joint velocities nearest to a task that keep every limit."""

import math
from dataclasses import dataclass

import daqp
import numpy as np
from scipy.linalg.lapack import dposv

from surgatt_ros.control.planning.braking import BrakingPath
from surgatt_ros.control.planning.servo import Task
from surgatt_ros.control.planning.stranding import POLYGON, ROWS, SPEED_ROWS, Stranding
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.settings import MotionLimits
from surgatt_ros.control.status import FINE, Cause

# Shares of the tip's limits. Their squares sum to under 1, with room for a cycle's turning.
_LATERAL, _AXIAL = 0.91, 0.3
# Shares of each acceleration limit. The rest is for the turning of the Jacobian and the path.
_SPEEDING_UP, _SLOWING_DOWN, _BENDING = 0.75, 0.75, 0.22
_GENTLEST = 0.36  # With less, a stop would outrun the room that is kept before each limit.
_FULL_PACE = 0.97
_JOINT_MARGIN = 0.004  # Of each joint's range.
_CONE_MARGIN_RAD = 0.004
_CONE_RETURN = 0.1  # Of the pivot speed.
_INSERTION_MARGIN_M = 0.001
_RCM_GAIN_HZ = 12.0
_MAX_RCM_CORRECTION_M_S = 0.002
_INSERTION_WEIGHT = 300.0
_CORRECTION_WEIGHT = 1000.0
_DAMPING = 0.005
_NO_TURNING = np.eye(6)[3:] * 300.0
_BEND_DAMPING = np.diag([1e-5, 1e-5, 1e-6, 1e-8, 1e-8])  # The tip gives way before the trocar.
_EQUALITY = 5  # DAQP's code.
_MAX_CORNER_M = 0.0003  # Joints that lag cut the corner of a curved path, and so miss the trocar.
# Rows over the tip's twist: the cone, insertion, speeds, then the trocar, then the wishes.
_LATERAL_ROWS, _PIVOT_ROWS, _LIMIT_ROWS = slice(4, 12), slice(12, 20), 20
_RCM_ROWS, _TASK_ROWS, _WISH_ROWS = slice(20, 22), slice(22, 25), slice(22, 26)
_STRANDING_ROWS = slice(22, None)  # In the program's own rows, which have no wishes.


@dataclass(frozen=True)
class Solution:
    path: BrakingPath
    """It starts at the new velocity."""
    twist: Array
    """The tip's, in its own frame."""
    at_limit: bool
    is_held_back: bool
    """By a joint whose lag is still in doubt."""


class Solver:
    """Accepts a velocity only together with a path that stops from it inside the limits."""

    def __init__(
        self,
        robot: Robot,
        port: Port,
        limits: MotionLimits,
        coast_s: float,
        lags_s: tuple[Array, Array],
    ) -> None:
        """`lags_s` are the joints' own time constants and delays."""
        self._robot, self._port, self._limits, self._coast_s = robot, port, limits, coast_s
        self._trocar, self.axis = port.pivot, port.axis(limits)
        self._is_withdrawn = False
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
        self._joint_limits = np.transpose([robot.max_speed, robot.lower, robot.upper]).tolist()
        self._strain = 0.0
        self._pivots_itself = robot.mechanical_rcm is not None
        self.lag_s = 0.0
        """The joints' common time constant."""
        self.pace = 1.0
        """The share of every speed and acceleration limit to use."""

        self.stranding = Stranding(*lags_s, limits.max_stranded_error_m)

        # The last variable is the share of the trocar's correction that is made, so that rest is
        # always feasible. Whatever does not change from cycle to cycle is filled in here.
        more = 0 if self._pivots_itself else 2 + ROWS
        count, kept = len(robot.home), _LIMIT_ROWS + more
        self._effort = np.diag(_DAMPING / robot.max_speed**2)
        self._hessian = np.eye(count + 1) * _CORRECTION_WEIGHT
        self._gradient = np.full(count + 1, -_CORRECTION_WEIGHT)
        self._rows = np.zeros((kept, count + 1))
        self._bottom, self._top = np.zeros((2, count + 1 + kept))
        self._top[count] = 1
        self._sense = np.zeros(len(self._top), np.int32)
        self._sense[count + 1 :][_RCM_ROWS] = _EQUALITY
        self._twist_rows = rows = np.zeros((_WISH_ROWS.stop, 6))
        self._twist_bottom, self._twist_top = self._bottom[count + 1 :], self._top[count + 1 :]
        rows[1:3, 2] = rows[3, 5] = rows[20, 0] = rows[21, 1] = 1
        rows[_LATERAL_ROWS, :2] = rows[_PIVOT_ROWS, 3:5] = POLYGON
        rows[-1, 2] = _INSERTION_WEIGHT
        self._twist_bottom[0] = -10.0

    def press(self, tip: Tip) -> Cause:
        """Take the scope as it lies at a press of the pedal, or say why it must not move."""
        if problem := self._port.press(tip, self._limits):
            return problem
        self.axis, self._is_withdrawn = self._port.axis(self._limits), True
        return FINE

    def is_withdrawn(self, tip: Tip) -> bool:
        """Whether the tip has been short of the insertion range ever since the press."""
        least_m = self._limits.insertion_range_m[0]
        self._is_withdrawn = self._is_withdrawn and tip.insertion(self._trocar) < least_m
        return self._is_withdrawn

    def pivot_rad(self, tip: Tip) -> float:
        along = 1.0 if self.axis is None else float(tip.shaft.dot(self.axis))
        return math.acos(min(1.0, max(-1.0, along)))

    def max_pivot_speed(self, insertion_m: float) -> float:
        by_tip = _LATERAL * self._limits.max_tip_speed_m_s / max(insertion_m, 1e-3)
        return min(self._limits.max_pivot_speed_rad_s, by_tip) * self.pace

    def solve(
        self,
        task: Task,
        joints: Array,
        tip: Tip,
        last: BrakingPath,
        steps_s: tuple[float, float],
        trust: Array | None = None,
    ) -> Solution | None:
        """Return None if no velocity is safe. The caller then follows its last braking path.

        `steps_s` are the last cycle's length and this one's. `trust` scales each joint's limits.
        """
        robot, limits, count = self._robot, self._limits, len(joints)
        previous, window_s = last.velocity, (steps_s[0] + steps_s[1]) / 2
        jacobian, stranding = robot.jacobian(joints), self.stranding
        if self.is_withdrawn(tip):  # In the cannula, or outside it, the scope may only slide.
            task = Task(_NO_TURNING, np.zeros(3), task.insertion_rate_m_s)
        place = x, y, insertion = (tip.position - self._trocar).dot(tip.rotation).tolist()
        # Unequal lags show most when the joints change speed, so that is slowed further.
        share, gentle = self.pace, self.pace * max(self.pace**2, _GENTLEST)
        shares = (share, gentle) if trust is None else np.minimum(trust, [[share], [gentle]])
        trusted, acceleration = robot.max_speed * shares[0], robot.max_acceleration * shares[1]
        speed = np.minimum(robot.max_speed * self._straining_pace(previous), trusted)
        change = acceleration * (window_s * _SPEEDING_UP)
        room_down = np.minimum(self._lower - joints, 0) / self._approach_s
        room_up = np.maximum(self._upper - joints, 0) / self._approach_s
        # A joint that the last path has bent over its speed may take its time to come back.
        least, most = previous - change, previous + change
        self._bottom[:count] = np.maximum(np.maximum(room_down, np.minimum(-speed, most)), least)
        self._top[:count] = np.minimum(np.minimum(room_up, np.maximum(speed, least)), most)
        self._limit_twist(
            tip, insertion, jacobian.dot(previous + 2 * steps_s[0] * last.bend), window_s
        )
        if (self._bottom > self._top).any():
            return None

        twist_rows = self._twist_rows
        # The sideways velocity of the shaft where it passes the trocar.
        twist_rows[20, 4], twist_rows[21, 3] = -insertion, insertion
        twist_rows[_TASK_ROWS] = task.rows
        rows = twist_rows.dot(jacobian)
        shared = min(len(self._rows), _RCM_ROWS.stop)
        self._rows[:shared, :count] = rows[:shared]
        if not self._pivots_itself:
            (
                self._rows[_STRANDING_ROWS, :count],
                self._twist_bottom[_STRANDING_ROWS],
                self._twist_top[_STRANDING_ROWS],
            ) = stranding.inequalities(rows[_RCM_ROWS], [x, y], last, window_s)
            x, y = x - stranding.lean[0], y - stranding.lean[1]
            gain = min(_RCM_GAIN_HZ, _MAX_RCM_CORRECTION_M_S / (math.hypot(x, y) + 1e-12))
            self._rows[_RCM_ROWS, count] = gain * x, gain * y
        axial, wishes = _AXIAL * limits.max_tip_speed_m_s, rows[_WISH_ROWS]
        advance = min(axial, max(-axial, task.insertion_rate_m_s))
        self._hessian[:count, :count] = wishes.T.dot(wishes) + self._effort
        rates = (task.rates * stranding.share).tolist()
        self._gradient[:count] = -np.dot([*rates, advance * _INSERTION_WEIGHT], wishes)
        result, _, outcome, found = daqp.solve(
            self._hessian,
            self._gradient,
            self._rows,
            self._top,
            self._bottom,
            self._sense.copy(),
            primal_tol=1e-9,
        )
        velocity = np.array(result[:count])
        if outcome != 1 or not math.isfinite(velocity.dot(velocity)):
            return None
        is_binding = found["lam"][count + 1 :][_STRANDING_ROWS][:SPEED_ROWS].any()
        stranding.note(task.rates, rows[_TASK_ROWS].dot(velocity), is_binding)
        twist = jacobian.dot(velocity)
        path = self._braking_path(joints, tip, place, jacobian, velocity, twist, acceleration)
        if path is None:
            return None
        blocked = _pressing(
            [*velocity.tolist(), *rows[:2].dot(velocity).tolist()],
            [*room_down.tolist(), *self._twist_bottom[:2].tolist()],
            [*room_up.tolist(), *self._twist_top[:2].tolist()],
            [*robot.max_speed.tolist(), limits.max_pivot_speed_rad_s, axial],
        )
        is_held_back = trust is not None and max((np.abs(velocity) / trusted).tolist()) > 0.9
        return Solution(path, twist, blocked, is_held_back)

    def _straining_pace(self, previous: Array) -> float:
        """The share of the joints' speed limits to use.

        Near a singularity the path curves sharply. Its strain grows with the square of the speed,
        so the arm slows until the strain is well inside what `_braking_path` accepts.
        """
        if not (pace := max((np.abs(previous) / self._robot.max_speed).tolist())):
            return _FULL_PACE
        return min(_FULL_PACE, 0.02 + pace * max(0.93, math.sqrt(0.4 / (self._strain + 1e-9))))

    def _limit_twist(self, tip: Tip, insertion: float, previous: Array, window_s: float) -> None:
        """Fill in the bounds that change: the cone, the insertion and the tip's acceleration."""
        limits, lower, upper = self._limits, self._twist_bottom, self._twist_top
        speed = limits.max_tip_speed_m_s * self.pace
        change = limits.max_tip_acceleration_m_s2 * self.pace * window_s * _SPEEDING_UP
        if self.axis is not None:
            x, y, _ = self.axis.dot(tip.rotation).tolist()
            across = math.hypot(x, y) + 1e-9
            self._twist_rows[0, 3:5] = y / across, -x / across
        room = limits.max_pivot_rad - _CONE_MARGIN_RAD - self.pivot_rad(tip)
        # Sliding along the cone drifts outwards, so a scope that moves anyway wins its margin back.
        upper[0] = max(room / self._approach_s, -_CONE_RETURN * math.hypot(*previous[3:5].tolist()))

        least, most = limits.insertion_range_m
        lower[1] = min(least + _INSERTION_MARGIN_M - insertion, 0) / self._approach_s
        upper[1] = max(most - _INSERTION_MARGIN_M - insertion, 0) / self._approach_s
        advance = float(previous[2])
        lower[2] = max(-_AXIAL * speed, advance - _AXIAL * change)
        upper[2] = min(_AXIAL * speed, advance + _AXIAL * change)

        roll, pivot = limits.max_roll_speed_rad_s, limits.max_pivot_speed_rad_s * 0.98
        lower[3], upper[3] = -roll * self.pace, roll * self.pace
        lower[_PIVOT_ROWS], upper[_PIVOT_ROWS] = -pivot * self.pace, pivot * self.pace
        before = POLYGON.dot(previous[:2])
        lower[_LATERAL_ROWS] = np.maximum(-_LATERAL * speed, before - _LATERAL * change)
        upper[_LATERAL_ROWS] = np.minimum(_LATERAL * speed, before + _LATERAL * change)

    def _braking_path(
        self,
        joints: Array,
        tip: Tip,
        place: list[float],
        jacobian: Array,
        velocity: Array,
        twist: Array,
        acceleration: Array,
    ) -> BrakingPath | None:
        """`place` is the tip, from the trocar, along the tip's own axes."""
        robot, limits, insertion = self._robot, self._limits, place[2]
        vx, vy, vz, wx, wy, _ = twist.tolist()
        by_tip_s = math.hypot(vx, vy, vz) / (limits.max_tip_acceleration_m_s2 * self.pace)
        duration = max(*(np.abs(velocity) / acceleration).tolist(), by_tip_s) / _SLOWING_DOWN
        length = self._coast_s + duration / 2
        end_joints = joints + velocity * length
        end = robot.tip(end_joints)
        x, y, end_insertion = (end.position - self._trocar).dot(end.rotation).tolist()
        # The straight line's error beyond first order: at the tip, and at the trocar.
        dx, dy, dz = (end.position - tip.position).dot(tip.rotation).tolist()
        swerve = [dx - vx * length, dy - vy * length, dz - vz * length]
        bend, corner_m = velocity * 0, 0.0
        if not self._pivots_itself:
            slip = (
                x - place[0] - (vx - insertion * wy) * length,
                y - place[1] - (vy + insertion * wx) * length,
            )
            rows = np.concatenate([jacobian[:3], self._rows[_RCM_ROWS, :-1]])
            errors = np.array([*swerve, *slip])
            step = -dposv(rows.dot(rows.T) + _BEND_DAMPING, errors)[1].dot(rows)
            mended = jacobian[:3].dot(step)
            bend, swerve = step / length**2, (errors[:3] + mended).tolist()
            end_joints, end_insertion = end_joints + step, end_insertion + float(mended[2])
            corner_m = math.hypot(*slip) * (self.lag_s / length) ** 2
        strain = (2 / _BENDING) * max(
            *(np.abs(bend) / robot.max_acceleration).tolist(),
            math.hypot(*swerve) / length**2 / limits.max_tip_acceleration_m_s2,
        )
        self._strain = max(strain, corner_m / _MAX_CORNER_M)
        least, most = limits.insertion_range_m
        # An arm that was placed outside a limit may stay there, or come back.
        safe = (
            strain <= 1
            and all(
                abs(rate) <= top and min(low, start) - 1e-9 <= stop <= max(high, start) + 1e-9
                for rate, start, stop, (top, low, high) in zip(
                    (velocity + 2 * self._coast_s * bend).tolist(),
                    joints.tolist(),
                    end_joints.tolist(),
                    self._joint_limits,
                    strict=True,
                )
            )
            and min(least, insertion - 1e-6) <= end_insertion <= max(most, insertion + 1e-6)
            and (
                (pivot := self.pivot_rad(end)) <= limits.max_pivot_rad
                or pivot <= self.pivot_rad(tip) + 1e-6
            )
        )
        return BrakingPath(velocity, bend, duration) if safe else None


def _pressing(
    rates: list[float], lower: list[float], upper: list[float], full: list[float]
) -> bool:
    """Whether any rate sits on a bound that has shrunk to a tenth of its `full` speed."""
    return any(
        (rate >= high - 1e-7 and high < top / 10) or (rate <= low + 1e-7 and -low < top / 10)
        for rate, low, high, top in zip(rates, lower, upper, full, strict=True)
    )
