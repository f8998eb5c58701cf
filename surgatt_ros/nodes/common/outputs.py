"""The ways in which the holder talks to an arm."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from surgatt_ros.control.robot import topic_token
from surgatt_ros.control.safety.arm_state import Signal
from surgatt_ros.control.safety.holder import Setpoint
from surgatt_ros.data.topics import SETPOINTS
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode
from surgatt_ros.nodes.common.conversions import split
from surgatt_ros.nodes.common.wire import Layout
from surgatt_ros.settings import Settings

_KINDS = {"per_joint": Float64, "servo_jp": JointState, "trajectory": JointTrajectory}
_CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
_COAST_S, _BRAKING_S = 0.02, 0.15


class OutputSettings(Settings):
    output: Literal["position", "velocity", "servo_jp", "per_joint", "trajectory"] = "position"
    """A ros2_control forward controller, the dVRK, a Float64 a joint, or a JointTrajectory."""
    output_topic: str = SETPOINTS
    """Where to send it. `per_joint` appends each joint's name."""
    output_joints: list[str] | None = None
    """The order in which the controller takes the joints, if not that of the robot's file."""
    seed_topic: str = ""
    """The arm's own setpoint, to start from: a JointState, or for `trajectory` controller_state."""
    arm_state: dict[str, Signal] = {}
    """Where the driver gives the arm's own state, under names of your choice. See the presets."""
    allow_unguarded_velocity: bool = False
    """Accept that a velocity controller keeps moving if the holder dies."""

    @property
    def seed_type(self) -> str:
        is_trajectory = self.output == "trajectory"
        return _CONTROLLER_STATE if is_trajectory else "sensor_msgs/msg/JointState"

    @model_validator(mode="after")
    def _velocity_is_opt_in(self) -> Self:
        if self.output == "velocity" and not self.allow_unguarded_velocity:
            raise ValueError(
                "allow_unguarded_velocity must be true for output velocity, because such a "
                "controller keeps moving if the holder dies"
            )
        return self


def output_topics(settings: OutputSettings, joints: list[str]) -> tuple[Any, list[str]]:
    """The type of message that the holder sends, and where."""
    kind = _KINDS.get(settings.output, Float64MultiArray)
    topic = settings.output_topic
    return kind, [f"{topic}/{topic_token(name)}" for name in joints] if kind is Float64 else [topic]


def open_output(
    node: BaseNode, settings: OutputSettings, joints: list[str]
) -> Callable[[Setpoint], None]:
    """Return the function that sends a setpoint, whose joints are in the order of `joints`."""
    names = settings.output_joints or joints
    if sorted(names) != sorted(joints):
        raise SettingError(f"Parameter output_joints must be an ordering of {', '.join(joints)}.")
    order = np.array([joints.index(name) for name in names])
    kind, topics = output_topics(settings, names)
    publishers = [node.create_publisher(kind, name, RELIABLE) for name in topics]

    if kind is JointTrajectory:
        return _trajectory_sender(publishers[0], names, order)
    is_velocity = settings.output == "velocity"
    zeros: Any = 0.0 if kind is Float64 else [0.0] * len(names)
    layout = Layout(
        JointState(name=names, position=zeros) if kind is JointState else kind(data=zeros)
    )

    sent: Any = None

    def send(setpoint: Setpoint) -> None:
        nonlocal sent
        # A servo_jp that crosses a press of the clutch overrides it, so none is sent needlessly.
        is_repeat = kind is JointState and setpoint.positions is sent
        sent = None if setpoint.final else setpoint.positions
        if is_repeat or (setpoint.final and not is_velocity):
            return
        values = (setpoint.velocities if is_velocity else setpoint.positions)[order].tolist()
        if kind is Float64:
            for publisher, value in zip(publishers, values, strict=True):
                publisher.publish(layout.pack([value]))
        else:
            start = (
                split(node.now().stamp_s) if kind is JointState else (0,)
            )  # Or the data's offset.
            publishers[0].publish(layout.pack([*start, *values]))

    return send


def _trajectory_sender(publisher: Any, names: list[str], order: Any) -> Callable[[Setpoint], None]:
    """Each trajectory coasts until the next is due, and ends at rest, as the controller demands.

    Its first point is at time zero. Otherwise the controller would start from the measured joints,
    and so forget in every cycle the error from which it makes its torque.
    """
    zeros = [0.0] * len(names)
    points = [JointTrajectoryPoint(positions=zeros, velocities=zeros) for _ in range(3)]
    layout = Layout(JointTrajectory(joint_names=names, points=points))
    coasted, stopped = split(_COAST_S), split(_COAST_S + _BRAKING_S)

    def send(setpoint: Setpoint) -> None:
        start, velocity = setpoint.positions[order], setpoint.velocities[order]
        middle, end = start + velocity * _COAST_S, start + velocity * (_COAST_S + _BRAKING_S / 2)
        moving = velocity.tolist()
        numbers = [0, 0, *start.tolist(), *moving, 0, 0]  # A stamp of zero means now.
        numbers += [*middle.tolist(), *moving, *coasted, *end.tolist(), *zeros, *stopped]
        publisher.publish(layout.pack(numbers))

    return send
