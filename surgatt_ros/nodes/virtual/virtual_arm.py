"""A virtual arm behind a forward position controller's topics, for replay and tests."""

import math

import numpy as np
from pydantic import Field
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import ArmKind, Joints, VirtualArm
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import OK, RELIABLE, WARN, BaseNode, Health, keeping, run, take
from surgatt_ros.nodes.common.conversions import split
from surgatt_ros.nodes.common.wire import Layout
from surgatt_ros.settings import Settings

COMMAND_TOPIC = topics.VIRTUAL_SETPOINTS
_PRIORITY = 48  # It stands in for hardware, which no busy computer delays.


class VirtualArmSettings(Settings):
    robot: str = "lbr_med7"
    """One of config/robots by its name, or the path of a robot's YAML file."""
    rate_hz: float = Field(100.0, ge=20, le=1000)
    """Of its joint states."""
    arm: ArmKind = "realistic"
    """Unequal lags and noisy encoders, or joints that all lag by exactly 30 ms."""


class VirtualArmNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("virtual_arm")
        settings = self.read_settings(VirtualArmSettings)
        self._robot = Robot(settings.robot)
        self._arm = VirtualArm(self._robot.home, Joints.of_kind(settings.arm, self._robot))
        self._moved_s, self._problem = self.now().steady_s, ""
        home = self._robot.home.tolist()
        self._layout = Layout(JointState(name=self._robot.joint_names, position=home))
        self._joints = self.create_publisher(JointState, topics.JOINTS, RELIABLE)
        self._setpoints = self.create_subscription(
            Float64MultiArray, COMMAND_TOPIC, lambda _: None, keeping(8)
        )
        self.stop_waking_for(self._setpoints)
        self.every(1 / settings.rate_hz, self._report)

    def health(self) -> Health:
        return WARN if self._problem else OK, self._problem, {}

    def _advance(self, steady_s: float) -> None:
        if steady_s > self._moved_s:
            self._arm.advance(steady_s - self._moved_s)
            self._moved_s = steady_s

    def _report(self) -> None:
        """Each setpoint acts from when it came, though it is taken only now."""
        now = self.now()
        self._moved_s = min(self._moved_s, now.steady_s)
        while waiting := take(self._setpoints):
            message, info = waiting
            self._problem = setpoint_problem(message, self._robot)
            if not self._problem:
                if not self._simulated:
                    self._advance(
                        now.steady_s - max(now.stamp_s - info["source_timestamp"] / 1e9, 0)
                    )
                self._arm.setpoint = np.array(message.data)
        self._advance(now.steady_s)
        self._joints.publish(self._layout.pack([*split(now.stamp_s), *self._arm.read().tolist()]))


def setpoint_problem(message: Float64MultiArray, robot: Robot) -> str:
    if len(message.data) == len(robot.home) and math.isfinite(sum(message.data)):
        return ""
    return f"A setpoint was dropped: it needs a number for each of {', '.join(robot.joint_names)}."


def main() -> None:
    run(VirtualArmNode, _PRIORITY)


if __name__ == "__main__":
    main()
