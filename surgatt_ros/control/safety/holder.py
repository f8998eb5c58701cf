"""The holder: integrates commands into setpoints, and stops the arm when the planner cannot."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from pydantic import Field

from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.safety.watchdog import ArmSettings, CycleClock, Watchdog, read_joints
from surgatt_ros.control.status import Cause, HolderState, Now, Reason

_ROLL_LEVER_M = 0.05  # Counts a twist of the shaft as a distance.
_MAX_BRAKING_S = 2.0


class HolderSettings(ArmSettings):
    max_following_error_m: float = Field(0.001, gt=0, le=0.02)
    """How far the shaft may be, at the trocar, from where the setpoints put it."""
    max_tip_error_m: float = Field(0.005, gt=0, le=0.05)
    """The same at the tip. It catches a blocked pivot, which the trocar does not show."""


@dataclass(frozen=True)
class Setpoint:
    positions: Array
    velocities: Array
    final: bool = False
    """The arm already has these positions. Only a velocity controller needs telling to stop."""


class Holder:
    """Call the `on_` methods as messages come, and `step` once a cycle."""

    def __init__(self, settings: HolderSettings, seeded: bool = False) -> None:
        """A `seeded` holder starts from the arm's own setpoint, not from its measured joints."""
        self.settings = settings
        self.robot = Robot(settings.robot)
        self._trocar = settings.trocar(self.robot)
        self.state, self.cause = HolderState.IDLE, Cause()
        self.following_error_m = 0.0
        self.stream = ("", 0)
        """The planner and the activation that the state refers to."""
        self._seeds = Watchdog(settings.joints_timeout_s, Reason.SEED_SILENT) if seeded else None
        self._seed: Array | None = None
        self._clock = CycleClock(settings)
        self._joints = Watchdog(settings.joints_timeout_s, Reason.JOINTS_SILENT)
        self._commands = Watchdog(settings.command_timeout_s, Reason.COMMAND_SILENT)
        self._measured, self._measured_s = self.robot.home, 0.0
        self._compared_s = 0.0
        self._command: Command | None = None
        self._command_s = 0.0
        self._was_released = False
        self._setpoint: Setpoint | None = None
        self._expected = self.robot.home
        self._sag: Array = np.zeros_like(self.robot.home)

    def command_age_s(self, now: Now) -> float:
        heard_s = self._commands.heard_s
        return now.steady_s - heard_s if math.isfinite(heard_s) else -1.0

    def missing(self, now: Now) -> Cause:
        """What would keep the holder from following a press now."""
        sources = filter(None, (self._joints, self._seeds, self._commands))
        return next(filter(None, (source.check(now) for source in sources)), Cause())

    def on_joints(self, names: list[str], positions: list[float], stamp_s: float, now: Now) -> None:
        joints, problem = read_joints(self.robot, names, positions)
        if problem := problem or self.settings.check_stamp(stamp_s, now, "joint states"):
            self._joints.feed(now, problem)
            self.fail(problem)
        elif stamp_s > self._measured_s:
            self._measured, self._measured_s = joints, stamp_s
            self._joints.feed(now)

    def on_seed(self, names: list[str], positions: list[float], _stamp_s: float, now: Now) -> None:
        if self._seeds:
            self._seed, problem = read_joints(self.robot, names, positions)
            self._seeds.feed(now, problem)

    def on_command(self, command: Command, now: Now) -> None:
        stream = (command.planner_id, command.activation)
        same_planner = stream[0] == self.stream[0]
        if not same_planner and not self._commands.check(now):
            self.fail(Cause(Reason.SECOND_PLANNER))
            return
        is_press = stream != self.stream or self._was_released
        # A holder that starts in the middle of a press has not seen the pedal go down.
        joined_late = not same_planner and command.activation > 0
        self._commands.feed(now)
        self.stream, self._was_released = stream, command.released
        if command.released:
            if self._following:
                self.state, self.cause = HolderState.IDLE, Cause()
            return
        command, problem = self._checked(command, now)
        if is_press:
            self.state, self.cause = HolderState.ACTIVE, Cause()
            for source in filter(None, (self._joints, self._seeds)):
                problem = problem or source.check(now)
            problem = Cause(Reason.NEEDS_PRESS) if joined_late else problem
            if not problem and self._setpoint is None:
                self._arm()
        if problem:
            self.fail(problem)
        elif self._following:
            self._command, self._command_s = command, now.steady_s

    def fail(self, cause: Cause) -> None:
        """Latch a fault, and stop along the last good command's braking path."""
        if self._following:
            self.state, self.cause = HolderState.FAULT, cause

    def step(self, now: Now) -> Setpoint | None:
        """What to send the arm. None means nothing, so that it can be guided by hand."""
        elapsed_s, trouble = self._clock.tick(now)
        if trouble:
            self.fail(trouble)
            if trouble.reason is Reason.TIME_JUMP:
                self._measured_s, self._commands.heard_s = 0.0, -math.inf
            return self.halt()  # The arm has stood at its last setpoint since; do not start it.
        if self._setpoint is None or self._command is None:
            return None
        if cause := self._commands.check(now) or self._joints.check(now):
            self.fail(cause)
        velocity = self._velocity(self._command, self._setpoint.velocities, now, elapsed_s)
        before = self._setpoint.positions
        after = before + velocity * elapsed_s
        robot = self.robot
        if (after < np.minimum(robot.lower, before) - 1e-4).any() or (
            after > np.maximum(robot.upper, before) + 1e-4
        ).any():
            self.fail(Cause(Reason.JOINT_LIMIT))
            return self.halt()
        self._check_following(before, now, elapsed_s)
        if not self._following and not velocity.any():
            return self.halt()
        self._setpoint = Setpoint(after, velocity)
        return self._setpoint

    @property
    def _following(self) -> bool:
        return self.state in (HolderState.ACTIVE, HolderState.BRAKING)

    def _arm(self) -> None:
        # Only here: seeding from the joints in every cycle would make the arm creep.
        start = self._measured if self._seed is None else self._seed
        self._setpoint = Setpoint(start, np.zeros_like(start))
        self._expected, self._sag = self._measured, self._measured - start

    def halt(self) -> Setpoint | None:
        """One last setpoint with no velocity, and then silence."""
        last, self._setpoint, self._command = self._setpoint, None, None
        return last and Setpoint(last.positions, np.zeros_like(last.positions), final=True)

    def _checked(self, command: Command, now: Now) -> tuple[Command, Cause]:
        """The command with its joints in the robot's order, and what is wrong with it."""
        names, times = command.joint_names, command.braking_times_s
        rows = command.braking_velocities
        if sorted(names) != sorted(self.robot.joint_names) or (
            command.velocities.shape != (len(names),) or rows.shape != (len(times), len(names))
        ):
            return command, Cause(Reason.UNKNOWN_JOINT, f"The command has {', '.join(names[:12])}.")
        order = [names.index(name) for name in self.robot.joint_names]
        rows = np.vstack([command.velocities, rows])[:, order]
        times = np.append(0.0, times)
        in_time = (np.diff(times) >= 0).all() and times[-1] <= _MAX_BRAKING_S
        if not (in_time and np.isfinite(rows).all()):
            return command, Cause(Reason.NON_FINITE, "It is the command's.")
        if (np.abs(rows) > self.robot.max_speed * 1.01).any():
            return command, Cause(Reason.COMMAND_TOO_FAST)
        checked = replace(command, braking_times_s=times, braking_velocities=rows)
        return checked, self.settings.check_stamp(command.stamp_s, now, "command")

    def _velocity(self, command: Command, previous: Array, now: Now, elapsed_s: float) -> Array:
        times, rows = command.braking_times_s, command.braking_velocities
        age_s = now.steady_s - self._command_s
        on_time_s = 2 / self.settings.rate_hz
        if self._following:
            self.state = HolderState.ACTIVE if age_s <= on_time_s + 1e-9 else HolderState.BRAKING
            self.cause = Cause(
                Reason.NONE if self.state is HolderState.ACTIVE else Reason.COMMAND_SILENT
            )
        if len(times) == 1:  # No braking points came with it.
            wanted = rows[0] * (age_s <= on_time_s)
        else:
            wanted = np.array([np.interp(age_s, times, column, right=0.0) for column in rows.T])
        # Both ends of the change keep the trocar, so a shortened change keeps it too.
        change = wanted - previous
        excess = float((np.abs(change) / self.robot.max_acceleration).max()) / max(elapsed_s, 1e-6)
        return wanted if excess <= 1 else previous + change / excess

    def _check_following(self, sent: Array, now: Now, elapsed_s: float) -> None:
        kept = math.exp(-elapsed_s / max(self.settings.joint_lag_s, 1e-6))
        goal = sent + self._sag
        expected = goal + (self._expected - goal) * kept
        rate = (expected - self._expected) / max(elapsed_s, 1e-6)
        self._expected = expected
        if self._measured_s == self._compared_s:  # Old joints are the watchdog's business.
            return
        self._compared_s = self._measured_s
        age_s = min(max(now.stamp_s - self._measured_s, 0.0), self.settings.joints_timeout_s)
        wanted, actual = self.robot.tip(expected - rate * age_s), self.robot.tip(self._measured)
        apart = actual.position - wanted.position
        depth = wanted.insertion(self._trocar)
        self.following_error_m = math.hypot(*(apart - depth * (actual.shaft - wanted.shaft)))
        turn = math.hypot(*pin.log3(wanted.rotation.T @ actual.rotation))
        at_tip = max(math.hypot(*apart), turn * _ROLL_LEVER_M)
        if (
            self.following_error_m > self.settings.max_following_error_m
            or at_tip > self.settings.max_tip_error_m
        ):
            detail = (
                f"It is {self.following_error_m * 1e3:.1f} mm off at the trocar, "
                f"and {at_tip * 1e3:.1f} mm at the tip."
            )
            self.fail(Cause(Reason.FOLLOWING_ERROR, detail))
