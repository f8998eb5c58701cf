"""An emulated driver on its real topics. Each thing that a person can do to it is a service."""

import time
from functools import partial
from typing import Any, Literal

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode
from surgatt_ros.nodes.common.conversions import split
from surgatt_ros.nodes.common.wire import Layout
from surgatt_ros.nodes.driver.messages import to_message
from surgatt_ros.nodes.launch.domains import require_private
from surgatt_ros.nodes.virtual.emulators import gamepad
from surgatt_ros.nodes.virtual.emulators.camera import Camera
from surgatt_ros.settings import Settings
from surgatt_ros.sim.drivers.franka import Franka, Point
from surgatt_ros.sim.drivers.kuka import Kuka
from surgatt_ros.sim.drivers.theatre import Theatre

_REPORT_HZ = 100
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class EmulatorSettings(Settings):
    holder: Literal["kuka_lbr", "dvrk_ecm", "ur", "franka_fr3"]
    """The preset whose driver to emulate."""
    robot: str = ""
    """Another arm that this driver runs, such as `ur3e`."""
    open_loop: bool = False
    """As the LBR's driver does by default, report the command as the measured joints."""
    scenario: str = "dissection"
    """What the scope sees: a bundled scenario, or the path of a YAML file. It repeats."""
    gamepad: bool = False
    """Whether to stand in for a gamepad too."""


class EmulatorNode(BaseNode):
    def __init__(self, settings: EmulatorSettings | None = None) -> None:
        require_private("An emulator")
        super().__init__("emulator")
        settings = settings or self.read_settings(EmulatorSettings)
        self.theatre = Theatre(settings.holder, settings.robot, settings.scenario)
        self._driver = driver = self.theatre.driver
        if isinstance(driver, Kuka):
            driver.open_loop = settings.open_loop
        if self.count_publishers(driver.joints_topic):
            raise SettingError(f"A driver already publishes {driver.joints_topic}. Stop it first.")
        self._moved_s, self._cycles = time.monotonic(), 0
        self._joints = self.create_publisher(JointState, driver.joints_topic, RELIABLE)
        self._setpoints = driver.setpoints_topic and self.create_publisher(
            JointState, driver.setpoints_topic, RELIABLE
        )
        self._reported: dict[str, Any] = {}
        names = driver.robot.joint_names
        self._layout = Layout(JointState(name=names, position=[0.0] * len(names)))
        self._reports = {
            topic: self.create_publisher(
                type(to_message(report.type, {})),
                topic,
                _LATCHED if report.is_latched else RELIABLE,
            )
            for topic, report in driver.reports().items()
        }
        kinds = {
            "position": Float64MultiArray,
            "servo_jp": JointState,
            "trajectory": JointTrajectory,
        }
        self.create_subscription(
            kinds[driver.command_kind], driver.command_topic, self._on_command, 1
        )
        self.acts = self.theatre.acts
        """What can be done, by name."""
        if settings.gamepad:
            self._gamepad, self.acts = gamepad.Gamepad(self), gamepad.ACTS | self.acts
            self.every(gamepad.PERIOD_S, self._gamepad.publish)
        for act in self.acts:
            self.create_service(Trigger, f"~/{act}", partial(self._on_act, act))
        self.camera = Camera(self, self.theatre)
        self.every(1 / driver.rate_hz, self._cycle)

    def close(self) -> None:
        self.camera.close()

    def _advance(self) -> None:
        now_s = time.monotonic()
        self.theatre.advance(now_s - self._moved_s)
        self._moved_s = now_s

    def _on_command(self, message: Any) -> None:
        self._advance()
        if isinstance(self._driver, Franka):
            points = [
                Point(seconds(p.time_from_start), np.array(p.positions), np.array(p.velocities))
                for p in message.points
            ]
            self._driver.on_trajectory(list(message.joint_names), points)
        else:
            positions = message.position if isinstance(message, JointState) else message.data
            self._driver.on_positions(np.array(positions))

    def _on_act(self, act: str, _: Any, response: Any) -> Any:
        try:
            (self._gamepad if act in gamepad.ACTS else self.theatre).act(act)
            response.success, response.message = True, self.acts[act]
        except SettingError as error:
            response.message = str(error)
        return response

    def _cycle(self) -> None:
        self._advance()
        driver, stamp = self._driver, split(time.time())
        if not self._cycles % round(driver.rate_hz / _REPORT_HZ):
            self._report()
        self._cycles += 1
        if (joints := driver.measured()) is not None:
            self._joints.publish(self._layout.pack([*stamp, *joints.tolist()]))
            if self._setpoints:
                self._setpoints.publish(self._layout.pack([*stamp, *driver.setpoint.tolist()]))

    def _report(self) -> None:
        for topic, (kind, fields, is_latched) in self._driver.reports().items():
            if fields is not None and not (is_latched and fields == self._reported.get(topic)):
                self._reported[topic] = fields
                self._reports[topic].publish(to_message(kind, fields))
