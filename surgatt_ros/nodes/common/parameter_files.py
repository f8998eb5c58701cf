"""The parameter files on this process's command line."""

import sys
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from rclpy.node import Node

from surgatt_ros.data.files.parameters import ParameterFile, overlay


def from_files(node: str, namespace: str) -> dict[str, Any]:
    """What they give this node, which need not be the one that runs here."""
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
