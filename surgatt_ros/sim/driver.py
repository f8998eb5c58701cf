"""What every emulated driver does: follow commands, stop, yield to a hand, and say so."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.virtual_arm import Joints, VirtualArm
from surgatt_ros.data import topics

GUIDED, INACTIVE = "guide", "deactivate"
LAST_WORDS_S = 0.1
"""A guess at how long a driver's topics outlast an error that ends it."""
_NOISE_RAD = 1e-5
"""A guess at a maker's encoders. They count in steps of a hundredth of this."""
_LIFECYCLE_IDS = {True: 3, False: 2}
"""Active and inactive, in lifecycle_msgs/State."""


class Report(NamedTuple):
    """A topic on which the driver gives its state."""

    type: str
    fields: Mapping[str, Any] | None
    """None while it is silent."""
    is_latched: bool = True
    """Then it is sent when it changes, and otherwise all the time."""


class Driver:
    """A plain position controller. A maker's driver adds its topics, its stops and its quirks."""

    robot_name = ""
    """The bundled robot that a maker's driver runs."""
    joints_topic = topics.JOINTS
    setpoints_topic = ""
    command_topic = topics.SETPOINTS
    command_type = "std_msgs/msg/Float64MultiArray"
    rate_hz = 100.0
    lag_s = 0.03
    sag: Array | float = 0.0
    """The standing error of each joint."""
    stiffness: Array | None = None
    """Of each joint, in Nm/rad, if the arm yields to a load."""
    stops: Mapping[str, str] = {}
    """The states that take the arm from its controller, each with what a person does for it."""
    open_loop = False
    """Whether the joint states only echo the setpoint."""

    def __init__(self, robot: Robot, joints: Array, kind: Joints | None = None) -> None:
        """Without a `kind`, each joint lags by `lag_s`."""
        self.robot = robot
        kind = kind or Joints(self.lag_s, noise=_NOISE_RAD, resolution=_NOISE_RAD / 100)
        self.arm = VirtualArm(joints, kind)
        self.state, self.state_s = "", 0.0
        """One of `stops`, or empty; and for how long."""
        self.command: Array | None = None
        """What the controller holds. It repeats this for ever."""
        self.problem = ""
        """Why the last command was dropped, if it was malformed."""

    @property
    def joints(self) -> Array:
        """Where the arm truly is."""
        return self.arm.joints

    @property
    def setpoint(self) -> Array:
        """Where the driver says that it holds the arm."""
        return self.arm.setpoint - self.sag

    @property
    def is_active(self) -> bool:
        """Whether the controller takes commands. One that is deactivated forgets its last."""
        return not self.state

    @property
    def is_free(self) -> bool:
        """Whether a hand can move the arm."""
        return self.state == GUIDED

    @property
    def is_gone(self) -> bool:
        """Whether a stop has silenced the driver."""
        return False

    def measured(self) -> Array | None:
        """What the joint states say. None while they are silent."""
        if self.is_gone:
            return None
        return self.setpoint if self.open_loop else self.arm.read()

    def reports(self) -> dict[str, Report]:
        """Its state, by topic."""
        return {}

    def enter(self, state: str) -> None:
        """Begin one of `stops`, or with "" end it. The arm stands where it is."""
        self.state, self.state_s = state, 0.0
        if not self.is_active:
            self.command = None
        self.arm.place(self.joints)

    def load(self, force_n: Array, from_tip_m: float) -> None:
        """From now on this force, in the tip's axes, bears on the shaft so far behind the tip."""
        if self.stiffness is not None:
            wrench = np.append(force_n, np.cross([0, 0, -from_tip_m], force_n))
            sag = type(self).sag + wrench @ self.robot.jacobian(self.joints) / self.stiffness
            self.arm.setpoint, self.sag = self.setpoint + sag, sag

    def on_command(self, message: Any) -> None:
        """Take a message of `command_type`."""
        self.on_positions(np.array(message.data))

    def on_positions(self, positions: Array) -> None:
        """Take a position for each joint."""
        self.problem = ""
        if positions.shape != self.joints.shape or not np.isfinite(positions).all():
            names = ", ".join(self.robot.joint_names)
            self.problem = f"A setpoint was dropped: it needs a number for each of {names}."
        elif self.is_active:
            self.command = positions

    def advance(self, elapsed_s: float) -> None:
        """Let the arm follow the command, unless that trips a stop."""
        self.state_s += elapsed_s
        if not self.state and self.command is not None:
            if stop := self._tripped(self.command):
                self.enter(stop)
            else:
                self.arm.setpoint = self._smoothed(self.command, elapsed_s) + self.sag
        self.arm.advance(elapsed_s)

    def _tripped(self, command: Array) -> str:
        """The stop that this command causes, if any."""
        return ""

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
            {"name": name, "state": {"id": _LIFECYCLE_IDS[is_active]}}
            for name, is_active in states.items()
        ]
        kind = "controller_manager_msgs/msg/ControllerManagerActivity"
        return Report(kind, {"controllers": controllers})
