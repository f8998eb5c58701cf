"""The quick way to read and write messages gives what rclpy gives."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from surgatt_ros.msg import HolderCommand
from trajectory_msgs.msg import JointTrajectoryPoint

from surgatt_ros.data.bags.reader import typestore
from surgatt_ros.nodes.common import conversions
from surgatt_ros.nodes.common.wire import Reader
from surgatt_ros.sim.rig import Rig


def test_commands_go_and_come_as_through_rclpy():
    rig = Rig("lbr_med7")
    rig.press()
    rig.put_tool(0.4, 0.1)
    rig.run(0.4)
    write, read = (
        conversions.CommandWriter("base"),
        Reader(HolderCommand, conversions.command_reader),
    )
    for number, plan in enumerate(rig.trace.plans):
        source, sent = Time(sec=number, nanosec=7), plan.command
        data = write(plan, source)
        assert deserialize_message(data, HolderCommand) == conversions.to_command(
            plan, "base", source
        )
        assert typestore().deserialize_cdr(data, "surgatt_ros/msg/HolderCommand").activation < 2
        for name, value in vars(read(data)).items():
            expected = getattr(sent, name)
            assert value == (
                expected
                if name in ("planner_id", "joint_names")
                else pytest.approx(expected, abs=1e-9)
            )


def test_reader_follows_every_change_of_shape():
    read, rng = Reader(JointState, conversions.joint_reader), np.random.default_rng(0)
    for number in range(120):
        names = [["a", "bc"], ["bc", "a"], ["a", "bc", "d"], [], [f"n{number}"]][number // 3 % 5]
        positions, speeds = (rng.normal(size=rng.choice([0, 2, 2, 3])).tolist() for _ in range(2))
        header = conversions.to_header(number + 0.5)
        message = JointState(header=header, name=names, position=positions, velocity=speeds)
        assert read(serialize_message(message)) == (names, tuple(positions), number + 0.5)


def test_braking_point_of_the_wrong_length_is_not_finite():
    points = [JointTrajectoryPoint(positions=[5.0], velocities=v) for v in ([1.0, 2.0], [3.0])]
    data = serialize_message(HolderCommand(joint_velocities=[0.1, 0.2], braking=points))
    rows = Reader(HolderCommand, conversions.command_reader)(data).braking_velocities
    assert (rows[0].tolist(), np.isnan(rows[1]).all()) == ([1, 2], True)
