"""What every simulated world is: an arm behind a driver, a late camera, and a clock."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.open_loop import checked_limits
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.control.scene.scene import SceneInstrument
from surgatt_ros.control.virtual_arm import ArmKind, Joints, arm_parameters
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import SettingError
from surgatt_ros.evaluation.measures.truth import Truth
from surgatt_ros.sim.driver import Driver
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import FRAME_S, State

Parameters = Mapping[str, Mapping[str, Any]]
"""Each node's, under its name."""
_WIRING = ("joint_states_topic", "output", "seed_topic", "arm_state.", "qos_overrides.")


class Exposure(NamedTuple):
    """One frame of the scope."""

    time_s: float
    image: Pixels
    truth: Observation | None = None
    """What a faultless perception would report, in a world that stands in for perception."""


class Belief(NamedTuple):
    """What the planner made of one frame."""

    depth_m: float | None = None
    """Of the working tip."""
    instruments: tuple[SceneInstrument, ...] = ()

    @classmethod
    def of(cls, planner: Planner) -> "Belief":
        """That of the last frame."""
        depth = planner.depth
        return cls(depth.metres if depth else None, planner.scene.instruments)


class Run(NamedTuple):
    """What a closed loop leaves for the measures."""

    states: list[State]
    """The world's, in each cycle from time zero."""
    beliefs: dict[int, Belief]
    """The planner's, in each cycle that brought it a frame."""


class World(ABC):
    """Enter it with `with`. Then command its `driver`, and `step` once a cycle."""

    state: State
    size: tuple[int, int]
    """Of the scope's picture, in pixels."""
    duration_s: float
    gives_truth = False
    """Whether each exposure has its `truth`, so that no perception is needed."""

    def __init__(self, robot: Robot, joints: Array, arm: ArmKind, scenario: Scenario) -> None:
        self.robot, self.scenario = robot, scenario
        self.driver = Driver(robot, joints, Joints.of_kind(arm, robot))
        self.cycles = 0
        self._on_their_way: deque[Exposure] = deque()

    @property
    def time_s(self) -> float:
        """Since the start."""
        return self.cycles * PERIOD_S

    @property
    def played_s(self) -> float:
        """The time within the scenario, which repeats past its end."""
        return self.scenario.wrapped(self.time_s)

    @property
    def is_over(self) -> bool:
        """Whether it has played to its end."""
        return self.cycles >= round(self.duration_s / PERIOD_S)

    def step(self, expose: bool = True) -> Exposure | None:
        """Advance one cycle, and return the frame that reaches perception in it, if one does."""
        self.cycles += 1
        self.state = self._move()
        waiting = self._on_their_way
        if expose and self._is_due(FRAME_S) and self.scenario.is_camera_on(self.played_s):
            waiting.append(self._expose())
        arrived_s = self.time_s - self.scenario.latency_s + 1e-6
        return waiting.popleft() if waiting and waiting[0].time_s <= arrived_s else None

    def read_joints(self) -> Array:
        """What the encoders say now."""
        return self.driver.arm.read(self.state.joints)

    @abstractmethod
    def outside_view(self) -> Pixels | None:
        """A new picture to show beside the scope's, in the cycles that have one."""

    @abstractmethod
    def truth(self, run: Run, limits: PlannerSettings) -> Truth:
        """Where the arm and the work truly were in that run."""

    def close(self) -> None:  # noqa: B027
        """Free what `with` has taken."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _move(self) -> State:
        """Advance the driver, and all else that moves, by one cycle."""

    @abstractmethod
    def _expose(self) -> Exposure:
        """The scope's frame of this moment."""

    def _is_due(self, period_s: float) -> bool:
        return self.cycles % round(period_s / PERIOD_S) == 0


def loop_parameters(
    robot: str, tuning: Parameters, arm: ArmKind = "realistic"
) -> dict[str, dict[str, Any]]:
    """Each node's, in a world. A lab's `tuning` wins, but cannot wire the loop to the lab's arm.

    The planner and the holder know the arm's lags, but not a scenario's offsets.
    """
    planner, holder = tuning.get("planner", {}), tuning.get("holder", {})
    known = arm_parameters(robot, arm)
    if "joint_lag_s" in {*planner, *holder}:  # Then neither knows the arm's.
        del known["joint_lag_s"], known["joint_delay_s"]
    nodes = {name: dict(values) for name, values in tuning.items()}
    # The holder would ask for the planner's limits, but at no fixed moment.
    for name, given in (("planner", planner), ("holder", {**checked_limits(planner), **holder})):
        if given.get("robot", robot) != robot:
            raise SettingError(f"--params is for {given['robot']}: give that as --robot.")
        nodes[name] = known | {k: v for k, v in given.items() if not k.startswith(_WIRING)}
    return nodes
