"""The planner's parameters, for the nodes that must follow them."""

import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from rclpy.node import Node

from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.nodes.common.parameter_watch import ParameterWatch


def follow_planner(node: Node, on_values: Callable[[dict[str, Any]], None]) -> None:
    """Calls back with the planner's section of this node's own files, then with a running one's."""
    files = [Path(name) for flag, name in pairwise(sys.argv) if flag == "--params-file"]
    on_values(
        read_parameters([f for f in files if f.stat().st_size], "planner", node.get_namespace())
    )
    ParameterWatch(node, lambda _, values: on_values(values), ["planner"])
