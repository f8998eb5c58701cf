"""Between the control core's objects and ROS messages."""

from typing import TYPE_CHECKING

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectoryPoint

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.msg import HolderCommand

if TYPE_CHECKING:  # The other nodes start sooner without the planner's solver.
    from surgatt_ros.control.planning.planner import Plan


def split(time_s: float) -> tuple[int, int]:
    """Seconds and nanoseconds."""
    return divmod(round(time_s * 1e9), 10**9)


def set_time(field: Time | Duration, time_s: float) -> None:
    """Fill a message's stamp or duration."""
    field.sec, field.nanosec = split(time_s)


def to_header(stamp_s: float, frame: str = "") -> Header:
    """A header with this stamp and `frame_id`."""
    header = Header(frame_id=frame)
    set_time(header.stamp, stamp_s)
    return header


def type_name(kind: type) -> str:
    """A message class as ROS names it, such as `std_msgs/msg/Bool`."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def from_camera_info(message: CameraInfo) -> Camera | None:
    """The model of the part of the image that is sent, or None if the camera is uncalibrated."""
    roi = message.roi
    window = (roi.x_offset, roi.y_offset, roi.width or message.width, roi.height or message.height)
    return Camera.from_info(message.k, message.d, message.distortion_model, window)


class CommandWriter:
    """Fills one HolderCommand again for each plan. Building a new one takes four times as long."""

    def __init__(self, base_frame: str) -> None:
        self._message = HolderCommand(header=Header(frame_id=base_frame))

    def __call__(self, plan: "Plan", source_stamp: Time) -> HolderCommand:
        """The message, which is valid until the next call."""
        message, command = self._message, plan.command
        set_time(message.header.stamp, command.stamp_s)
        message.planner_id = command.planner_id
        message.activation = command.activation
        message.released = command.released
        message.source_stamp = source_stamp
        message.joint_names = command.joint_names
        message.joint_velocities = command.velocities.tolist()
        linear, angular = message.twist.linear, message.twist.angular
        linear.x, linear.y, linear.z, angular.x, angular.y, angular.z = plan.twist.tolist()
        times_s, rows = command.braking_times_s.tolist(), command.braking_velocities.tolist()
        if len(message.braking) != len(times_s):
            message.braking = [JointTrajectoryPoint() for _ in times_s]
        for point, time_s, velocities in zip(message.braking, times_s, rows, strict=True):
            point.velocities = velocities
            set_time(point.time_from_start, time_s)
        return message


def from_command(message: HolderCommand) -> Command:
    """A braking point of the wrong length becomes NaN, which the holder refuses."""
    points, joints = message.braking, len(message.joint_velocities)
    rows = [p.velocities if len(p.velocities) == joints else [np.nan] * joints for p in points]
    return Command(
        seconds(message.header.stamp),
        message.planner_id,
        message.activation,
        message.released,
        message.joint_names,
        np.array(message.joint_velocities),
        np.array([seconds(point.time_from_start) for point in points]),
        np.array(rows).reshape(len(points), joints),
    )


def from_point(vector: Point | Vector3) -> Array:
    """Its x, y and z."""
    return np.array([vector.x, vector.y, vector.z])
