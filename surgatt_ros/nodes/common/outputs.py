"""The ways in which the holder talks to an arm."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from surgatt_ros.control.safety.holder import Setpoint
from surgatt_ros.data.topics import SETPOINTS
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode
from surgatt_ros.nodes.common.conversions import split
from surgatt_ros.nodes.common.wire import Layout
from surgatt_ros.settings import Settings


class OutputSettings(Settings):
    output: Literal["position", "velocity", "servo_jp", "per_joint"] = "position"
    """A ros2_control forward controller, the dVRK, or one Float64 for each joint."""
    output_topic: str = SETPOINTS
    """Where to send it. `per_joint` appends each joint's name."""
    output_joints: list[str] | None = None
    """The order in which the controller takes the joints, if not that of the robot's file."""
    seed_topic: str = ""
    """A JointState topic with the arm's own setpoint, to start from instead of its joints."""
    allow_unguarded_velocity: bool = False
    """Accept that a velocity controller keeps moving if the holder dies."""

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
    kind = {"per_joint": Float64, "servo_jp": JointState}.get(settings.output, Float64MultiArray)
    topic = settings.output_topic
    return kind, [f"{topic}/{name}" for name in joints] if kind is Float64 else [topic]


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

    is_velocity = settings.output == "velocity"
    zeros: Any = 0.0 if kind is Float64 else [0.0] * len(names)
    layout = Layout(
        JointState(name=names, position=zeros) if kind is JointState else kind(data=zeros)
    )

    def send(setpoint: Setpoint) -> None:
        if setpoint.final and not is_velocity:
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
