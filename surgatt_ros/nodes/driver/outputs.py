"""The ways in which the holder talks to an arm."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from surgatt_ros.control.robot import Array, topic_token
from surgatt_ros.control.safety.arm_state import Signal
from surgatt_ros.control.safety.holder import Setpoint
from surgatt_ros.control.settings import ArmSettings
from surgatt_ros.data.topics import SETPOINTS
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode
from surgatt_ros.nodes.common.conversions import set_time

_KINDS = {"per_joint": Float64, "servo_jp": JointState, "trajectory": JointTrajectory}
_CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
_COAST_S = 0.02  # Two cycles at 100 Hz, after which the next trajectory is late.
_BRAKING_S = 0.15  # A little more than the default tip speed takes at the default acceleration.


class OutputSettings(ArmSettings):
    """How the arm's driver takes setpoints, and what it tells."""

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
        """The type of the messages on `seed_topic`."""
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


class Output:
    """Sends setpoints in the form that the driver takes, in one message that is filled again."""

    def __init__(self, node: BaseNode, settings: OutputSettings, joints: list[str]) -> None:
        """`joints` is the order of the joints in a setpoint."""
        names = settings.output_joints or joints
        if sorted(names) != sorted(joints):
            raise SettingError(
                f"Parameter output_joints must be an ordering of {', '.join(joints)}."
            )
        self._node, self._form = node, settings.output
        self._order = np.array([joints.index(name) for name in names])
        kind, topics = output_topics(settings, names)
        self._publishers = [node.create_publisher(kind, topic, RELIABLE) for topic in topics]
        self._sent: Array | None = None
        self._message = kind()
        if kind is JointState:
            self._message.name = names
        elif kind is JointTrajectory:
            self._message = _empty_trajectory(names)

    def send(self, setpoint: Setpoint) -> None:
        """A final setpoint goes only to a controller that would otherwise keep moving."""
        message, form = self._message, self._form
        # A servo_jp that crosses a press of the clutch overrides it, so none is sent needlessly.
        is_repeat = form == "servo_jp" and setpoint.positions is self._sent
        self._sent = None if setpoint.final else setpoint.positions
        if is_repeat or (setpoint.final and form not in ("velocity", "trajectory")):
            return
        values = (setpoint.velocities if form == "velocity" else setpoint.positions)[self._order]
        if form == "per_joint":
            for publisher, value in zip(self._publishers, values.tolist(), strict=True):
                message.data = value
                publisher.publish(message)
            return
        if form == "trajectory":
            _fill_trajectory(message, values, setpoint.velocities[self._order])
        elif form == "servo_jp":
            set_time(message.header.stamp, self._node.now().stamp_s)
            message.position = values.tolist()
        else:
            message.data = values.tolist()
        self._publishers[0].publish(message)


def _empty_trajectory(names: list[str]) -> JointTrajectory:
    """It coasts until the next is due, and ends at rest, as the controller demands.

    Its stamp is zero, which means now, and so is its first point's time. Otherwise the controller
    would start from the measured joints, and forget the error from which it makes its torque.
    """
    points = [JointTrajectoryPoint(velocities=[0.0] * len(names)) for _ in range(3)]
    set_time(points[1].time_from_start, _COAST_S)
    set_time(points[2].time_from_start, _COAST_S + _BRAKING_S)
    return JointTrajectory(joint_names=names, points=points)


def _fill_trajectory(message: JointTrajectory, start: Array, velocity: Array) -> None:
    first, coasted, stopped = message.points
    first.positions = start.tolist()
    first.velocities = coasted.velocities = velocity.tolist()
    coasted.positions = (start + velocity * _COAST_S).tolist()
    stopped.positions = (start + velocity * (_COAST_S + _BRAKING_S / 2)).tolist()
