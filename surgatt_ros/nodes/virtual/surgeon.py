"""A scenario's surgeon, on the topics and services of a real one: pedal, jog and commands."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from surgatt_ros.data import topics
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE
from surgatt_ros.nodes.launch.domains import is_private
from surgatt_ros.nodes.virtual.virtual_pedal import PedalLink
from surgatt_ros.sim.scene.scenario import Scenario


class Surgeon:
    """Call `work` every `VirtualPedal.PERIOD_S`."""

    def __init__(self, node: Node, scenario: Scenario, now_s: Callable[[], float]) -> None:
        if not is_private():
            raise SettingError(
                "A virtual pedal must not reach a real arm. Set pedal to false; or ROS_DOMAIN_ID "
                "to an unused domain, and ROS_AUTOMATIC_DISCOVERY_RANGE to LOCALHOST."
            )
        self._scenario, self._logger = scenario, node.get_logger()
        self._played_s, self._is_jogging = -1.0, False
        self._pedal = PedalLink(
            node, now_s, may_press=lambda: scenario.is_pedal_down(self._played_s)
        )
        if scenario.jogs:
            self._jogs = node.create_publisher(TwistStamped, topics.JOG, RELIABLE)
        self._services = {
            order: node.create_client(Trigger, topics.ORDER_SERVICES[order])
            for order in {command.order for command in scenario.commands}
        }

    @property
    def is_heard(self) -> bool:
        """Whether a planner offers the services that the scenario calls."""
        return all(client.service_is_ready() for client in self._services.values())

    def work(self, played_s: float, header: Header) -> None:
        """`played_s` is the time within the scenario."""
        orders = self._scenario.orders_between(self._played_s, played_s)
        self._played_s = played_s
        self._pedal.work()
        jog = self._scenario.jog_at(played_s)
        if jog or self._is_jogging:  # A stick that is let go says so once.
            message = TwistStamped(header=header)
            if jog:
                turn = message.twist.angular
                turn.x, turn.y, turn.z = -jog.down_rad_s, jog.right_rad_s, jog.roll_rad_s
                message.twist.linear.z = jog.advance_mm_s / 1000
            self._jogs.publish(message)
        self._is_jogging = jog is not None
        for order in orders:
            if (client := self._services[order]).service_is_ready():
                client.call_async(Trigger.Request()).add_done_callback(self._on_answer)
            else:
                self._logger.error(f"No planner offers {client.srv_name}.")

    def _on_answer(self, future: Any) -> None:
        if not (answer := future.result()).success:
            self._logger.error(f"The scenario's command was refused. {answer.message}")
