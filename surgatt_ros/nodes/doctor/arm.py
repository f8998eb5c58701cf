"""What the driver says of the arm, and how its joints answer the holder's setpoints."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.nodes.common.base import EVERY
from surgatt_ros.nodes.driver.outputs import output_topics
from surgatt_ros.nodes.driver.state import ArmState
from surgatt_ros.nodes.holder import HolderNodeSettings

_LISTEN_S = 2.0  # For DDS to match, and a latched state to come.
_PATIENCE_S = 10.0  # On a busy computer, that may take longer.
_STEP_S = 0.1  # A small part of that.
_MOVED_RAD = 1e-3  # Twenty times an encoder's noise.
_SAME_RAD = 1e-7  # Finer than any encoder's step.


class ArmWatch:
    """It listens for two seconds or more, on a node that is spinning."""

    def __init__(self, node: Node, settings: HolderNodeSettings, robot: Robot) -> None:
        self._robot = robot
        joints: list[Array] = []
        commands: list[Array] = []

        def keep(rows: list[Array], names: list[str], values: Any) -> None:
            with suppress(KeyError):  # The check of the joints names it.
                rows.append(robot.in_order(names, values))

        def on_command(message: Any) -> None:
            names = settings.output_joints or robot.joint_names
            last = message.points[0] if getattr(message, "points", None) else message
            fields = ("positions", "position", "data")
            keep(commands, names, next((getattr(last, f) for f in fields if hasattr(last, f)), []))

        self.state = ArmState(node, settings)
        topic = settings.joint_states_topic
        node.create_subscription(
            JointState, topic, lambda m: keep(joints, m.name, m.position), EVERY
        )
        if settings.output in ("position", "servo_jp", "trajectory"):
            kind, (topic,) = output_topics(settings, robot.joint_names)
            if all(
                s.topic_type.endswith(kind.__name__)
                for s in node.get_subscriptions_info_by_topic(topic)
            ):
                node.create_subscription(kind, topic, on_command, EVERY)
        for listened_s in np.arange(0, _PATIENCE_S, _STEP_S):
            if listened_s >= _LISTEN_S and not self.state.is_waiting():
                break
            time.sleep(_STEP_S)
            self.state.update(time.monotonic())
            self.state.survey()
        self._joints, self._commands = np.array(joints[:]), np.array(commands[:])

    def ignores_commands(self) -> bool:
        """Whether the joints moved by less than a fifth of what their setpoints did."""
        sent = _range(self._commands)
        return len(self._joints) > 1 and sent > _MOVED_RAD and _range(self._joints) < sent / 5

    def echoes_commands(self) -> bool:
        """The first setpoint is taken from the joints, so only a later one tells."""
        if _range(self._commands) < _MOVED_RAD or not len(self._joints):
            return False
        later = self._commands[np.abs(self._commands - self._commands[0]).max(1) > _MOVED_RAD / 2]
        return any((np.abs(self._joints - sent).max(1) < _SAME_RAD).any() for sent in later)

    def is_too_still(self) -> bool:
        """An ECM's coarse encoders may well stand still. Those of a collaborative arm flicker."""
        is_coarse = self._robot.mechanical_rcm is not None
        return not is_coarse and len(self._joints) > 1 and _range(self._joints) == 0


def _range(rows: Array) -> float:
    return float(np.ptp(rows, axis=0).max()) if len(rows) else 0.0
