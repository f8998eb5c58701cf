"""The one stand-in for an arm: a driver on its topics. Each node here adds what else it needs."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from surgatt_ros.control.robot import Array
from surgatt_ros.nodes.common.base import OK, RELIABLE, WARN, BaseNode, Health, keeping, take
from surgatt_ros.nodes.common.conversions import set_time
from surgatt_ros.nodes.driver.messages import find_type, to_message
from surgatt_ros.sim.driver import Driver

_REPORT_HZ = 100  # At most: a driver's state as JSON is too dear at 1 kHz.
_WAITING = keeping(8)  # The commands that may come in one cycle of the slowest driver.
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Emulator(BaseNode):
    """Call `emulate` once the node has read its parameters."""

    def emulate(self, driver: Driver, keeps_time: bool = True) -> None:
        """Put the driver on its topics. Unless it `keeps_time`, the subclass steps it."""
        self.driver = driver
        self._message = JointState(name=driver.robot.joint_names)
        self._joints = self.create_publisher(JointState, driver.joints_topic, RELIABLE)
        if driver.setpoints_topic:
            self._setpoints = self.create_publisher(JointState, driver.setpoints_topic, RELIABLE)
        self._reports, self._reported = {}, dict[str, Any]()
        for topic, report in driver.reports().items():
            kind, qos = (
                type(to_message(report.type, {})),
                _LATCHED if report.is_latched else RELIABLE,
            )
            self._reports[topic] = self.create_publisher(kind, topic, qos)
        self._commands = self.create_subscription(
            find_type(driver.command_type), driver.command_topic, driver.on_command, _WAITING
        )
        if keeps_time:
            self.stop_waking_for(self._commands)
            self._moved_s, self._cycles = self.now().steady_s, 0
            self.every(1 / driver.rate_hz, self._cycle)

    def health(self) -> Health:
        """It warns of a command that was dropped."""
        return WARN if self.driver.problem else OK, self.driver.problem, {}

    def advance(self, elapsed_s: float) -> None:
        """Let the driver, and whatever else moves the arm, go on."""
        self.driver.advance(elapsed_s)

    def publish_joints(self, header: Header, joints: Array) -> None:
        """Publish these measured joints, and the driver's setpoint if it has a topic for that."""
        self._message.header, self._message.position = header, joints.tolist()
        self._joints.publish(self._message)
        if self.driver.setpoints_topic:
            self._message.position = self.driver.setpoint.tolist()
            self._setpoints.publish(self._message)

    def _cycle(self) -> None:
        """Each command acts from when it came, though it is taken only now."""
        now = self.now()
        self._moved_s = min(self._moved_s, now.steady_s)
        while waiting := take(self._commands):
            message, info = waiting
            if not self._simulated:
                age_s = max(now.stamp_s - info["source_timestamp"] / 1e9, 0)
                self._advance_to(now.steady_s - age_s)
            self._commands.callback(message)
        self._advance_to(now.steady_s)
        if not self._cycles % max(round(self.driver.rate_hz / _REPORT_HZ), 1):
            self._report()
        self._cycles += 1
        if (joints := self.driver.measured()) is not None:
            set_time(self._message.header.stamp, now.stamp_s)
            self.publish_joints(self._message.header, joints)

    def _advance_to(self, steady_s: float) -> None:
        if steady_s > self._moved_s:
            self.advance(steady_s - self._moved_s)
            self._moved_s = steady_s

    def _report(self) -> None:
        for topic, (kind, fields, is_latched) in self.driver.reports().items():
            if fields is not None and not (is_latched and fields == self._reported.get(topic)):
                self._reported[topic] = fields
                self._reports[topic].publish(to_message(kind, fields))
