"""What every emulated driver does: follow commands, stop, yield to a hand, and say so."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.virtual_arm import Joints, VirtualArm

GUIDED, INACTIVE = "guide", "deactivate"
_NOISE = 1e-5
_ACTIVE, _INACTIVE = 3, 2  # Of lifecycle_msgs/State.


class Report(NamedTuple):
    """A topic on which the driver gives its state."""

    type: str
    fields: Mapping[str, Any] | None
    """None while it is silent."""
    is_latched: bool = True
    """Then it is sent when it changes, and otherwise all the time."""


class Driver:
    robot_name: ClassVar[str]
    joints_topic: ClassVar[str]
    setpoints_topic: ClassVar[str] = ""
    rate_hz: ClassVar[float]
    command_topic: ClassVar[str]
    command_kind: ClassVar[Literal["position", "servo_jp", "trajectory"]] = "position"
    lag_s: ClassVar[float]
    stops: ClassVar[Mapping[str, str]]
    """The states that take the arm from its controller, each with what a person does for it."""

    def __init__(self, robot: Robot, joints: Array) -> None:
        self.robot = robot
        self.state, self.state_s = "", 0.0
        """One of `stops`, or empty; and for how long."""
        self.command: Array | None = None
        """What the controller holds. It repeats this for ever."""
        self._arm = VirtualArm(joints, Joints(self.lag_s))
        self._rng = np.random.default_rng(0)

    @property
    def joints(self) -> Array:
        """Where the arm truly is."""
        return self._arm.joints

    @property
    def setpoint(self) -> Array:
        return self._arm.setpoint

    @property
    def is_active(self) -> bool:
        """Whether the controller takes commands. One that is deactivated forgets its last."""
        return not self.state

    @property
    def is_free(self) -> bool:
        """Whether a hand can move the arm."""
        return self.state == GUIDED

    def measured(self) -> Array | None:
        """What the joint states say. None while they are silent."""
        return self.joints + self._rng.normal(0, _NOISE, len(self.joints))

    def reports(self) -> dict[str, Report]:
        raise NotImplementedError

    def enter(self, state: str) -> None:
        self.state, self.state_s = state, 0.0
        if not self.is_active:
            self.command = None
        self.move_by_hand(self.joints)

    def move_by_hand(self, joints: Array) -> None:
        self._arm = VirtualArm(joints, Joints(self.lag_s))

    def on_positions(self, positions: Array) -> None:
        if self.is_active and positions.shape == self.joints.shape and np.isfinite(positions).all():
            self.command = positions

    def advance(self, elapsed_s: float) -> None:
        self.state_s += elapsed_s
        if not self.state and self.command is not None:
            if stop := self._tripped(self.command):
                self.enter(stop)
            else:
                self._arm.setpoint = self._smoothed(self.command, elapsed_s)
        self._arm.advance(elapsed_s)

    def _tripped(self, command: Array) -> str:
        """The stop that this command causes, if any."""
        raise NotImplementedError

    def _smoothed(self, command: Array, elapsed_s: float) -> Array:
        return command

    def _is_beyond_limits(self, command: Array, lag_s: float) -> bool:
        """Of position, or of the speed that the maker allows."""
        speeds = [limits.speed for limits in self.robot.chain.drivers.values()]
        outside = (command < self.robot.lower) | (command > self.robot.upper)
        return bool((outside | (np.abs(command - self.joints) / lag_s > speeds)).any())

    def _activity(self, controller: str, for_guiding: str) -> Report:
        """The controller manager's list."""
        states = {controller: self.is_active, for_guiding: self.state == GUIDED}
        controllers = [
            {"name": name, "state": {"id": _ACTIVE if is_active else _INACTIVE}}
            for name, is_active in states.items()
        ]
        kind = "controller_manager_msgs/msg/ControllerManagerActivity"
        return Report(kind, {"controllers": controllers})
