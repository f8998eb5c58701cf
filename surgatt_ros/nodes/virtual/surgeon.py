"""A virtual surgeon, on the topics and services of a real one: pedal, jog and orders."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import Bool, Empty, Header
from std_srvs.srv import Trigger

from surgatt_ros.control.loop import LOOSE_TIMEOUT_S, VirtualPedal
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data import topics
from surgatt_ros.errors import SettingError
from surgatt_ros.msg import FovTarget, PlannerStatus
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE
from surgatt_ros.nodes.launch.domains import is_private
from surgatt_ros.sim.scene.scenario import UNEVENTFUL, Scenario

_UNHEARD = (Reason.JOINTS_SILENT, Reason.TARGET_SILENT)


class Surgeon:
    """Call `work`, or for the pedal alone `work_pedal`, every `VirtualPedal.PERIOD_S`."""

    def __init__(
        self,
        node: Node,
        now_s: Callable[[], float],
        scenario: Scenario = UNEVENTFUL,
        timeout_s: float = LOOSE_TIMEOUT_S,
    ) -> None:
        if not is_private():
            raise SettingError(
                "A virtual pedal must not reach a real arm. Set pedal to false; or ROS_DOMAIN_ID "
                "to an unused domain, and ROS_AUTOMATIC_DISCOVERY_RANGE to LOCALHOST."
            )
        self._scenario, self._now_s, self._logger = scenario, now_s, node.get_logger()
        self._pedal = VirtualPedal(timeout_s)
        self._state: int | None = None
        self._is_planner_waiting = False
        self._played_s, self._is_jogging, self._was_stopped = -1.0, False, False
        self._enable = node.create_publisher(Bool, topics.PEDAL, RELIABLE)
        node.create_subscription(FovTarget, topics.TARGET, self._on_target, NEWEST, raw=True)
        node.create_subscription(PlannerStatus, topics.STATUS, self._on_status, NEWEST)
        node.create_subscription(Empty, topics.STOP, self._on_stop, RELIABLE)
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

    def work_pedal(self, may_press: bool) -> None:
        """Once a person has stopped the arm, it is not for a program to start it again."""
        may_press = may_press and not (self._was_stopped or self._is_planner_waiting)
        self._enable.publish(Bool(data=self._pedal.is_down(self._now_s(), self._state, may_press)))

    def work(self, played_s: float, header: Header) -> None:
        """`played_s` is the time within the scenario."""
        orders = self._scenario.orders_between(self._played_s, played_s)
        self._played_s = played_s
        self.work_pedal(self._scenario.is_pedal_down(played_s))
        jog = self._scenario.jog_at(played_s)
        if jog or self._is_jogging:  # A stick that is let go says so once.
            message = TwistStamped(header=header)
            if jog:
                turn = message.twist.angular
                turn.x, turn.y, turn.z, message.twist.linear.z = jog.rates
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

    def _on_stop(self, _: Empty) -> None:
        self._was_stopped = True

    def _on_target(self, _: bytes) -> None:
        self._pedal.target_s = self._now_s()

    def _on_status(self, message: PlannerStatus) -> None:
        """DDS may bring the first targets here well before it brings them to the planner."""
        self._state = message.state
        is_disabled = message.state == PlannerState.DISABLED
        self._is_planner_waiting = is_disabled and message.reason_code in _UNHEARD
