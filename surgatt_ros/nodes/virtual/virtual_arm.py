"""The emulator with a plain position controller and no scene, for replay and tests."""

from pydantic import Field

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import ArmKind, Joints
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.virtual.emulator import Emulator
from surgatt_ros.settings import Settings
from surgatt_ros.sim.driver import Driver

_PRIORITY = 48  # It stands in for hardware, which no busy computer delays.


class VirtualArmSettings(Settings):
    """The virtual arm's parameters."""

    robot: str = "lbr_med7"
    """One of config/robots by its name, or the path of a robot's YAML file."""
    rate_hz: float = Field(100.0, ge=20, le=1000)
    """Of its joint states."""
    arm: ArmKind = "realistic"
    """Unequal lags and noisy encoders, or joints that all lag by exactly 30 ms."""


def _start() -> Emulator:
    node = Emulator("virtual_arm")
    settings = node.read_settings(VirtualArmSettings)
    robot = Robot(settings.robot)
    driver = Driver(robot, robot.home, Joints.of_kind(settings.arm, robot))
    driver.command_topic, driver.rate_hz = topics.VIRTUAL_SETPOINTS, settings.rate_hz
    node.emulate(driver)
    return node


def main() -> None:
    """Run the node."""
    run(_start, _PRIORITY)


if __name__ == "__main__":
    main()
