"""The measured joints and a task go in, and the arm's next motion comes out."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.joints.model import JointModel, has_settled
from surgatt_ros.control.joints.smoother import smoothing_s
from surgatt_ros.control.robot import Array, Robot, Tip, greatest_share
from surgatt_ros.control.safety.memory import Run
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.safety.watchdog import JointInput
from surgatt_ros.control.settings import SolverSettings
from surgatt_ros.control.solver.braking import plan_braking
from surgatt_ros.control.solver.governor import Governor
from surgatt_ros.control.solver.limits import LIMITS
from surgatt_ros.control.solver.limits.base import ACCELERATION_SHARE, PositionLimit
from surgatt_ros.control.solver.limits.scope import AXIAL_SHARE, LATERAL_SHARE
from surgatt_ros.control.solver.limits.trocar import SetpointLimit
from surgatt_ros.control.solver.path import BrakingPath
from surgatt_ros.control.solver.program import Program
from surgatt_ros.control.solver.state import Posture, State, pivot_rad
from surgatt_ros.control.solver.task import Task
from surgatt_ros.control.status import FINE, Cause, Now, Reason

AT_REST_M_S = 0.0005
"""A slower tip counts as at rest."""
_WATCH_PERIOD_S = 0.025  # How often the measured motion is looked at: more than once a frame.
_SINGULARITY_PERIOD_S = 0.2  # How often the status looks for one.
_SINGULAR = 0.15  # Of the full speed, in the slowest direction, as the manual says.
_SLOW = 0.9  # Under this pace, or over this share of what a joint is trusted with, it says SLOWED.
_AT_LIMIT = 0.1  # With under this share of its full speed left, a limit counts as reached.
_GENTLEST = 0.36  # With less acceleration, a stop would outrun the room that each limit keeps.
_MAX_CORNER_M = 0.0003  # Joints that lag cut the corner of a curved way by this at most.
_NO_TURNING = np.eye(6)[3:] * 300.0  # Weighted as the insertion is.


class Step(NamedTuple):
    """One cycle's motion. The first three are as in a `Command`."""

    velocities: Array
    braking_times_s: Array
    braking_velocities: Array
    twist: Array
    """The tip's linear, then angular, velocity in the base frame."""
    hindrance: Cause
    """Why the scope does less than the task asks, if it does."""


