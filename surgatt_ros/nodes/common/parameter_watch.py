"""The parameters of the other nodes in a namespace."""

import math
import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

_NODES = ("perception", "intent", "planner", "holder")
_ASK_AGAIN_S = 3.0


class ParameterWatch:
    """Asks each node for its parameters when it appears, and again when they change."""

    def __init__(self, node: Node, on_values: Callable[[str, dict[str, Any]], None]) -> None:
        self._on_values = on_values
        self._names = {node.resolve_topic_name(name, only_expand=True): name for name in _NODES}
        self._clients = {
            name: (
                node.create_client(ListParameters, f"{name}/list_parameters"),
                node.create_client(GetParameters, f"{name}/get_parameters"),
            )
            for name in _NODES
        }
        self._due_s = dict.fromkeys(_NODES, 0.0)
        self._pending: dict[str, tuple[Any, Any]] = {}
        node.create_subscription(ParameterEvent, "/parameter_events", self._on_event, 200)
        node.create_timer(0.25, self._ask, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_event(self, event: ParameterEvent) -> None:
        if name := self._names.get(event.node):
            self._due_s[name] = 0.0

    def _ask(self) -> None:
        for name, clients in self._clients.items():
            if time.monotonic() > self._due_s[name] and all(c.service_is_ready() for c in clients):
                self._due_s[name] = time.monotonic() + _ASK_AGAIN_S
                self._call(name, clients[0], ListParameters.Request(), self._on_names)

    def _call(self, name: str, client: Any, request: Any, then: Callable[[str, Any], None]) -> None:
        if name in self._pending:
            earlier, future = self._pending[name]
            earlier.remove_pending_request(future)
        future = client.call_async(request)
        self._pending[name] = (client, future)
        future.add_done_callback(lambda done: then(name, done.result()))

    def _on_names(self, name: str, listed: ListParameters.Response) -> None:
        def on_values(_: str, got: GetParameters.Response) -> None:
            if len(got.values) == len(names):
                self._due_s[name] = math.inf if self._due_s[name] else 0.0
                values = map(parameter_value_to_python, got.values)
                self._on_values(name, dict(zip(names, values, strict=True)))

        names = listed.result.names
        self._call(name, self._clients[name][1], GetParameters.Request(names=names), on_values)
