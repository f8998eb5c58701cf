"""What every node shares: validated parameters, quality of service, diagnostics and start-up."""

import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from surgatt_ros.control.status import Now
from surgatt_ros.data import topics
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.launch.domains import DDS_PROFILE, local_dds_profile
from surgatt_ros.settings import Settings, flatten, nest

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscriptions: it matches any publisher, and never builds a queue."""
RELIABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
"""For small messages: it matches any subscriber."""
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
HOST = socket.gethostname()
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")

S = TypeVar("S", bound=Settings)
Health = tuple[bytes, str, Mapping[str, Any]]
"""A diagnostic level, a sentence, and figures."""


class BaseNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._simulated = bool(self.get_parameter("use_sim_time").value)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._said = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, RELIABLE)
        self.create_timer(1.0, self.publish_diagnostics, clock=self._steady_clock)

    def health(self) -> Health:
        return OK, "", {}

    def close(self) -> None:
        """The last chance to publish."""

    def own_parameters(self) -> dict[str, Any]:
        found = self.get_parameters_by_prefix("").items()
        return {name: p.value for name, p in found if not is_ros_own(name)}

    def read_settings(
        self, kind: type[S], changeable: Callable[[str], bool] = lambda _: False
    ) -> S:
        """Validate the given parameters, and declare all of `kind`'s with their descriptions."""
        given = self.own_parameters()
        settings = kind.parse(nest(given))
        for name in given:
            self.undeclare_parameter(name)
        for name, value in flatten(settings.model_dump(mode="json")).items():
            field = name.partition(".")[0]
            descriptor = ParameterDescriptor(
                description=kind.model_fields[field].description or "",
                additional_constraints=kind.bounds(field),
                read_only=not changeable(field),
                dynamic_typing=True,  # So that 1 serves for 1.0, and a value may be unset.
            )
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        return settings

    def now(self) -> Now:
        stamp_s = self.get_clock().now().nanoseconds / 1e9
        return Now(stamp_s if self._simulated else time.monotonic(), stamp_s)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """Call back on the clock that `now().steady_s` reads."""
        self.create_timer(period_s, callback, clock=None if self._simulated else self._steady_clock)

    def publish_diagnostics(self) -> None:
        level, sentence, figures = self.health()
        if self._simulated and not self.get_clock().now().nanoseconds:
            level, sentence = WARN, "Waiting for /clock, because use_sim_time is true."
        if level != OK and sentence != self._said:
            self.get_logger().warning(sentence)
        self._said = sentence
        values = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
        name = self.get_fully_qualified_name().lstrip("/")
        status = DiagnosticStatus(
            level=level, name=name, message=sentence, hardware_id=HOST, values=values
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def is_ros_own(parameter: str) -> bool:
    return parameter.startswith(_ROS_OWN)


def choose_dds_profile() -> None:
    """Call before `rclpy.init`. A profile that the user has chosen stays."""
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST":
        os.environ.setdefault(DDS_PROFILE, local_dds_profile())


def run(make_node: Callable[[], BaseNode]) -> None:
    """Spin until SIGINT or SIGTERM. An error that the user can mend ends as one line."""
    choose_dds_profile()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    try:
        node = make_node()
        # A flag, not an exception, so that no callback is cut off half-way.
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: signals.append(received))
        executor = EventsExecutor()  # The default spends more on waiting than our callbacks take.
        executor.add_node(node)
        gc.freeze()  # Or each full collection would walk the libraries, and stall a control cycle.
        try:
            while not signals:
                executor.spin_once(timeout_sec=0.2)
        finally:
            node.close()
            node.destroy_node()
    except (SurgattError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()
