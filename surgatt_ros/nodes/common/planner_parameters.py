"""The planner's parameters, for the nodes that must follow them."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from surgatt_ros.nodes.common.parameter_files import from_files
from surgatt_ros.nodes.common.parameter_watch import ParameterWatch


def follow_planner(node: Node, on_values: Callable[[dict[str, Any]], None]) -> None:
    """Calls back with the planner's section of this node's own files, then with a running one's."""
    on_values(from_files("planner", node.get_namespace()))
    ParameterWatch(node, lambda _, values: on_values(values), ["planner"])
