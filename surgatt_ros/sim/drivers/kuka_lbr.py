"""A KUKA LBR under lbr_fri_ros2_stack 2.4."""

import math

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.driver import GUIDED, INACTIVE, LAST_WORDS_S, Driver, Report

_FILTER_S = 0.04  # The driver's joint_position_tau.


class Kuka(Driver):
    """It filters its commands, and a safety stop ends its session."""

    robot_name = "lbr_med7"
    joints_topic = "/lbr/joint_states"
    rate_hz = 100.0
    command_topic = "/lbr/forward_position_controller/commands"
    lag_s = 0.015
    stops = {
        GUIDED: "switch to the admittance controller",
        INACTIVE: "deactivate the controller",
        "emergency_stop": "press the emergency stop, which ends the session",
        "disconnect": "pull the network cable",
    }

    @property
    def is_active(self) -> bool:
        """Also in the last moments of a session."""
        return not self.state or (self.state == "emergency_stop" and not self.is_gone)

    def enter(self, state: str) -> None:
        """Every stop drops the command."""
        super().enter(state)
        self.command = None

    def on_positions(self, positions: Array) -> None:
        """It takes none in any stop."""
        if not self.state:
            super().on_positions(positions)

    def reports(self) -> dict[str, Report]:
        """The session's state, and the controllers."""
        safety = 2 if self.state == "emergency_stop" else 0
        state = None if self.is_gone else {"safety_state": safety, "session_state": 4}
        return {
            "/lbr/lbr_state": Report("lbr_fri_idl/msg/LBRState", state, is_latched=False),
            "/lbr/controller_manager/activity": self._activity(
                "forward_position_controller", "admittance_controller"
            ),
        }

    @property
    def is_gone(self) -> bool:
        """Whether the session has ended."""
        is_over = self.state == "emergency_stop" and self.state_s > LAST_WORDS_S
        return is_over or self.state == "disconnect"

    def _smoothed(self, command: Array, elapsed_s: float) -> Array:
        if self._is_beyond_limits(command, _FILTER_S + self.lag_s):
            return self.joints  # The driver's neutral command.
        return command + (self.setpoint - command) * math.exp(-elapsed_s / _FILTER_S)
