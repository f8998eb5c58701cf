"""The holder: turns commands into setpoints. It trusts nothing that the planner says."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from surgatt_ros.control.joints.model import JointModel
from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.arm_state import explains
from surgatt_ros.control.safety.commands import Course, read_course
from surgatt_ros.control.safety.guard import Guard, Pose
from surgatt_ros.control.safety.memory import Run
from surgatt_ros.control.safety.port import Port
from surgatt_ros.control.safety.setpoints import Setpoints
from surgatt_ros.control.safety.stepper import Stepper
from surgatt_ros.control.safety.watchdog import CycleClock, JointInput, Pedal, Watchdog, read_joints
from surgatt_ros.control.settings import LONGEST_STEP_CYCLES, ArmSettings, CheckedLimits
from surgatt_ros.control.status import FINE, Cause, HolderState, Now, Reason

_ROLL_LEVER_M = 0.05  # Counts a twist of the shaft as a distance.
_SLOWEST_STOP = 4.0  # Times the quickest that the limits allow.
_MOVED_BY_HAND_RAD = 0.002  # More than an arm settles by between two presses.
_PARKED_RAD = 3e-4  # A stopped arm that has moved by this is told its joints again.
_EXPLAINED_S = 1.0  # A driver may tell of a stop this long after the arm has fallen behind.


class HolderSettings(CheckedLimits, ArmSettings):
    """The arm, its limits, and how closely it must follow."""

    max_following_error_m: float = Field(0.001, gt=0, le=0.02)
    """How far the shaft may be, at the trocar, from where the setpoints put it."""
    max_tip_error_m: float = Field(0.005, gt=0, le=0.05)
    """The same at the tip. It catches a blocked pivot, which the trocar does not show."""


@dataclass(frozen=True)
class Setpoint:
    """What the arm is sent, in the robot's order of joints, in rad or m and per second."""

    positions: Array
    velocities: Array
    final: bool = False
    """The arm already has these positions. Only a velocity controller needs telling to stop."""


