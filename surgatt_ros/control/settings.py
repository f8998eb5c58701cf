"""The settings that both the planner and the holder need."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.status import FINE, Cause, Now, Reason
from surgatt_ros.errors import SettingError
from surgatt_ros.settings import Direction, Settings, Vector3

_COAST_CYCLES = 2  # A command counts as late once the one after the next is due.
LONGEST_STEP_CYCLES = 1.6  # A later cycle loses its time. Making up for it would be a jump.
MAX_SETPOINT_ERROR_M = 0.0015
"""How far off the trocar, or past a limit, a setpoint may be. The arm ends there if we die."""
_Lag = Annotated[float, Field(ge=0, le=0.2)]


class ArmSettings(Settings):
    """What the planner and the holder must agree on."""

    format_version: int = Field(1, ge=1)
    """Of the parameter file. `surgatt calibrate` writes it, and a newer one is refused."""
    robot: str
    """One of config/robots by its name, or the path of a robot's YAML file."""
    trocar_m: Vector3 | None = None
    """The pivot point in the base frame. Required, unless the robot's mechanism fixes it."""
    rate_hz: float = Field(100.0, ge=20, le=1000)
    """Control cycles a second."""
    joint_lag_s: _Lag | tuple[_Lag, ...] = 0.03
    """Each joint's lag behind its setpoint, delay included: 0 to 0.2. One value is a guess."""
    joint_delay_s: _Lag | tuple[_Lag, ...] = 0.0
    """The part of joint_lag_s that is pure delay. `surgatt calibrate arm` measures both."""
    joints_timeout_s: float = Field(0.05, gt=0, le=5)
    """The longest silence of the joint states."""
    command_timeout_s: float = Field(0.1, gt=0, le=5)
    """The longest gap between two commands."""
    max_stamp_error_s: float = Field(0.5, gt=0, le=10)
    """How far a stamp may be from now."""

    @field_validator("format_version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > 1:
            raise ValueError("this release reads up to 1. Upgrade surgatt_ros")
        return version

    def trocar(self, robot: Robot) -> Array:
        """The pivot in the base frame, in metres. Raises SettingError if nothing gives it."""
        point = robot.mechanical_rcm or self.trocar_m
        if point is None:
            raise SettingError(
                "Parameter trocar_m is not set. Give the pivot point in the robot's base frame: "
                "`surgatt calibrate trocar` measures it."
            )
        if self.trocar_m is not None and math.dist(point, self.trocar_m) > 1e-3:
            raise SettingError(f"Parameter trocar_m is not {point}, where this robot pivots.")
        return np.array(point, dtype=float)

    @property
    def period_s(self) -> float:
        """The length of a control cycle."""
        return 1 / self.rate_hz

    @property
    def coast_s(self) -> float:
        """How long the holder keeps a command's velocity before it follows the braking path."""
        return _COAST_CYCLES / self.rate_hz

    @property
    def is_calibrated(self) -> bool:
        """Whether each joint's lag has been measured."""
        return isinstance(self.joint_lag_s, tuple)

    def lags(self, robot: Robot) -> tuple[Array, Array]:
        """Each joint's time constant, and its delay, for a model that steps once a cycle."""
        names = robot.joint_names
        for name in ("joint_lag_s", "joint_delay_s"):
            if np.shape(getattr(self, name)) not in ((), (len(names),)):
                raise SettingError(
                    f"Parameter {name} needs one value, or one for each of {', '.join(names)}."
                )
        lags_s, delays_s = (np.full(len(names), v) for v in (self.joint_lag_s, self.joint_delay_s))
        if (delays_s > lags_s).any():
            raise SettingError("Parameter joint_delay_s is a part of joint_lag_s, and exceeds it.")
        constants_s, period_s = np.maximum(lags_s - delays_s, 1e-6), 1 / self.rate_hz
        # Stepped once a cycle, a short time constant seems longer, by up to half a cycle.
        longer_s = period_s / -np.expm1(-period_s / constants_s) - period_s / 2 - constants_s
        return lags_s - delays_s, np.maximum(delays_s - longer_s, 0.0)

    def check_stamp(self, stamp_s: float, now: Now, what: str) -> Cause:
        """What is wrong with the stamp of the message that `what` names."""
        if stamp_s == 0:
            return Cause(Reason.BAD_STAMP, f"That of the {what} is zero.")
        if abs(error := now.stamp_s - stamp_s) > self.max_stamp_error_s:
            return Cause(Reason.BAD_STAMP, f"That of the {what} is {error:.2f} s old.")
        return FINE


class CheckedLimits(Settings):
    """The planner keeps these, and the holder checks them."""

    max_tip_speed_m_s: float = Field(0.03, gt=0, le=0.1)
    """Of the scope's tip. Along the shaft it may use 30 % of this."""
    max_tip_acceleration_m_s2: float = Field(0.3, ge=0.02, le=2)
    """Of the scope's tip."""
    max_pivot_rad: float = Field(0.6, ge=0.05, le=1.4)
    """Half the opening of the cone that the shaft stays in."""
    pivot_axis: Direction | None = None
    """That cone's axis, into the body. If unset, the shaft as it was last placed before a start."""
    insertion_range_m: tuple[float, float] = (0.04, 0.14)
    """The least and the greatest distance from the trocar to the tip."""
    max_rcm_error_m: float = Field(0.005, gt=0, le=0.02)
    """How far from trocar_m the shaft may be placed. Past 1 mm it pivots where it was placed."""
    pedal_timeout_s: float = Field(0.2, gt=0, le=5)
    """The longest silence of `planner/enable`."""

    @field_validator("insertion_range_m")
    @classmethod
    def _is_a_range(cls, value: tuple[float, float]) -> tuple[float, float]:
        if not 0.01 <= value[0] < value[1] <= 0.4:
            raise ValueError("give a least and a greater value, both in 0.01..0.4")
        return value

    def quickest_stop_s(self, robot: Robot) -> float:
        """From full speed, by the limits of the tip and of each joint."""
        by_tip_s = self.max_tip_speed_m_s / self.max_tip_acceleration_m_s2
        return max(by_tip_s, *(robot.max_speed / robot.max_acceleration).tolist())


class MotionLimits(CheckedLimits):
    """All that the planner keeps."""

    max_pivot_speed_rad_s: float = Field(0.4, gt=0, le=1.5)
    """Of the shaft about the trocar."""
    max_roll_speed_rad_s: float = Field(0.8, gt=0, le=2)
    """Of the shaft about itself."""
    max_stranded_error_m: float | None = Field(None, ge=0.0005, le=0.02)
    """How far off the trocar a setpoint may be. It can only tighten the usual 1.5 mm."""


class SolverSettings(MotionLimits, ArmSettings):
    """The arm, and its limits."""