class Solver:
    """Call `update` and then `step`, once a cycle.

    It accepts a velocity only together with a path that stops from it inside the limits.
    """

    def __init__(
        self,
        robot: Robot,
        settings: SolverSettings,
        run: Run | None = None,
        is_shadow: bool = False,
        earlier: "Solver | None" = None,
    ) -> None:
        """With `run` it remembers the port on disk. The steps of a shadow are never sent.

        It takes over the port and the learned lags of an `earlier` solver.
        """
        self._robot, self._settings, self._is_shadow = robot, settings, is_shadow
        constants_s, self._delays_s = settings.lags(robot)
        if earlier:
            self._port: Port = earlier._port
            self._model: JointModel = earlier._model
        else:
            self._port = Port(robot, settings.trocar(robot), "planner", run)
            # The holder makes every joint answer as the slowest does.
            lags_s, delays_s = (np.full_like(v, v.max()) for v in (constants_s, self._delays_s))
            delays_s += smoothing_s(lags_s)
            is_known = settings.is_calibrated or is_shadow
            self._model = JointModel(robot, lags_s, delays_s, is_known, together=True)
        self.limits = [kind(robot, settings) for kind in LIMITS]
        """Append any that needs more than the robot and the settings."""
        self.trocar = self._port.pivot
        """The point that the shaft passes through. A press changes this same array."""
        self.axis = self._port.axis(settings)
        """The cone's, or None if that awaits the first press."""
        self.is_withdrawn = False
        """Whether the tip has been short of the insertion range ever since the press."""
        self.moved_s = 0.0
        """For how long the scope was seen to move, if this cycle has looked."""
        self._program, self._governor = Program(robot), Governor()
        self.on_lags(constants_s + self._delays_s)
        stop_s = settings.quickest_stop_s(robot) / ACCELERATION_SHARE
        self._approach_s = stop_s + 2 * settings.coast_s + 0.05
        self._posture = Posture.at(robot.home, robot, self.trocar)
        self._path, self._strain = BrakingPath.at_rest(len(robot.home)), 0.0
        self._at_rest = Step(self._path.velocity, *self._path.points(0), np.zeros(6), FINE)
        self._step_s = self._last_step_s = settings.period_s
        self._to_trocar = np.eye(2, 6)
        self._watched, self._unwatched_s = self.tip, 0.0
        self._is_singular, self._unchecked_s = False, math.inf

    @property
    def tip(self) -> Tip:
        """Where the scope is heading: the steps so far, corrected by what was measured."""
        return self._posture.tip

    @property
    def insertion_m(self) -> float:
        """That of `tip`."""
        return self._posture.insertion_m

    @property
    def rcm_error_m(self) -> float:
        """How far the shaft of `tip` is from the trocar."""
        return math.hypot(*self._posture.offset_m)

    @property
    def measured(self) -> Array:
        """The joints now, without the encoders' noise."""
        return self._model.measured

    @property
    def measured_tip(self) -> Tip:
        """Where the scope is now."""
        return self.tip if self._model.resting else self._robot.tip(self.measured)

    @property
    def is_moving(self) -> bool:
        """Whether the last step has left the arm anything to brake."""
        return self._path.duration_s > 0

    def pivot_rad(self, tip: Tip) -> float:
        """The angle from the cone's axis to this tip's shaft."""
        return 0.0 if self.axis is None else pivot_rad(tip, self.axis)

    def max_speeds(self) -> tuple[float, float]:
        """The most that the scope may now pivot by, in rad/s, and advance by, in m/s."""
        tip_m_s, pace = self._settings.max_tip_speed_m_s, self._governor.pace
        by_tip = LATERAL_SHARE * tip_m_s / max(self.insertion_m, 1e-3)
        pivot_rad_s = min(self._settings.max_pivot_speed_rad_s, by_tip)
        return pivot_rad_s * pace, AXIAL_SHARE * tip_m_s * pace

    def on_lags(self, lags_s: Array) -> None:
        """Take the holder's whole lags, which it learns if it was not told them."""
        if lags_s.shape == self._delays_s.shape and math.isfinite(sum(lags_s.tolist())):
            waits_s = max(self._delays_s.tolist()) - self._delays_s
            by_acceleration_s2 = waits_s * (waits_s / 2 - (lags_s - self._delays_s))
            self._held_back = np.array([lags_s - max(lags_s.tolist()), by_acceleration_s2])

    def press(self) -> Cause:
        """Take the scope as it lies at a press of the pedal, or say why it must not move."""
        if problem := self._port.press(self.tip, self._settings):
            return problem
        self.axis = self._port.axis(self._settings)
        self._posture = Posture.at(self._posture.joints, self._robot, self.trocar)
        self.is_withdrawn = self.insertion_m < self._settings.insertion_range_m[0]
        return FINE

    def update(self, joints: JointInput, now: Now, elapsed_s: float) -> bool:
        """Bring the arm up to now, `elapsed_s` after the last cycle. True for a new reading."""
        model = self._model
        self._last_step_s, self._step_s = self._step_s, self._catch_up(max(elapsed_s, 1e-6))
        model.advance(self._step_s)
        is_measured = joints.inform(model, now)
        heading = model.setpoint + model.residuals.mean
        if not (model.resting and has_settled(heading, self._posture.joints)):
            self._posture = Posture.at(heading, self._robot, self.trocar)
        self.is_withdrawn &= self.insertion_m < self._settings.insertion_range_m[0]
        self.moved_s = self._watch(elapsed_s)
        self._unchecked_s += elapsed_s
        return is_measured

    def step(self, task: Task | None) -> Step:
        """Do as much of the task as is safe. Without one, or if none of it is, brake."""
        if not (task or self.is_moving) and self._model.resting:
            return self._at_rest
        jacobian = self._robot.jacobian(self._posture.joints)
        path, hindrance = self._solve(task, jacobian) if task else (None, FINE)
        coast_s = self._settings.coast_s if path else self._settings.period_s
        self._path = path = path or self._path.after(self._step_s)
        twist = jacobian.dot(path.velocity).reshape(2, 3).dot(self.tip.rotation.T).ravel()
        self._port.follow(self.tip.shaft.tolist(), path.velocity)
        if not self._is_shadow:
            self._send(self._step_s)
        return Step(path.velocity, *path.points(coast_s), twist, hindrance)

    def _catch_up(self, elapsed_s: float) -> float:
        """The holder meets a late cycle by the last path. Returns the time that is left of it."""
        period_s, coast_s = self._settings.period_s, self._settings.coast_s
        coasting_s = coast_s - period_s
        while elapsed_s > coast_s and not self._model.resting:
            self._model.advance(period_s)
            self._send(period_s)
            if coasting_s <= 0:
                self._path = self._path.after(period_s)
            elapsed_s, coasting_s = elapsed_s - period_s, coasting_s - period_s
        return min(elapsed_s, coast_s)

    def _send(self, step_s: float) -> None:
        setpoint = self._model.setpoint
        moved = setpoint + self._path.velocity * step_s if self.is_moving else setpoint
        self._model.send(moved, step_s)

    def _watch(self, elapsed_s: float) -> float:
        """Show the governor how the shaft strays. Returns for how long the scope has moved."""
        model = self._model
        if model.resting:
            self._watched, self._unwatched_s = self.tip, 0.0
            return 0.0
        self._unwatched_s += elapsed_s
        if self._unwatched_s < _WATCH_PERIOD_S:
            return 0.0
        before, elapsed_s = self._watched, self._unwatched_s
        self._watched, self._unwatched_s = self._robot.tip(model.expected + model.residuals.mean), 0
        measured = Posture.at(model.measured, self._robot, self.trocar)
        stray_m = math.dist(measured.offset_m, self._posture.offset_m)
        self._governor.on_stray(stray_m, model, elapsed_s)
        moved_m = math.dist(self._watched.position.tolist(), before.position.tolist())
        return elapsed_s if moved_m > AT_REST_M_S * elapsed_s else 0.0

    def _solve(self, task: Task, jacobian: Array) -> tuple[BrakingPath | None, Cause]:
        """The new path, if any is safe, and the gravest hindrance."""
        self._governor.advance(self._step_s)
        trust = self._model.trust()
        state = self._state(jacobian, trust)
        if self.is_withdrawn:  # In the cannula, or outside it, the scope may only slide.
            task = Task(_NO_TURNING, np.zeros(3), task.insertion_rate_m_s)
        axial_m_s = AXIAL_SHARE * self._settings.max_tip_speed_m_s
        advance_m_s = min(axial_m_s, max(-axial_m_s, task.insertion_rate_m_s))
        asked = Task(task.rows, task.rates * self._governor.task_share, advance_m_s)
        singular = self._singularity()
        if not (solution := self._program.solve(asked, state, self.limits)):
            return None, singular or Cause(Reason.INFEASIBLE)
        velocity, binding = solution
        achieved, reached = None, FINE
        for limit, row, room in binding:
            if isinstance(limit, SetpointLimit) and row < limit.SPEED_ROWS:
                achieved = task.rows.dot(jacobian.dot(velocity))
            elif isinstance(limit, PositionLimit) and room < _AT_LIMIT * limit.full_speed(row):
                reached = Cause(limit.reason)
        self._governor.on_solution(task.rates, achieved)
        if not (path := self._safe_path(velocity, state)):
            return None, singular or Cause(Reason.INFEASIBLE)
        if reached:
            return path, reached
        is_doubted = trust and greatest_share(velocity.tolist(), state.max_speed) > _SLOW
        is_slowed = is_doubted or state.pace < _SLOW
        return path, singular or (Cause(Reason.SLOWED) if is_slowed else FINE)

    def _state(self, jacobian: Array, trust: list[float] | None) -> State:
        """`trust` is the share of its limits that each joint may use while its lag is in doubt."""
        robot, posture, pace = self._robot, self._posture, self._governor.pace
        self._to_trocar[0, 4], self._to_trocar[1, 3] = -posture.insertion_m, posture.insertion_m
        # Unequal lags show most when the joints change speed, so that is slowed further.
        gentle = pace * max(pace**2, _GENTLEST)
        # The last velocity acted for its step, and this one will for its own.
        period_s = self._settings.period_s
        last_s, next_s = min(self._last_step_s, period_s), min(self._step_s, period_s)
        return State(
            posture=posture,
            jacobian=jacobian,
            rcm_jacobian=self._to_trocar.dot(jacobian),
            axis=posture.tip.shaft if self.axis is None else self.axis,
            path=self._path,
            twist=jacobian.dot(self._path.tangent(last_s)),
            held_back=self._held_back,
            window_s=(last_s + next_s) / 2,
            approach_s=self._approach_s,
            pace=pace,
            max_speed=_scaled(robot.max_speed, pace, trust),
            max_acceleration=_scaled(robot.max_acceleration, gentle, trust),
            strain=self._strain,
        )

    def _safe_path(self, velocity: Array, state: State) -> BrakingPath | None:
        robot, settings = self._robot, self._settings
        path, stop, strain, slip_m_s2 = plan_braking(velocity, state, robot, self.trocar, settings)
        corner_m = slip_m_s2 * float(self._model.lags_s[0]) ** 2
        self._strain = max(strain, corner_m / _MAX_CORNER_M)
        pace = greatest_share(path.tangent(settings.coast_s).tolist(), robot.max_speed.tolist())
        boundaries = (limit for limit in self.limits if isinstance(limit, PositionLimit))
        is_safe = strain <= 1 and pace <= 1 and all(one.allows(state, stop) for one in boundaries)
        return path if is_safe else None

    def _singularity(self) -> Cause:
        if self._unchecked_s >= _SINGULARITY_PERIOD_S:
            possible = self._robot.pivot_speed(self._posture.joints, self.insertion_m)
            self._is_singular, self._unchecked_s = possible < _SINGULAR * self.max_speeds()[0], 0.0
        return Cause(Reason.NEAR_SINGULARITY) if self._is_singular else FINE


def _scaled(limits: Array, pace: float, trust: list[float] | None) -> list[float]:
    if trust is None:
        return [limit * pace for limit in limits.tolist()]
    return [limit * min(share, pace) for limit, share in zip(limits.tolist(), trust, strict=True)]
