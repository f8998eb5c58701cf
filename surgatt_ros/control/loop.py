"""The planner and the holder in one process, and the loop that closes them over a world."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from surgatt_ros.control.messages import Order
from surgatt_ros.control.planning.planner import Plan, Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Array
from surgatt_ros.control.safety.holder import Holder, HolderSettings, Setpoint
from surgatt_ros.control.status import Now, PlannerState, holder_fault
from surgatt_ros.control.virtual_arm import VirtualArm
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation
from surgatt_ros.settings import nest

PERIOD_S = 0.01
"""Of a simulated control cycle: that of the default `rate_hz`."""
FIRST_STAMP_S = 100.0
"""Where a simulated clock starts, because a stamp of zero counts as a missing one."""
LOOSE_TIMEOUT_S = 1.0
"""For a busy computer: longer than its usual stalls, and short enough to notice a dead node."""


@dataclass(frozen=True)
class Inputs:
    """All that reaches the planner and the holder in one cycle."""

    now: Now
    joints: Array
    """As measured now, in the robot's order."""
    pedal: bool
    observation: Observation | None = None
    jog: Array | None = None
    """The rad/s about the optical frame's x, y and z, then the m/s of insertion."""
    intention: str | None = None
    orders: Sequence[Order] = ()
    picture: Pixels | None = None
    """That of the `observation`, for a policy that needs it."""


class World(Protocol):
    """An arm, a camera and a surgeon, on a clock of their own."""

    @property
    def arm(self) -> VirtualArm:
        """It takes the holder's setpoints."""

    def advance(self, state: PlannerState) -> Inputs:
        """Let one cycle pass. `state` is the planner's, as the surgeon would see it."""


class Loop:
    """A planner and a holder, wired as their nodes are."""

    def __init__(self, planner: Planner, holder: Holder) -> None:
        self.planner, self.holder = planner, holder
        self._state = PlannerState.DISABLED

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Mapping[str, Any]]) -> Self:
        """`parameters` are those of the nodes, by name. Raises SettingError."""
        planner = PlannerSettings.parse(nest(parameters["planner"]), "planner: Parameter")
        holder = HolderSettings.parse(nest(parameters["holder"]), "holder: Parameter")
        return cls(Planner(planner), Holder(holder))

    def step(self, world: World) -> Plan:
        """One cycle of the closed loop."""
        plan, setpoint = self.control(world.advance(self._state))
        if setpoint:
            world.arm.setpoint = setpoint.positions
        self._state = plan.state
        return plan

    def control(self, inputs: Inputs) -> tuple[Plan, Setpoint | None]:
        """One cycle, for a caller that moves the arm itself. No setpoint means: send nothing."""
        planner, holder, now = self.planner, self.holder, inputs.now
        for order in inputs.orders:
            planner.obey(order, now)
        if inputs.jog is not None:
            planner.on_jog(inputs.jog[:3], float(inputs.jog[3]), now.stamp_s, now)
        if inputs.intention is not None:
            planner.on_intention(inputs.intention, now)
        if inputs.observation:
            self.observe(inputs.observation, inputs.picture, now)
        for part in (holder, planner):
            part.on_joints(planner.robot.joint_names, inputs.joints.tolist(), now.stamp_s, now)
            part.on_pedal(inputs.pedal, now)
        planner.on_holder(holder_fault(holder.state, str(holder.cause)), *holder.stream, now)
        planner.on_lags(holder.lags_s)
        plan = planner.step(now)
        holder.on_command(plan.command, now)
        return plan, holder.step(now)

    def observe(self, observation: Observation, picture: Pixels | None, now: Now) -> None:
        """Give the planner a frame."""
        if self.planner.own_policy:
            self.planner.own_policy.picture_source = lambda: picture
        self.planner.on_observation(observation, now)

    def close(self) -> None:
        """End the process of a user's policy."""
        if self.planner.own_policy:
            self.planner.own_policy.close()


class VirtualPedal:
    """Presses once targets flow. If the planner does not arm, it releases and presses again."""

    PERIOD_S = 0.05
    """Of its messages: a quarter of the default `pedal_timeout_s`."""

    def __init__(self, timeout_s: float = LOOSE_TIMEOUT_S) -> None:
        self.target_s = -math.inf
        """When a target was last heard. Set it with each."""
        self._patience_s = timeout_s / 2
        self._pressed_s: float | None = None

    def is_down(self, now_s: float, state: int | None, may_press: bool = True) -> bool:
        """`state` is the planner's, as last heard."""
        is_armed = state not in (PlannerState.DISABLED, PlannerState.FAULT)
        if not may_press:
            self._pressed_s = None
        elif self._pressed_s is None:
            if now_s - self.target_s < self._patience_s:
                self._pressed_s = now_s
        elif not is_armed and now_s - self._pressed_s > self._patience_s:
            self._pressed_s = None
        return self._pressed_s is not None
