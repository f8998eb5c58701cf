"""Everything between a node that moves the arm and the arm's driver."""

from collections.abc import Callable
from typing import Any, Protocol

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Cause, Now
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.control_node import ControlNode
from surgatt_ros.nodes.common.outputs import OutputSettings, open_output
from surgatt_ros.nodes.driver.messages import Decoder
from surgatt_ros.nodes.driver.state import ArmState

_SURVEY_PERIOD_S = 1.0


class Mover(Protocol):
    robot: Robot

    @property
    def has_arm(self) -> bool: ...

    def on_seed(self, names: list[str], positions: Any, stamp_s: float, now: Now, /) -> None: ...

    def on_arm_state(self, cause: Cause, now: Now, /) -> None: ...


class DriverLink:
    """Call `update` before each step, and `send` with what the step gives."""

    def __init__(self, node: ControlNode, settings: OutputSettings, mover: Mover) -> None:
        self.send = open_output(node, settings, mover.robot.joint_names)
        self._state = ArmState(
            node, settings, lambda c: mover.on_arm_state(c, node.now()), node.poll
        )
        self._surveyed_s = 0.0
        if settings.seed_topic and settings.output == "trajectory":
            decode = Decoder(settings.seed_type)
            on_state = _reference_reader(node, decode, mover)
            node.poll(
                node.create_subscription(
                    decode.kind, settings.seed_topic, on_state, NEWEST, raw=True
                )
            )
        elif settings.seed_topic:
            node.listen_to_joints(settings.seed_topic, mover.on_seed)

    def update(self, now: Now) -> None:
        self._state.update(now.steady_s)
        if not 0 <= now.steady_s - self._surveyed_s < _SURVEY_PERIOD_S:
            self._surveyed_s = now.steady_s
            self._state.survey()


def _reference_reader(node: ControlNode, decode: Decoder, mover: Mover) -> Callable[[bytes], None]:
    """A trajectory controller's state is slow to decode, and is needed only to take the arm."""
    seed: tuple[list[str], Any] = ([], [])

    def on_state(data: bytes) -> None:
        nonlocal seed
        if not mover.has_arm and (state := decode(data)):
            seed = list(state.joint_names), state.reference.positions
        mover.on_seed(*seed, 0.0, node.now())

    return on_state
