"""The state machine that decides whether the planner may move the arm."""

import math
from typing import Literal

from pydantic import Field

from surgatt_ros.control.safety.watchdog import Pedal, Watchdog
from surgatt_ros.control.settings import ArmSettings, CheckedLimits
from surgatt_ros.control.status import FINE, Cause, Now, PlannerState, Reason


class SupervisorSettings(CheckedLimits, ArmSettings):
    """The mode, and how long the planner waits for each input."""

    mode: Literal["manual", "top1", "attention", "shadow"] = "attention"
    """`manual` only jogs, and needs no camera. `shadow` computes everything and moves nothing."""
    target_timeout_s: float = Field(0.3, gt=0, le=5)
    """The longest silence of perception."""
    holder_timeout_s: float = Field(0.2, gt=0, le=5)
    """The longest silence of `holder/status`, once it has been heard."""
    frozen_image_s: float = Field(0.2, gt=0, le=60)
    """How long the scope may move while the frames repeat."""
    resume_after_s: float = Field(0.3, ge=0, le=5)
    """How long targets must be valid before a hold ends."""


class Supervisor:
    """Armed by a false-to-true edge of the pedal; disarmed by its release, or by any fault."""

    def __init__(self, settings: SupervisorSettings, joints: Watchdog) -> None:
        self._settings = settings
        self._manual = settings.mode == "manual"
        self.joints = joints
        self.pedal = Pedal(settings.pedal_timeout_s)
        self.target = Watchdog(settings.target_timeout_s, Reason.TARGET_SILENT)
        self.holder = Watchdog(settings.holder_timeout_s, Reason.HOLDER_SILENT)
        self.rivals = FINE
        """Set while a second planner, holder, pedal or perception is on the network."""
        self.holder_fault = FINE
        """It counts after our own findings, which say more if both have seen the same thing."""
        self.armed = False
        self.activation = 0
        self._fault = FINE
        self._hold = FINE
        self._held_until_s = -math.inf
        self._repeating = False
        self._blind_s = 0.0

    def on_pedal(self, pressed: bool, now: Now) -> None:
        """A new press arms, and clears any fault."""
        if self.pedal.hear(pressed, now):
            self.armed, self._fault, self.holder_fault = True, FINE, FINE
            self._blind_s = 0.0
            self.activation += 1
        self.armed &= pressed

    def on_target(self, hold: Cause, repeated: bool, now: Now) -> None:
        """Note a well-formed target. `hold` says why it must not steer, if it must not."""
        self.target.feed(now)
        if self._hold and not hold:
            self._held_until_s = now.steady_s + self._settings.resume_after_s
        self._hold, self._repeating = hold, repeated
        if not repeated:
            self._blind_s = 0.0

    def reject_target(self, problem: Cause, now: Now) -> None:
        """Note a malformed target. The next good one must not hide it from an armed planner."""
        self.target.feed(now, problem)
        if not self._manual:
            self.fail(problem)

    def fail(self, cause: Cause) -> None:
        """Latch a fault. The first cause is kept, since the later ones tend to follow from it."""
        if self.armed:
            self.armed, self._fault = False, cause

    def stop(self) -> None:
        """Latch a fault even while disarmed, so that a stop button always gets an answer."""
        self.armed, self._fault = False, self._fault or Cause(Reason.STOP_PRESSED)

    def forget_time(self) -> None:
        """After a jump of the clock, nothing heard before it counts."""
        self.fail(Cause(Reason.TIME_JUMP))
        for source in (self.joints, self.pedal, self.target, self.holder):
            source.heard_s = -math.inf
        self._held_until_s = -math.inf

    def step(self, now: Now, moved_s: float, jogging: bool) -> tuple[PlannerState, Cause]:
        """Decide this cycle's state, given for how long the scope has moved since the last."""
        problem = self.rivals or self.joints.check(now)
        if not self._manual:
            problem = problem or self.target.check(now)
            self._blind_s += moved_s * self._repeating
        if math.isfinite(self.holder.heard_s):
            problem = problem or self.holder.check(now)
        if self._blind_s > self._settings.frozen_image_s:
            self.fail(Cause(Reason.FROZEN_IMAGE))
        if cause := problem or self.pedal.check(now) or self.holder_fault:
            self.fail(cause)

        if self._fault:
            return PlannerState.FAULT, self._fault
        if not self.armed:
            waiting = Reason.PEDAL_RELEASED if self.pedal.is_up else Reason.NEEDS_PRESS
            return PlannerState.DISABLED, problem or Cause(waiting)
        if jogging:
            return PlannerState.JOG, FINE
        if self._manual:
            return PlannerState.HOLD, Cause(Reason.MANUAL)
        if self._hold:
            return PlannerState.HOLD, self._hold
        if now.steady_s < self._held_until_s:
            return PlannerState.HOLD, Cause(Reason.TARGET_RESUMING)
        return PlannerState.TRACKING, FINE
