"""What the planner and the holder both check about their inputs and their clock."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.status import Cause, Now, Reason
from surgatt_ros.errors import SettingError
from surgatt_ros.settings import Settings, Vector3


def _is_known(version: int) -> int:
    if version > 1:
        raise ValueError("this release reads up to 1. Upgrade surgatt_ros")
    return version


class ArmSettings(Settings):
    """What the planner and the holder must agree on."""

    format_version: Annotated[int, AfterValidator(_is_known)] = Field(1, ge=1)
    """Of the parameter file. `surgatt calibrate` writes it, and a newer one is refused."""
    robot: str
    """`lbr_med7`, `ecm`, or the path of a robot's YAML file."""
    trocar_m: Vector3 | None = None
    """The pivot point in the base frame. Required, unless the robot's mechanism fixes it."""
    rate_hz: float = Field(100.0, ge=20, le=1000)
    """Control cycles a second."""
    joint_lag_s: float = Field(0.03, ge=0, le=0.2)
    """How far the joints lag behind their setpoints, any delay on the way included."""
    joints_timeout_s: float = Field(0.05, gt=0, le=5)
    """The longest silence of the joint states."""
    command_timeout_s: float = Field(0.1, gt=0, le=5)
    """The longest gap between two commands."""
    max_stamp_error_s: float = Field(0.5, gt=0, le=10)
    """How far a stamp may be from now."""

    def trocar(self, robot: Robot) -> Array:
        point = robot.mechanical_rcm or self.trocar_m
        if point is None:
            raise SettingError(
                "Parameter trocar_m is not set. Give the pivot point in the robot's base frame: "
                "`surgatt calibrate trocar` measures it."
            )
        if self.trocar_m is not None and math.dist(point, self.trocar_m) > 1e-3:
            raise SettingError(f"Parameter trocar_m is not {point}, where this robot pivots.")
        return np.array(point, dtype=float)

    def check_stamp(self, stamp_s: float, now: Now, what: str) -> Cause:
        if stamp_s == 0:
            return Cause(Reason.BAD_STAMP, f"That of the {what} is zero.")
        if abs(error := now.stamp_s - stamp_s) > self.max_stamp_error_s:
            return Cause(Reason.BAD_STAMP, f"That of the {what} is {error:.2f} s old.")
        return Cause()


@dataclass
class Watchdog:
    """When an input was last heard, and what was wrong with it."""

    timeout_s: float
    silence: Reason
    heard_s: float = -math.inf
    problem: Cause = Cause()

    def feed(self, now: Now, problem: Cause = Cause()) -> None:
        self.heard_s, self.problem = now.steady_s, problem

    def check(self, now: Now) -> Cause:
        silent = now.steady_s - self.heard_s > self.timeout_s + 1e-9
        return Cause(self.silence) if silent else self.problem


def read_joints(robot: Robot, names: list[str], values: list[float]) -> tuple[Array, Cause]:
    """The robot's joints out of a message's lists, and why they are useless if they are."""
    try:
        joints = robot.in_order(names, values)
    except KeyError as error:
        detail = f"It lacks {error.args[0]}, and has {', '.join(names[:12]) or 'none'}."
        return robot.home, Cause(Reason.UNKNOWN_JOINT, detail)
    if not np.isfinite(joints).all():
        return robot.home, Cause(Reason.NON_FINITE, "It is a joint's.")
    return joints, Cause()


class CycleClock:
    """Times a control loop, and notices when the loop was frozen or the clock was set."""

    _MAX_JUMP_S = 0.1

    def __init__(self, settings: ArmSettings) -> None:
        self._period_s, self._stall_s = 1 / settings.rate_hz, settings.command_timeout_s
        self._last: Now | None = None

    def tick(self, now: Now) -> tuple[float, Cause]:
        """The seconds since the last cycle."""
        last, self._last = self._last, now
        if last is None:
            return self._period_s, Cause()
        elapsed, stamped = now.steady_s - last.steady_s, now.stamp_s - last.stamp_s
        if elapsed < 0 or abs(stamped - elapsed) > max(self._MAX_JUMP_S, self._stall_s):
            return self._period_s, Cause(Reason.TIME_JUMP)
        if elapsed > max(self._stall_s, 2 * self._period_s):
            return elapsed, Cause(Reason.STALLED, f"It lost {elapsed:.2f} s.")
        return elapsed, Cause()
