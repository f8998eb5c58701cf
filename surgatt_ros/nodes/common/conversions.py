"""Between the control core's objects and ROS messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectoryPoint

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.messages import Command
from surgatt_ros.control.robot import Array
from surgatt_ros.msg import HolderCommand, PlannerStatus
from surgatt_ros.nodes.common.wire import Layout, Numbers

if TYPE_CHECKING:  # The other nodes start sooner without the planner's solver.
    from surgatt_ros.control.planning.planner import Plan, Planner


def split(time_s: float) -> tuple[int, int]:
    """Seconds and nanoseconds."""
    return divmod(round(time_s * 1e9), 10**9)


def _split(time_s: float) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), split(time_s), strict=True))


def _xyz(values: Array) -> dict[str, float]:
    return dict(zip("xyzw", values.tolist(), strict=False))


def to_header(stamp_s: float, frame: str = "") -> Header:
    return Header(stamp=Time(**_split(stamp_s)), frame_id=frame)


def from_camera_info(message: CameraInfo) -> Camera | None:
    roi = message.roi
    window = (roi.x_offset, roi.y_offset, roi.width or message.width, roi.height or message.height)
    return Camera.from_info(message.k, message.d, message.distortion_model, window)


def to_command(plan: "Plan", base_frame: str, source_stamp: Time) -> HolderCommand:
    command = plan.command
    braking = zip(
        command.braking_times_s.tolist(), command.braking_velocities.tolist(), strict=True
    )
    return HolderCommand(
        header=to_header(command.stamp_s, base_frame),
        planner_id=command.planner_id,
        activation=command.activation,
        released=command.released,
        source_stamp=source_stamp,
        joint_names=command.joint_names,
        joint_velocities=command.velocities.tolist(),
        twist=Twist(
            linear=Vector3(**_xyz(plan.twist[:3])), angular=Vector3(**_xyz(plan.twist[3:]))
        ),
        braking=[
            JointTrajectoryPoint(velocities=velocities, time_from_start=Duration(**_split(time_s)))
            for time_s, velocities in braking
        ],
    )


class CommandWriter:
    """`to_command`, as bytes."""

    def __init__(self, base_frame: str) -> None:
        self._base_frame = base_frame
        self._layouts: dict[tuple[str, bool, int], Layout] = {}

    def __call__(self, plan: "Plan", source: Time) -> bytes:
        command = plan.command
        times_s = command.braking_times_s.tolist()
        shape = (command.planner_id, command.released, len(times_s))
        if shape not in self._layouts:
            self._layouts[shape] = Layout(to_command(plan, self._base_frame, source))
        numbers = [*split(command.stamp_s), command.activation, source.sec, source.nanosec]
        numbers += command.velocities.tolist() + plan.twist.tolist()
        for time_s, velocities in zip(times_s, command.braking_velocities.tolist(), strict=True):
            numbers += velocities
            numbers += split(time_s)
        return self._layouts[shape].pack(numbers)


def command_reader(places: HolderCommand) -> Callable[[Numbers], Command]:
    """For a `wire.Reader`."""
    names, joints = list(places.joint_names), np.array(places.joint_velocities, int)
    # A point of the wrong length becomes NaN, which the holder refuses.
    rows = np.array(
        [
            p.velocities if len(p.velocities) == len(joints) else [-1] * len(joints)
            for p in places.braking
        ],
        int,
    ).reshape(len(places.braking), len(joints))
    whole = np.array([point.time_from_start.sec for point in places.braking], int)
    stamp, activation, nanos = places.header.stamp.sec, places.activation, whole + 1

    def read(numbers: Numbers) -> Command:
        values = np.array((*numbers, np.nan))
        return Command(
            numbers[stamp] + numbers[stamp + 1] / 1e9,
            places.planner_id,
            numbers[activation],
            places.released,
            names,
            values[joints],
            values[whole] + values[nanos] / 1e9,
            values[rows],
        )

    return read


def joint_reader(places: JointState) -> Callable[[Numbers], tuple[list[str], Any, float]]:
    """For a `wire.Reader`: the names, the positions and the stamp."""
    names, end = list(places.name), 2 + len(places.position)
    return lambda numbers: (names, numbers[2:end], numbers[0] + numbers[1] / 1e9)


def to_planner_status(planner: "Planner", plan: "Plan") -> PlannerStatus:
    status = PlannerStatus(
        header=to_header(plan.command.stamp_s, planner.robot.base_frame),
        state=int(plan.state),
        reason_code=int(plan.cause.reason),
        reason=str(plan.cause),
        trocar=Point(**_xyz(planner.trocar)),
    )
    if (tip := planner.measured_tip) is not None:
        servo = planner.servo
        status.rcm_error_m = tip.rcm_error(planner.trocar)
        status.insertion_m = tip.insertion(planner.trocar)
        status.image_error = servo.image_error(tip)
        status.horizon_error_rad = servo.horizon_error(tip)
        status.pivot_rad = planner.solver.pivot_rad(tip)
        turn = pin.Quaternion(tip.rotation @ servo.optical).coeffs()
        status.camera = Pose(
            position=Point(**_xyz(servo.camera_position(tip))), orientation=Quaternion(**_xyz(turn))
        )
        if servo.point is not None:
            status.has_target, status.target = True, Point(**_xyz(servo.point))
    return status
