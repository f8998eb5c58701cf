"""The dVRK's ECM, through CRTK."""

from typing import Any

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.driver import GUIDED, Driver, Report

_STATES = {"disable": "DISABLED", "pause": "PAUSED", "fault": "FAULT"}
_TRACKING_TOLERANCE = (0.6, 0.6, 0.03, 0.25)  # Of its PID, in rad and m.


class Ecm(Driver):
    """A `servo_jp` that comes while the clutch is held takes the arm out of the hand."""

    robot_name = "ecm"
    joints_topic = "/ECM/measured_js"
    setpoints_topic = "/ECM/setpoint_js"
    rate_hz = 100.0
    command_topic = "/ECM/servo_jp"
    command_type = "sensor_msgs/msg/JointState"
    lag_s = 0.02
    sag = np.array([0.0, -0.002, 0.0003, 0.0])  # A guess at what its PID leaves.
    stops = {
        GUIDED: "hold the clutch button",
        "disable": "turn the power off",
        "pause": "send the state command pause",
        "fault": "exceed the PID's tracking tolerance",
    }
    _is_overridden = False

    @property
    def is_free(self) -> bool:
        """While the clutch is held, until a command comes."""
        return self.state == GUIDED and not self._is_overridden

    def enter(self, state: str) -> None:
        """A new press of the clutch frees the arm again."""
        super().enter(state)
        self._is_overridden = False

    def on_command(self, message: Any) -> None:
        """Take a JointState."""
        self.on_positions(np.array(message.position))

    def on_positions(self, positions: Array) -> None:
        """They override the clutch."""
        self._is_overridden = self.state == GUIDED
        super().on_positions(positions)

    def reports(self) -> dict[str, Report]:
        """Its operating state, and the clutch."""
        is_held = self.state == GUIDED
        state = {"state": _STATES.get(self.state, "ENABLED"), "is_homed": True, "is_busy": is_held}
        return {
            "/ECM/operating_state": Report("crtk_msgs/msg/OperatingState", state),
            "/ECM/arm_clutch": Report("sensor_msgs/msg/Joy", {"buttons": [int(is_held)]}),
        }

    def _tripped(self, command: Array) -> str:
        return "fault" if (np.abs(command - self.joints) > _TRACKING_TOLERANCE).any() else ""

    def _smoothed(self, command: Array, elapsed_s: float) -> Array:
        return np.clip(command, self.robot.lower, self.robot.upper)
