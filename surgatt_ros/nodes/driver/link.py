"""Everything between a node that moves the arm and the arm's driver."""

from collections.abc import Callable
from typing import Any, Protocol

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Cause, Now
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.control_node import ControlNode, Throttle
from surgatt_ros.nodes.driver.messages import Decoder
from surgatt_ros.nodes.driver.outputs import Output, OutputSettings
from surgatt_ros.nodes.driver.state import ArmState

_SURVEY_PERIOD_S = 1.0  # About the time that DDS takes to find a new publisher.


class Mover(Protocol):
    """The holder, or the calibration that takes its place."""

    robot: Robot

    @property
    def has_arm(self) -> bool:
        """Whether it is sending setpoints."""

    def on_seed(self, names: list[str], positions: Any, stamp_s: float, now: Now, /) -> None:
        """Take the arm's own setpoint."""

    def on_arm_state(self, cause: Cause, now: Now, /) -> None:
        """Take the reason why the arm cannot follow, if it cannot."""


class DriverLink:
    """Call `update` before each step, and `send` with what the step gives."""

    def __init__(self, node: ControlNode, settings: OutputSettings, mover: Mover) -> None:
        self.send = Output(node, settings, mover.robot.joint_names).send
        self._state = ArmState(
            node, settings, lambda c: mover.on_arm_state(c, node.now()), node.poll
        )
        self._surveying = Throttle(_SURVEY_PERIOD_S)
        if settings.seed_topic and settings.output == "trajectory":
            decode = Decoder(settings.seed_type)
            on_state = _reference_reader(node, decode, mover)
            topic = settings.seed_topic
            node.poll(node.create_subscription(decode.kind, topic, on_state, NEWEST, raw=True))
        elif settings.seed_topic:
            node.listen_to_joints(settings.seed_topic, mover.on_seed)

    def update(self, now: Now) -> None:
        """Tell the mover of any change in the arm's state."""
        self._state.update(now.steady_s)
        if self._surveying.is_due(now.steady_s):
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
