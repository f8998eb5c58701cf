"""The Joy adapter: a pedal or a gamepad in; the planner's enable, jog and orders out."""

from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from surgatt_ros.control.joystick import JoySettings, Joystick
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import OK, RELIABLE, WARN, BaseNode, Health, run
from surgatt_ros.nodes.common.conversions import to_header

_PERIOD_S = 0.02  # A tenth of the default pedal_timeout_s.


class JoyAdapterNode(BaseNode):
    """Runs a `Joystick` on its topics and services."""

    def __init__(self) -> None:
        super().__init__("joy_adapter")
        self._joystick = Joystick(settings := self.read_settings(JoySettings))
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
        problem = self._joystick.problem()
        if self._joystick.is_silent(time_s):
            cause = "Nothing publishes it: start the driver, `ros2 run joy joy_node`."
            if self._joy.get_publisher_count():
                cause = "The device is unplugged, or its driver's autorepeat_rate is under 10."
            problem = f"Waiting for {self._joy.topic_name}, with the pedal released. {cause}"
        return WARN if problem else OK, problem, {"pressed": self._joystick.is_pressed(time_s)}

    def close(self) -> None:
        """Release the pedal, so that the arm does not wait for its timeout."""
        self._pedal.publish(Bool(data=False))

    def _on_joy(self, message: Joy) -> None:
        for order in self._joystick.on_joy(message.axes, message.buttons, self.now().steady_s):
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
        angular, advance = self._joystick.jog(now.steady_s)
        was_jogging, self._jogging = self._jogging, any(angular) or bool(advance)
        if self._jogging or was_jogging:  # One zero ends the jog, and leaves the topic to others.
            message = TwistStamped(header=to_header(now.stamp_s))
            turn = message.twist.angular
            (turn.x, turn.y, turn.z), message.twist.linear.z = angular, advance
            self._jogs.publish(message)
        self._pedal.publish(Bool(data=self._joystick.is_pressed(now.steady_s)))


def main() -> None:
    """The executable `joy_adapter_node`."""
    run(JoyAdapterNode)


if __name__ == "__main__":
    main()
