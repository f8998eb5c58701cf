"""The planner: targets, joints and the pedal go in; a command and a status come out."""

import bisect
import math
import uuid
from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from surgatt_ros.control.camera import Camera, CameraSettings
from surgatt_ros.control.messages import Command, Target
from surgatt_ros.control.planning.braking import BrakingPath
from surgatt_ros.control.planning.servo import Servo, ServoSettings, Task
from surgatt_ros.control.planning.solver import MotionLimits, Solver
from surgatt_ros.control.robot import Array, Robot, Tip
from surgatt_ros.control.safety.supervisor import Supervisor, SupervisorSettings
from surgatt_ros.control.safety.watchdog import CycleClock, read_joints
from surgatt_ros.control.status import Cause, Now, PlannerState, Reason
from surgatt_ros.errors import SettingError

AT_REST_M_S = 0.0005
_COAST_CYCLES = 2  # A command counts as late once the one after the next is due.
_CENTROID_LAG_S = 0.14  # The mean age of the boxes in the heatmap.
_HISTORY = 4000
_INTENT_TIMEOUT_S = 3.0
_JOG_TIMEOUT_S = 0.2


class PlannerSettings(CameraSettings, ServoSettings, MotionLimits, SupervisorSettings):
    camera_delay_s: float = Field(0.0, ge=0, le=1)
    """From the exposure of an image to its stamp."""
    stamp_on_receipt: bool = False
    """For a camera with a bad clock. Then camera_delay_s runs until the target arrives."""
    min_confidence: float = Field(0.25, ge=0, le=1)
    """A less confident target holds the arm, valid or not."""
    max_rcm_error_m: float = Field(0.005, gt=0, le=0.02)
    """How far the shaft may be from the trocar. Motion takes out any smaller offset."""

    @model_validator(mode="after")
    def _has_hysteresis(self) -> Self:
        if self.stop_error >= self.start_error:
            raise ValueError("stop_error must be less than start_error")
        return self


@dataclass(frozen=True)
class Plan:
    command: Command
    state: PlannerState
    cause: Cause
    twist: Array
    """The commanded linear, then angular, velocity of the tip, in the base frame."""
    shadow: "Plan | None" = None
    """In shadow mode, the plan that was withheld."""


