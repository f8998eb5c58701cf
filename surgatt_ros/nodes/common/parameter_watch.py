"""The parameters of the other nodes in a namespace."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.task import Future

_NODES = ("perception", "intent", "planner", "holder")
_ASK_AGAIN_S = 3.0


class ParameterWatch:
    """Asks each node for its parameters when it appears, and again when they change."""

    def __init__(
        self,
        node: Node,
        on_values: Callable[[str, dict[str, Any]], None],
        names: Sequence[str] = _NODES,
    ) -> None:
        self._on_values = on_values
        self._names = {node.resolve_topic_name(name, only_expand=True): name for name in names}
        self._clients = {name: AsyncParameterClient(node, name) for name in names}
        self._due_s = dict.fromkeys(names, 0.0)
        node.create_subscription(ParameterEvent, "/parameter_events", self._on_event, 200)
        node.create_timer(0.25, self._ask, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_event(self, event: ParameterEvent) -> None:
        if name := self._names.get(event.node):
            self._due_s[name] = 0.0

    def _ask(self) -> None:
        for name, client in self._clients.items():
            if time.monotonic() > self._due_s[name] and client.services_are_ready():
                self._due_s[name] = time.monotonic() + _ASK_AGAIN_S
                client.list_parameters(callback=partial(self._on_names, name))

    def _on_names(self, name: str, listed: Future) -> None:
        def on_values(got: Future) -> None:
            values = [parameter_value_to_python(value) for value in got.result().values]
            if len(values) == len(names):
                self._due_s[name] = math.inf if self._due_s[name] else 0.0
                self._on_values(name, dict(zip(names, values, strict=True)))

        names = listed.result().result.names
        self._clients[name].get_parameters(names, on_values)
