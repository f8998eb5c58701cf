"""Parameters that ROS does not hand a node: those of later files, and those of other nodes."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.task import Future

from surgatt_ros.data.files.parameters import ParameterFile, overlay
from surgatt_ros.data.frames.framing import MASKING_NODES, masks_in

STANDARD_NODES = ("perception", "intent", "planner", "holder")
_ASK_AGAIN_S = 3.0  # A request that is made while DDS is still matching gets no answer.
_LOOK_S = 0.25  # Between looks for a node that has appeared.
_START_S = 5.0  # A node that is started with this one has appeared by then.


def from_files(node: str, namespace: str) -> dict[str, Any]:
    """What the files on this process's command line give a node, which need not run here."""
    paths = map(Path, _after("--params-file"))
    return overlay((ParameterFile(path) for path in paths if path.stat().st_size), node, namespace)


def let_later_files_win(node: Node, given: Mapping[str, Any]) -> None:
    """Mend those of the `given` values that ROS took from an earlier file. A `-p` is left alone."""
    if len(_after("--params-file")) < 2:
        return
    typed = {rule.partition(":=")[0].rpartition(":")[2] for rule in _after("-p", "--param")}
    for name, value in from_files(node.get_name(), node.get_namespace()).items():
        if name in given and name not in typed:
            node.undeclare_parameter(name)  # Or it would keep its type.
            node.declare_parameter(name, value, ignore_override=True)


def _after(*flags: str) -> list[str]:
    return [word for flag, word in pairwise(sys.argv) if flag in flags]


def follow_planner(node: Node, on_values: Callable[[dict[str, Any]], None]) -> None:
    """Calls back with the planner's section of this node's own files, then with a running one's."""
    on_values(from_files("planner", node.get_namespace()))
    ParameterWatch(node, lambda _, values: on_values(values), ["planner"])


class ParameterWatch:
    """Asks each node for its parameters when it appears, and again when they change."""

    def __init__(
        self,
        node: Node,
        on_values: Callable[[str, dict[str, Any]], None],
        names: Sequence[str] = STANDARD_NODES,
    ) -> None:
        self._on_values = on_values
        self._names = {node.resolve_topic_name(name, only_expand=True): name for name in names}
        self._clients = {name: AsyncParameterClient(node, name) for name in names}
        self._due_s = dict.fromkeys(names, 0.0)
        node.create_subscription(ParameterEvent, "/parameter_events", self._on_event, 200)
        node.create_timer(_LOOK_S, self._ask, clock=Clock(clock_type=ClockType.STEADY_TIME))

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
                self._on_values(name, dict(zip(names, values, strict=True)))
                self._due_s[name] = math.inf if self._due_s[name] else 0.0

        names = listed.result().result.names
        self._clients[name].get_parameters(names, on_values)


class MaskWatch(ParameterWatch):
    """For a node that passes the camera's frames on. It must pass none until `is_settled`."""

    def __init__(
        self,
        node: Node,
        on_values: Callable[[str, dict[str, Any]], None] = lambda _name, _values: None,
        names: Sequence[str] = (),
    ) -> None:
        super().__init__(node, self._take, list(dict.fromkeys([*names, *MASKING_NODES])))
        self._hand_on, self._asked_for = on_values, names
        self._in_files = [from_files(name, node.get_namespace()) for name in MASKING_NODES]
        self._told: dict[str, dict[str, Any]] = {}
        self._started_s = time.monotonic()
        self.masks = masks_in(self._in_files)
        """Those in this node's own parameter files, and those that each node told last."""

    @property
    def is_settled(self) -> bool:
        """Whether no node may have masks that it has not told, as while it loads its model."""
        if "perception" not in self._told and time.monotonic() - self._started_s < _START_S:
            return False
        return all(
            self._due_s[name] == math.inf or not self._clients[name].services_are_ready()
            for name in MASKING_NODES
        )

    def continue_from(self, earlier: "MaskWatch") -> None:
        """Know what that one knew, since a node that told it may be gone."""
        self._told, self._started_s, self.masks = earlier._told, earlier._started_s, earlier.masks

    def _take(self, name: str, values: dict[str, Any]) -> None:
        if name in MASKING_NODES:
            self._told[name] = values
            self.masks = masks_in([*self._in_files, *self._told.values()])
        if name in self._asked_for:
            self._hand_on(name, values)