class Planner:
    """Call the `on_` methods as messages come, and `step` once a cycle."""

    def __init__(self, settings: PlannerSettings) -> None:
        self.settings = settings
        self.robot = Robot(settings.robot)
        self.trocar = settings.trocar(self.robot)
        self.planner_id = uuid.uuid4().hex[:8]
        self.supervisor = Supervisor(settings)
        self.servo = Servo(settings)
        self._period_s = 1 / settings.rate_hz
        self._coast_s = _COAST_CYCLES * self._period_s
        self.solver = Solver(self.robot, self.trocar, settings, self._coast_s)
        self.camera: Camera | None = None
        """From `camera_info`."""
        self._clock = CycleClock(settings)
        self._history: deque[tuple[float, Array]] = deque(maxlen=_HISTORY)
        self._path = BrakingPath.at_rest(len(self.robot.home))
        self._lead = np.zeros_like(self.robot.home)
        self._predicted, self._used_stamp_s = self.robot.home, 0.0
        self._tip_speed = 0.0
        self._intention = ("", -math.inf)
        self._jog: tuple[Task, float] | None = None

    @property
    def engaged(self) -> bool:
        """Whether the planner has the arm: it is armed, or has not yet stopped."""
        return self.supervisor.armed or self._path.duration_s > 0

    @property
    def measured_tip(self) -> Tip | None:
        return self.robot.tip(self._history[-1][1]) if self._history else None

    def with_settings(self, settings: PlannerSettings) -> "Planner":
        """This planner's successor. Raises SettingError while it has the arm."""
        if self.engaged:
            raise SettingError("Parameters cannot change while the planner is enabled.")
        planner = Planner(settings)
        planner.planner_id, planner.camera = self.planner_id, self.camera
        planner.supervisor.activation = self.supervisor.activation
        if planner.solver.axis is None:
            planner.solver.axis = self.solver.axis
        return planner

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        joints, problem = read_joints(self.robot, names, positions)
        if problem := problem or self.settings.check_stamp(stamp_s, now, "joint states"):
            self.supervisor.reject(self.supervisor.joints, problem, now)
        elif not self._history or stamp_s > self._history[-1][0]:
            # A driver that repeats its last message is as good as silent.
            self._history.append((stamp_s, joints))
            self.supervisor.joints.feed(now)

    def on_target(self, target: Target, now: Now) -> None:
        settings = self.settings
        stamp_s = now.stamp_s if settings.stamp_on_receipt else target.stamp_s
        values = (*target.centroid, *target.box, *target.centre, target.confidence)
        problem = settings.check_stamp(stamp_s, now, "image")
        if not all(map(math.isfinite, values)) or (
            target.valid and not all(-0.5 <= value <= 2 for value in values)
        ):
            problem = Cause(Reason.NON_FINITE, "It is the target's.")
        if problem:
            self.supervisor.reject(self.supervisor.target, problem, now)
            return
        camera = settings.camera(self.camera, target.aspect)
        hold = Cause()
        if camera is None:
            hold = Cause(Reason.NO_CAMERA_MODEL)
        elif not target.valid:
            hold = Cause(Reason.TARGET_INVALID, f"Perception says {target.reason or 'nothing'}.")
        elif target.confidence < settings.min_confidence:
            hold = Cause(Reason.TARGET_UNCONFIDENT)
        elif self._history:
            delay_s = settings.camera_delay_s + _CENTROID_LAG_S * (
                settings.target_source == "centroid"
            )
            self.servo.observe(
                target.within(settings.crop), camera, self._tip_at(stamp_s - delay_s)
            )
        if hold:
            self.servo.forget()
        self.supervisor.on_target(hold, target.frame_repeated, now)

    def on_intention(self, label: str, now: Now) -> None:
        self._intention = (label, now.steady_s)

    def on_jog(self, angular_rad_s: Array, advance_m_s: float, stamp_s: float, now: Now) -> None:
        """Manual control, in the optical frame. It overrides tracking while it keeps coming."""
        problem = self.settings.check_stamp(stamp_s, now, "jog")
        if not np.isfinite([*angular_rad_s, advance_m_s]).all():
            problem = Cause(Reason.NON_FINITE, "It is the jog's.")
        if problem:
            self.supervisor.fail(problem)
        self._jog = None
        if not problem and (angular_rad_s.any() or advance_m_s):
            angular = angular_rad_s / max(1.0, math.hypot(*angular_rad_s))
            self._jog = (self.servo.jog(angular, advance_m_s), now.steady_s)

    def on_holder(self, fault: Cause, planner_id: str, activation: int, now: Now) -> None:
        """Take the holder's status. A fault left from an earlier press is no fault of this one."""
        self.supervisor.holder.feed(now)
        if fault and (planner_id, activation) == (self.planner_id, self.supervisor.activation):
            self.supervisor.fail(fault)

    def step(self, now: Now) -> Plan:
        elapsed_s, trouble = self._clock.tick(now)
        if trouble.reason is Reason.TIME_JUMP:
            self._forget_time()
        elif trouble:
            self.supervisor.fail(trouble)
        if elapsed_s > self._coast_s:  # The holder has been braking meanwhile.
            self._path = self._path.after(elapsed_s - self._coast_s)
        joints = self._predict(now, elapsed_s)
        tip = self.robot.tip(joints)
        if self._jog and now.steady_s - self._jog[1] > _JOG_TIMEOUT_S:
            self._jog = None
        moved_s = elapsed_s * (self._tip_speed > AT_REST_M_S)
        state, cause = self.supervisor.step(now, moved_s, jogging=self._jog is not None)
        if self.supervisor.armed:
            if (error := tip.rcm_error(self.trocar)) > self.settings.max_rcm_error_m:
                state, cause = (
                    PlannerState.FAULT,
                    Cause(Reason.OFF_TROCAR, f"It is {error * 1e3:.1f} mm off."),
                )
                self.supervisor.fail(cause)
            elif self.solver.axis is None:
                self.solver.axis = tip.shaft.copy()

        task = self._task(state, tip, now, elapsed_s)
        solution = task and self.solver.solve(task, joints, tip, self._path, self._period_s)
        self._path = solution.path if solution else self._path.after(self._period_s)
        if task and not solution:
            cause = Cause(Reason.INFEASIBLE)
        elif solution and solution.at_limit:
            cause = Cause(Reason.AT_LIMIT)
        elif not task and state is PlannerState.TRACKING:
            cause = Cause(Reason.CENTRED)

        twist = (
            (self.robot.jacobian(joints) @ self._path.velocity).reshape(2, 3) @ tip.rotation.T
        ).ravel()
        command = Command(
            now.stamp_s,
            self.planner_id,
            self.supervisor.activation,
            not self.engaged,
            self.robot.joint_names,
            self._path.velocity,
            *self._path.points(self._coast_s if solution else self._period_s),
        )
        plan = Plan(command, state, cause, twist)
        if self.settings.mode == "shadow":
            plan = Plan(command.withheld(), state, cause, np.zeros(6), shadow=plan)
        self._tip_speed = math.hypot(*plan.twist[:3])
        return plan

    def _task(self, state: PlannerState, tip: Tip, now: Now, elapsed_s: float) -> Task | None:
        if state is not PlannerState.TRACKING:
            self.servo.pause()
            return self._jog[0] if self._jog and state is PlannerState.JOG else None
        label, heard_s = self._intention
        label = label if now.steady_s - heard_s < _INTENT_TIMEOUT_S else ""
        insertion = tip.insertion(self.trocar)
        return self.servo.track(
            tip, insertion, self.solver.max_pivot_speed(insertion), label, elapsed_s
        )

    def _predict(self, now: Now, elapsed_s: float) -> Array:
        """Where the joints are heading: as measured, plus the motion that they still owe."""
        kept = math.exp(-elapsed_s / max(self.settings.joint_lag_s, 1e-6))
        self._lead = (self._lead + self._path.velocity * elapsed_s) * kept
        if self._history and self._history[-1][0] != self._used_stamp_s:
            self._used_stamp_s, joints = self._history[-1]
            age_s = min(max(now.stamp_s - self._used_stamp_s, 0.0), self.settings.joints_timeout_s)
            self._predicted = joints + self._lead + self._path.velocity * age_s
        else:
            self._predicted = self._predicted + self._path.velocity * elapsed_s
        return self._predicted

    def _tip_at(self, stamp_s: float) -> Tip:
        history = self._history
        index = bisect.bisect(history, stamp_s, key=lambda entry: entry[0])
        if index in (0, len(history)):
            return self.robot.tip(history[min(index, len(history) - 1)][1])
        (start_s, before), (end_s, after) = history[index - 1], history[index]
        return self.robot.tip(before + (after - before) * (stamp_s - start_s) / (end_s - start_s))

    def _forget_time(self) -> None:
        self.supervisor.forget_time()
        self.servo.forget()
        self._history.clear()
        self._intention, self._jog = ("", -math.inf), None
