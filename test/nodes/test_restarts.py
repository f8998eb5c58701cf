"""The planner and the holder are started again and again, while the arm stays where it was left."""

import math
import time

import numpy as np
from geometry_msgs.msg import TwistStamped
from probing import probing
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from surgatt_ros.msg import HolderStatus, PlannerStatus

from surgatt_ros.control.loop import VirtualPedal
from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics

CONE_RAD = 0.1


def test_new_nodes_keep_the_first_cone(tmp_path):
    robot, (planner, holder) = Robot("ecm"), loose_timing(5.0)
    arm = {"robot": "ecm", "max_pivot_rad": CONE_RAD}
    with probing(tmp_path) as probe:
        node, processes = probe.node, probe.processes
        pedal = node.create_publisher(Bool, topics.PEDAL, 1)
        jogs = node.create_publisher(TwistStamped, topics.JOG, 1)
        probe.listen(topics.JOINTS, JointState)
        probe.listen(topics.STATUS, PlannerStatus)
        probe.listen(topics.HOLDER_STATUS, HolderStatus)
        processes.start("virtual_arm", {"robot": "ecm", "arm": "ideal", "rate_hz": 50.0})
        foot = VirtualPedal()

        def release():
            pedal.publish(Bool(data=False))

        def push():
            jog = TwistStamped()
            jog.header.stamp, jog.twist.angular.y = node.get_clock().now().to_msg(), 0.3
            # A new holder may not have heard the joints yet, and only a new press clears that.
            foot.target_s = now_s = time.monotonic()
            pedal.publish(Bool(data=foot.is_down(now_s, probe.heard[topics.STATUS][-1].state)))
            jogs.publish(jog)

        for _ in range(2):
            processes.start("planner", planner | arm | {"mode": "manual"})
            processes.start("holder", holder | arm | {"output_topic": topics.VIRTUAL_SETPOINTS})
            probe.next(topics.HOLDER_STATUS, lambda m: m.command_age_s >= 0, release)
            probe.next(topics.STATUS, lambda m: m.reason_code == Reason.PEDAL_RELEASED, release)
            probe.next(topics.STATUS, lambda m: m.reason_code == Reason.AT_LIMIT, push)
            for name in ("planner", "holder"):
                processes.running[name].terminate()
                processes.running.pop(name).wait()
        shaft = robot.tip(np.array(probe.next(topics.JOINTS).position)).shaft
    assert CONE_RAD - 0.02 < math.dist(shaft, robot.tip(robot.home).shaft) < CONE_RAD
