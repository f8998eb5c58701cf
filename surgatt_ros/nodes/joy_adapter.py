"""The Joy adapter: a pedal or a gamepad in; the planner's enable, jog and orders out."""

from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.qos import DurabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from surgatt_ros.control.joystick import JoySettings, Joystick
from surgatt_ros.control.messages import Order
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import ERROR, OK, RELIABLE, WARN, BaseNode, Health, run
from surgatt_ros.nodes.common.control_node import Throttle
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.pedals.changes import ChangesPedal
from surgatt_ros.nodes.pedals.keyboard import KeyboardPedal
from surgatt_ros.nodes.pedals.links import why_a_joystick_is_wireless

_PERIOD_S = 0.02  # A tenth of the default pedal_timeout_s.


class JoyAdapterNode(BaseNode):
    """Runs a `Joystick` for the gamepad, and another for any foot pedal, which then enables."""

    def __init__(self) -> None:
        super().__init__("joy_adapter")
        settings = self.read_settings(JoySettings)
        self._foot: KeyboardPedal | ChangesPedal | None = None
        if settings.pedal_device:
            self._foot = KeyboardPedal(settings.pedal_device, settings.pedal_keys or [])
        elif settings.pedal_topic:
            self._foot = ChangesPedal(self, settings.pedal_topic, settings.pedal_heartbeat_topic)
        self._gamepad = Joystick(settings)
        self._enabling = Joystick(settings) if self._foot else self._gamepad
        # So a device that appears after a silence is looked at before its first message counts.
        self._checking_links = Throttle(settings.joy_timeout_s)
        self._orders = {
            order: self.create_client(Trigger, topics.ORDER_SERVICES[order])
            for order in settings.order_buttons
        }
        self._jogging = False
        self._pedal = self.create_publisher(Bool, topics.PEDAL, RELIABLE)
        self._jogs = self.create_publisher(TwistStamped, topics.JOG, RELIABLE)
        self._joy = self.create_subscription(Joy, topics.JOY, self._on_joy, qos_profile_sensor_data)
        self.every(_PERIOD_S, self._cycle)

    def health(self) -> Health:
        """Why a press would not count, if it would not."""
        time_s = self.now().steady_s
        foot, problem = self._foot, self._enabling.problem()
        if self._enabling.is_silent(time_s):
            problem = "The pedal's heartbeat is silent." if foot else self._why_no_joy()
        is_refused = foot.is_refused if foot else problem and problem == self._gamepad.refusal
        if foot:
            problem = foot.problem or problem
            if not problem and not self._gamepad.is_silent(time_s):
                problem = self._gamepad.problem()
        level = ERROR if is_refused else WARN if problem else OK
        return level, problem, {"pressed": self._enabling.is_pressed(time_s)}

    def close(self) -> None:
        """Release the pedal, so that the arm does not wait for its timeout."""
        self._pedal.publish(Bool(data=False))
        if self._foot:
            self._foot.close()

    def _why_no_joy(self) -> str:
        offers = self.get_publishers_info_by_topic(topic := self._joy.topic_name)
        cause = "The device is unplugged, or its driver's autorepeat_rate is under 10."
        if not offers:
            cause = "Nothing publishes it: start the driver, `ros2 run joy joy_node`."
        elif offers[0].qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            cause = "It is latched. If it tells only its changes, give it as pedal_topic."
        elif "game_controller" in offers[0].node_name:
            cause += " Or a stick trembles, which silences this driver: set its deadzone to 0.0."
        return f"Waiting for {topic}, with the pedal released. {cause}"

    def _on_joy(self, message: Joy) -> None:
        time_s = self.now().steady_s
        if self._checking_links.is_due(time_s):
            self._gamepad.refusal = why_a_joystick_is_wireless()
        self._give(self._gamepad.on_joy(message.axes, message.buttons, time_s))

    def _give(self, orders: list[Order]) -> None:
        for order in orders:
            if (client := self._orders[order]).service_is_ready():
                client.call_async(Trigger.Request()).add_done_callback(self._on_answer)
            else:
                self.get_logger().warning(f"No planner offers {client.srv_name}.")

    def _on_answer(self, future: Any) -> None:
        if (answer := future.result()).success:
            self.get_logger().info(answer.message)
        else:
            self.get_logger().warning(answer.message)

    def _cycle(self) -> None:
        now = self.now()
        if self._foot and (buttons := self._foot.read()) is not None:
            self._give(self._enabling.on_joy([], buttons, now.steady_s))
        angular, advance = self._gamepad.jog(now.steady_s)
        was_jogging, self._jogging = self._jogging, any(angular) or bool(advance)
        if self._jogging or was_jogging:  # One zero ends the jog, and leaves the topic to others.
            message = TwistStamped(header=to_header(now.stamp_s))
            turn = message.twist.angular
            (turn.x, turn.y, turn.z), message.twist.linear.z = angular, advance
            self._jogs.publish(message)
        self._pedal.publish(Bool(data=self._enabling.is_pressed(now.steady_s)))


def main() -> None:
    """The executable `joy_adapter_node`."""
    run(JoyAdapterNode)


if __name__ == "__main__":
    main()
