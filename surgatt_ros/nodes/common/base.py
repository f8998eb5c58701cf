"""What every node shares: validated parameters, quality of service, diagnostics and start-up."""

import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from surgatt_ros.control.status import Now
from surgatt_ros.data import topics
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.hosting import Beat, executor_for, spin_once
from surgatt_ros.nodes.common.parameters import let_later_files_win
from surgatt_ros.nodes.launch.domains import DDS_PROFILE, local_dds_profile
from surgatt_ros.settings import Settings, flatten, nest


def keeping(count: int) -> QoSProfile:
    """For subscriptions: it matches any publisher, and keeps this many messages."""
    return QoSProfile(depth=count, reliability=ReliabilityPolicy.BEST_EFFORT)


NEWEST = keeping(1)
"""It never builds a queue."""
EVERY = keeping(500)
"""For small messages of which none should be skipped: half a second of them at 1 kHz."""
PRESSES = keeping(10)
"""For a pedal that is polled: a press that follows its release within one cycle still counts."""
RELIABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
"""For small messages: it matches any subscriber."""
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
HOST = socket.gethostname()
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")

S = TypeVar("S", bound=Settings)
Health = tuple[bytes, str, Mapping[str, Any]]
"""A diagnostic level, a sentence, and figures."""


class BaseNode(Node):
    """A node that reports its health once a second, and that no message can end."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        let_later_files_win(self, self.own_parameters())
        self._simulated = bool(self.get_parameter("use_sim_time").value)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._said = ""
        self._hidden: list[Any] = []
        self.beats: list[Beat] = []
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, RELIABLE)
        self.create_timer(1.0, self.publish_diagnostics, clock=self._steady_clock)

    def health(self) -> Health:
        """What the node says on /diagnostics."""
        return OK, "", {}

    def close(self) -> None:
        """The last chance to publish."""

    def on_bad_message(self, problem: str) -> None:
        """A callback has failed on a message. That is in the log already."""

    def create_subscription(
        self, kind: Any, topic: str, callback: Callable[[Any], None], *rest: Any, **options: Any
    ) -> Any:
        """As rclpy's, but no message can end the node.

        It has none of rclpy's default warnings. One that is still queued when its subscription is
        destroyed ends an `EventsExecutor` (rclpy issue 1644). The doctor reports such mismatches.
        """
        options.setdefault(
            "event_callbacks", SubscriptionEventCallbacks(use_default_callbacks=False)
        )

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except OSError:  # A full disk, say, is not the message's doing.
                raise
            except Exception as error:
                problem = f"A message on {topic} was dropped: {error!r}"
                self.get_logger().error(problem, throttle_duration_sec=5)
                self.on_bad_message(problem)

        return super().create_subscription(kind, topic, guarded, *rest, **options)

    def stop_waking_for(self, subscription: Any) -> None:
        """Hide it from the executor, before that starts. Its messages then wait for `take`."""
        self._subscriptions.remove(subscription)
        self._hidden.append(subscription)

    def destroy_node(self) -> None:
        """With the hidden subscriptions, or DDS would run on into Python's exit, and crash it."""
        self._subscriptions += self._hidden
        self._hidden.clear()
        super().destroy_node()

    def own_parameters(self) -> dict[str, Any]:
        """The node's parameters, without those that ROS gives every node."""
        found = self.get_parameters_by_prefix("").items()
        return {name: p.value for name, p in found if not is_ros_own(name)}

    def read_settings(
        self, kind: type[S], changeable: Callable[[str], bool] = lambda _: False
    ) -> S:
        """Validate the given parameters, and declare all of `kind`'s with their descriptions."""
        given = self.own_parameters()
        # `ros2 param dump` writes null for a parameter that is not set, and ROS reads it as text.
        values = {name: value for name, value in given.items() if value != "null"}
        settings = kind.parse(nest(values), f"{self.get_name()}: Parameter")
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
        """The steady and the stamping clock. With `use_sim_time`, both read /clock."""
        if self._simulated:
            time_s = self.get_clock().now().nanoseconds / 1e9
            return Now(time_s, time_s)
        return Now(time.monotonic(), time.time())

    def every(self, period_s: float, callback: Callable[[], None]) -> Beat:
        """Call back on the clock that `now().steady_s` reads."""
        beat = Beat(period_s, callback)

        def on_timer() -> None:
            # An `EventsExecutor` may call a timer twice in a period, and would then skip the next.
            if timer.time_until_next_call() > timer.timer_period_ns:
                timer.reset()
            else:
                callback()

        if self._simulated:
            timer = self.create_timer(period_s, on_timer)
        else:
            self.beats.append(beat)
        return beat

    def publish_diagnostics(self) -> None:
        """Publish `health`, and log a problem once."""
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


def take(subscription: Any) -> Any:
    """A message that is waiting, with what DDS knows of it, or None."""
    return subscription.handle.take_message(subscription.msg_type, subscription.raw)


def waiting(subscription: Any) -> Iterator[Any]:
    """Take the messages that wait, oldest first. A flood ends at the depth of the queue."""
    for _ in range(subscription.qos_profile.depth):
        if not (taken := take(subscription)):
            return
        yield taken[0]


def is_ros_own(parameter: str) -> bool:
    """Whether ROS gives every node this parameter."""
    return parameter.startswith(_ROS_OWN)


def choose_dds_profile() -> None:
    """Call before `rclpy.init`. A profile that the user has chosen stays."""
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST":
        os.environ.setdefault(DDS_PROFILE, local_dds_profile())


def _go_real_time(node: BaseNode, priority: int) -> None:
    """For every thread, since DDS receives on threads of its own."""
    gc.disable()  # It would strike in mid-cycle. A second's garbage is collected between two.
    # From Kilted on, a callback that has any parameter, even an optional one, gets a TimerInfo.
    node.create_timer(1.0, lambda: gc.collect(), clock=node._steady_clock)
    try:
        for thread in Path("/proc/self/task").iterdir() if not node._simulated else ():
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
    except OSError:
        node.get_logger().info(
            "Real-time scheduling was refused, so a busy computer may delay this node. "
            "To allow it, give your user an rtprio of 50 in /etc/security/limits.conf."
        )


def run(make_node: Callable[[], BaseNode], priority: int = 0) -> None:
    """Spin until SIGINT or SIGTERM. An error that the user can mend ends as one line.

    With a `priority`, the node asks for real-time scheduling.
    """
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
        executor = executor_for(node)
        gc.freeze()  # Or each full collection would walk the libraries, and stall a control cycle.
        if priority:
            _go_real_time(node, priority)
        try:
            while not signals:
                spin_once(executor, node.beats)
        finally:
            node.close()
            executor.shutdown()  # It holds the node's entities too.
            node.destroy_node()
    except (SurgattError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()
