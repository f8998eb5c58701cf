"""A virtual arm behind a forward position controller's topics, for replay and tests."""

import numpy as np
from pydantic import Field
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import VirtualArm
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE, BaseNode, run
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.settings import Settings

COMMAND_TOPIC = "virtual_arm/commands"


class VirtualArmSettings(Settings):
    robot: str = "lbr_med7"
    """`lbr_med7`, `ecm`, or the path of a robot's YAML file."""
    rate_hz: float = Field(100.0, ge=20, le=1000)
    """Of its joint states."""


class VirtualArmNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("virtual_arm")
        settings = self.read_settings(VirtualArmSettings)
        self._robot = Robot(settings.robot)
        self._arm, self._moved_s = VirtualArm(self._robot.home), self.now().steady_s
        self._joints = self.create_publisher(JointState, topics.JOINTS, RELIABLE)
        self.create_subscription(Float64MultiArray, COMMAND_TOPIC, self._on_setpoint, NEWEST)
        self.every(1 / settings.rate_hz, self._report)

    def _advance(self) -> float:
        now = self.now()
        self._arm.advance(max(0.0, now.steady_s - self._moved_s))
        self._moved_s = now.steady_s
        return now.stamp_s

    def _on_setpoint(self, message: Float64MultiArray) -> None:
        self._advance()
        self._arm.setpoint = np.array(message.data)

    def _report(self) -> None:
        header = to_header(self._advance())
        names, positions = self._robot.joint_names, self._arm.joints.tolist()
        self._joints.publish(JointState(header=header, name=names, position=positions))


def main() -> None:
    run(VirtualArmNode)


if __name__ == "__main__":
    main()
