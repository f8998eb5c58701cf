"""An e-Series arm of Universal Robots under ur_robot_driver."""

from surgatt_ros.control.robot import Array
from surgatt_ros.sim.driver import GUIDED, INACTIVE, Driver, Report

_SAFETY_MODES = {"protective_stop": 3, "safeguard_stop": 5, "emergency_stop": 7}
_PAUSES = ("protective_stop", "safeguard_stop")
_SLOW = "slow"


class UniversalRobot(Driver):
    """A pause leaves the controller active, so the arm resumes toward its last command."""

    robot_name = "ur5e"
    joints_topic = "/joint_states"
    rate_hz = 500.0
    command_topic = "/forward_position_controller/commands"
    lag_s = 0.03
    stops = {
        GUIDED: "switch to freedrive",
        INACTIVE: "deactivate the controller",
        "protective_stop": "bump the arm, or send it a step",
        "safeguard_stop": "open the safeguard",
        "emergency_stop": "press the emergency stop",
        "stop_program": "stop the External Control program",
        _SLOW: "pull the speed slider to 50 %",
    }

    @property
    def is_active(self) -> bool:
        """Also while it is paused or slowed."""
        return self.state in ("", _SLOW, *_PAUSES)

    def advance(self, elapsed_s: float) -> None:
        """The speed slider slows the arm's time."""
        if self.state == _SLOW and self.command is not None:
            self.arm.setpoint, elapsed_s = self.command, elapsed_s / 2
        super().advance(elapsed_s)

    def reports(self) -> dict[str, Report]:
        """Its safety mode, its program, its speed scaling and its controllers."""
        is_running = self.state not in ("emergency_stop", "stop_program")
        percent = 0.0 if self.state in _PAUSES or not is_running else 100.0
        scaling = {"data": 50.0 if self.state == _SLOW else percent}
        mode = {"mode": _SAFETY_MODES.get(self.state, 1)}
        return {
            "/io_and_status_controller/safety_mode": Report(
                "ur_dashboard_msgs/msg/SafetyMode", mode
            ),
            "/io_and_status_controller/robot_program_running": Report(
                "std_msgs/msg/Bool", {"data": is_running}
            ),
            "/speed_scaling_state_broadcaster/speed_scaling": Report(
                "std_msgs/msg/Float64", scaling, is_latched=False
            ),
            "/controller_manager/activity": self._activity(
                "forward_position_controller", "freedrive_mode_controller"
            ),
        }

    def _tripped(self, command: Array) -> str:
        return "protective_stop" if self._is_beyond_limits(command, self.lag_s) else ""