class Holder:
    """Call the `on_` methods as messages come, and `step` after each command or once a cycle."""

    def __init__(
        self, settings: HolderSettings, seeded: bool = False, run: Run | None = None
    ) -> None:
        """A `seeded` holder starts from the arm's own setpoint, not from its measured joints.

        With `run`, which makes each write, it remembers the port on disk.
        """
        self.settings = settings
        self.robot = robot = Robot(settings.robot)
        self._port = Port(robot, settings.trocar(robot), "holder", run)
        self.guard = Guard(robot, self._port, settings)
        self.clock = CycleClock(settings)
        self.state, self.cause = HolderState.IDLE, FINE
        self.rivals = FINE
        """Set while a second holder or pedal is on the network."""
        self.arm_stop = FINE
        """Set while the arm's driver says that the arm cannot follow."""
        self.following_error_m = 0.0
        self.stream = ("", 0)
        """The planner and the activation that the state refers to."""
        self._seeds = Watchdog(settings.joints_timeout_s, Reason.SEED_SILENT) if seeded else None
        self._seed: Array | None = None
        self._joints = JointInput(robot, settings)
        self._commands = Watchdog(settings.command_timeout_s, Reason.COMMAND_SILENT)
        self._pedal = Pedal(settings.pedal_timeout_s)
        self._wanted_s: float | None = None
        """Since when the planner has asked for the arm, if it has not yet got it."""
        self._was_released = False
        self._model = JointModel(robot, *settings.lags(robot), settings.is_calibrated)
        self._stepper = Stepper(robot, self.guard, self._model)
        self._setpoints: Setpoints | None = None
        """It exists while the holder has the arm."""
        self._offered: Course | None = None
        """A command that no cycle has yet used."""
        self._course: Course | None = None
        """The last one that was."""
        self._expected: tuple[Array, Pose] | None = None
        """The joints that the model last expected, and the scope there."""
        self._sag = np.full_like(robot.home, np.inf)
        """The measured joints less the setpoint, at the last press."""
        self._driven_s = -math.inf
        self._parked: Array | None = None
        """Where the controller was told that the arm has stopped, while it may need telling."""
        self._is_interrupted = False

    def set_limits(self, limits: CheckedLimits) -> None:
        """In place of those of its settings."""
        self.guard.set_limits(limits)
        self._pedal.timeout_s = limits.pedal_timeout_s

    def command_age_s(self, now: Now) -> float:
        """Since the last command came, or -1 if none has."""
        heard_s = self._commands.heard_s
        return now.steady_s - heard_s if math.isfinite(heard_s) else -1.0

    def missing(self, now: Now) -> Cause:
        """What would keep the holder from following a press now."""
        seeds = self._seeds.check(now) if self._seeds else FINE
        return (
            self.arm_stop
            or self.rivals
            or self._joints.check(now)
            or seeds
            or self._commands.check(now)
        )

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        """Take a joint state."""
        if problem := self._joints.hear(names, positions, stamp_s, now):
            self.fail(problem)

    def on_seed(self, names: list[str], positions: list[float], _stamp_s: float, now: Now) -> None:
        """Take the arm's own setpoint."""
        if self._seeds:
            self._seed, problem = read_joints(self.robot, names, positions)
            self._seeds.feed(now, problem)

    def on_arm_state(self, cause: Cause, now: Now) -> None:
        """Each stop takes the arm away at once, until the next press."""
        self.arm_stop = cause
        if not cause:
            self._parked = None
            return
        self.fail(cause)
        is_recent = now.steady_s - self._driven_s < _EXPLAINED_S
        if self.state is HolderState.FAULT and is_recent and explains(cause, self.cause):
            self.cause = cause
        if cause.reason is not Reason.ARM_STATE_UNKNOWN:  # That one brakes, as other faults do.
            self._is_interrupted = is_recent

    def on_pedal(self, pressed: bool, now: Now) -> None:
        """A release ends the following at once, whatever the planner says."""
        self._pedal.hear(pressed, now)
        if not pressed and self._following:
            self.state, self.cause, self._offered = HolderState.IDLE, FINE, None

    def on_command(self, command: Command, now: Now) -> None:
        """A new activation, or the end of a release, asks for the arm."""
        stream = (command.planner_id, command.activation)
        same_planner = stream[0] == self.stream[0]
        if not same_planner and not self._commands.check(now):
            self.fail(Cause(Reason.SECOND_PLANNER))
            return
        is_request = stream != self.stream or self._was_released
        self._commands.feed(now)
        self.stream, self._was_released = stream, command.released
        if not same_planner:
            self._port.start_again()  # As the new planner's does.
        if command.released:
            self._wanted_s = None
            if self._following:
                self.state, self.cause = HolderState.IDLE, FINE
            return
        if is_request:
            self.state, self.cause, self._wanted_s = HolderState.IDLE, FINE, now.steady_s
        course = read_course(command, self.robot, self.settings.coast_s, now.steady_s)
        if isinstance(course, Cause):
            self.fail(course)
        elif problem := self.settings.check_stamp(command.stamp_s, now, "command"):
            self.fail(problem)
        elif self._following or self._wanted_s is not None:
            self._offered = course

    def fail(self, cause: Cause) -> None:
        """Latch a fault, and stop along the last good command's braking path."""
        if self._following or self._wanted_s is not None:
            self.state, self.cause = HolderState.FAULT, cause
            self._wanted_s = self._offered = None
            self._pedal.has_press = False

    def step(self, now: Now) -> Setpoint | None:
        """What to send the arm. None means nothing."""
        if not self.clock.has_advanced(now):
            return None
        elapsed_s, trouble = self.clock.tick(now)
        if trouble:  # The arm has stood at its last setpoint since; do not start it again.
            self.fail(trouble)
            last = self.halt() and Setpoint(self._model.setpoint, self._stepper.rest, final=True)
            if trouble.reason is Reason.TIME_JUMP:
                self._joints.stamp_s, self._pedal.has_press = 0.0, False
                self._commands.heard_s = self._pedal.heard_s = -math.inf
            return last
        model = self._model
        model.advance(elapsed_s)
        is_measured = self._joints.inform(model, now)
        if self._wanted_s is not None and not self._is_interrupted:
            self._take_arm(now, self._wanted_s)
        if (self._is_interrupted or self._parked is not None) and (parked := self._park(elapsed_s)):
            return parked
        if self._setpoints is None:
            model.send(model.setpoint, elapsed_s)
            return None
        self._driven_s = now.steady_s
        if self._following:
            if cause := self.missing(now) or self._pedal.check(now):
                self.fail(cause)
            elif is_measured:
                self._check_measured()
        step_s = min(elapsed_s, LONGEST_STEP_CYCLES * self.settings.period_s)
        self._move(now, step_s)
        self._port.follow(self._stepper.pose.shaft, self._stepper.velocity)
        before = model.setpoint
        setpoint = self._setpoints.follow(self._stepper.position, step_s, elapsed_s)
        model.send(setpoint, elapsed_s)
        if setpoint is not before:
            return Setpoint(setpoint, (setpoint - before) * (1 / elapsed_s))
        return Setpoint(setpoint, self._stepper.rest) if self._following else self.halt()

    def halt(self) -> Setpoint | None:
        """One last setpoint, on the trocar and with no velocity, and then silence."""
        if self._setpoints is None:
            return None
        self._setpoints = self._course = self._offered = None
        self._stepper.stop()
        self._port.follow(self._stepper.pose.shaft, self._stepper.rest)
        is_there = self._model.setpoint is self._stepper.position
        return Setpoint(self._stepper.position, self._stepper.rest, final=is_there)

    @property
    def has_arm(self) -> bool:
        """From a press until the arm has stopped after the release or a fault."""
        return self._setpoints is not None

    @property
    def lags_s(self) -> Array:
        """For the planner, which cannot learn them from joints that all arrive together."""
        return self._model.whole_lags_s

    @property
    def _following(self) -> bool:
        return self.state is HolderState.ACTIVE or self.state is HolderState.BRAKING

    def _park(self, elapsed_s: float) -> Setpoint | None:
        """A controller that outlives a stop would resume toward its last command. So mend that.

        Not under a hand, and not an arm with a setpoint of its own, which starts from that.
        """
        model, reason = self._model, self.arm_stop.reason
        joints, is_new, self._is_interrupted = model.measured, self._is_interrupted, False
        is_told = self._parked is not None and math.dist(joints, self._parked) < _PARKED_RAD
        if is_told and not is_new:
            return None
        self.halt()
        if self._seeds or reason in (Reason.HAND_GUIDED, Reason.CONTROLLER_INACTIVE):
            self._parked = None
            return Setpoint(model.setpoint, self._stepper.rest, final=True)
        # An arm that is only slowed still follows, and would creep after its own readings.
        self._parked = None if reason in (Reason.SPEED_SCALED, Reason.NONE) else joints
        model.start_at(joints)
        return Setpoint(joints, self._stepper.rest)

    def _take_arm(self, now: Now, wanted_s: float) -> None:
        """Each press of the pedal, as heard here, lets the planner have the arm once."""
        if not self._pedal.has_press:  # The planner may have heard it a moment sooner.
            if now.steady_s - wanted_s > self._pedal.timeout_s:
                self.fail(Cause(Reason.NEEDS_PRESS, "The holder has heard no press."))
        elif problem := self.missing(now) or self._pedal.check(now) or self._seed_setpoint():
            self.fail(problem)
        else:
            self.state, self._wanted_s, self._pedal.has_press = HolderState.ACTIVE, None, False

    def _seed_setpoint(self) -> Cause:
        """Only on a press: seeding from the joints in every cycle would make the arm creep."""
        if self._setpoints:
            return FINE
        model, residuals = self._model, self._model.residuals
        joints = model.setpoint + residuals.mean
        moved = math.dist(joints, self._stepper.position + self._sag)
        slack_m = 1e-5 + 0.05 * math.sqrt(residuals.variance)
        if problem := self.guard.start(joints, slack_m if moved < _MOVED_BY_HAND_RAD else None):
            return problem
        model.start_at(joints if self._seed is None else self._seed)
        self._stepper.start()
        self._sag, self._course, self._expected = residuals.mean, None, None
        self._setpoints = Setpoints(self.robot, self.guard, model, self.settings)
        return FINE

    def _move(self, now: Now, step_s: float) -> None:
        """By the new command, else by the last one's braking path, else not at all."""
        now_s, offered = now.steady_s, self._offered if self._following else None
        if offered:
            self._offered = None
            if problem := self._stepper.step(offered.velocities[0], step_s):
                self.fail(problem)
            else:
                self.state, self.cause, self._course = HolderState.ACTIVE, FINE, offered
                return
        course = self._course
        if course and not course.is_path_checked:
            course = self._course = self._checked(course, now_s - step_s)
        if course and self._following and now_s - course.received_s > self.settings.coast_s + 1e-9:
            self.state, self.cause = HolderState.BRAKING, Cause(Reason.COMMAND_SILENT)
        if problem := self._stepper.step(
            course.velocity(now_s) if course else self._stepper.rest, step_s
        ):
            self.fail(problem)
            self._course = None
            self._stepper.stop()

    def _checked(self, course: Course, from_s: float) -> Course | None:
        """As much of the braking path as is allowed. Stopping without one jolts the tip."""
        quickest_s, allowed_s = self.guard.limits.quickest_stop_s(self.robot), 0.0
        if not course.brakes_within(self.settings.coast_s + _SLOWEST_STOP * quickest_s):
            self.fail(Cause(Reason.COMMAND_TOO_FAST, "Its braking path does not brake."))
            return None
        start = self._stepper.position + self._model.residuals.mean
        for after_s, joints in course.stops(start, from_s):
            if problem := self.guard.check(self.guard.pose(joints)):
                self.fail(problem)
                return course.cut_short(from_s, allowed_s) if allowed_s else None
            allowed_s = after_s
        course.is_path_checked = True
        return course

    def _check_measured(self) -> None:
        model, settings = self._model, self.settings
        if not self._expected or self._expected[0] is not model.expected:
            self._expected = model.expected, self.guard.pose(model.expected + self._sag)
        actual, wanted = self.guard.pose(model.measured), self._expected[1]
        self.following_error_m = math.dist(actual.miss, wanted.miss)
        twist = math.dist(actual.side, wanted.side)
        at_tip = max(math.dist(actual.tip, wanted.tip), twist * _ROLL_LEVER_M)
        allowed_m = settings.max_following_error_m + model.residuals.noise_m
        if self.following_error_m > allowed_m or at_tip > settings.max_tip_error_m:
            detail = (
                f"It is {self.following_error_m * 1e3:.1f} mm off at the trocar, "
                f"and {at_tip * 1e3:.1f} mm at the tip."
            )
            self.fail(Cause(Reason.FOLLOWING_ERROR, detail))
        elif problem := self.guard.check(actual, allowed_m):
            self.fail(Cause(Reason.FOLLOWING_ERROR, f"It has left a limit. {problem.detail}"))
