"""A command means the same after its way through ROS."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message, serialize_message
from surgatt_ros.msg import HolderCommand
from trajectory_msgs.msg import JointTrajectoryPoint

from surgatt_ros.control.messages import Command
from surgatt_ros.control.planning.planner import Plan
from surgatt_ros.control.status import FINE, PlannerState
from surgatt_ros.nodes.common.conversions import CommandWriter, from_command


def test_reused_message_keeps_nothing_of_earlier_commands():
    write, rng = CommandWriter("base"), np.random.default_rng(0)
    for number, points in enumerate((1, 5, 5, 3, 0, 1)):
        numbers = rng.normal(size=2), np.sort(rng.random(points)), rng.normal(size=(points, 2))
        sent = Command(number + 0.25, f"id{number}", number, points == 1, ["a", "b"], *numbers)
        plan = Plan(sent, PlannerState.TRACKING, FINE, rng.normal(size=6))
        data = serialize_message(write(plan, Time(sec=number)))
        message = deserialize_message(data, HolderCommand)
        assert (message.header.frame_id, message.source_stamp.sec) == ("base", number)
        parts = message.twist.linear, message.twist.angular
        assert [getattr(part, axis) for part in parts for axis in "xyz"] == plan.twist.tolist()
        for name, value in vars(from_command(message)).items():
            assert value == pytest.approx(getattr(sent, name), abs=1e-9)


def test_braking_point_of_the_wrong_length_is_not_finite():
    points = [JointTrajectoryPoint(positions=[5.0], velocities=v) for v in ([1.0, 2.0], [3.0])]
    message = HolderCommand(joint_velocities=[0.1, 0.2], braking=points)
    rows = from_command(message).braking_velocities
    assert (rows[0].tolist(), np.isnan(rows[1]).all()) == ([1, 2], True)
