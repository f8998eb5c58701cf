"""`python in_step.py NODE ...` runs the planner or the holder, and tells when a cycle has ended."""

import importlib
import sys

from std_msgs.msg import Float64

from surgatt_ros.nodes.common.base import RELIABLE
from surgatt_ros.nodes.common.control_node import ControlNode

run_cycle = ControlNode.run_cycle


def run_cycle_and_tell(node):
    time_s = node.now().stamp_s
    run_cycle(node)
    if not hasattr(node, "cycled"):
        node.cycled = node.create_publisher(Float64, "~/cycled", RELIABLE)
    node.cycled.publish(Float64(data=time_s))


if __name__ == "__main__":
    ControlNode.run_cycle = run_cycle_and_tell
    importlib.import_module(f"surgatt_ros.nodes.{sys.argv[1]}").main()
