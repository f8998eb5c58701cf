"""A scene in an engine, as the hardware that the nodes see: an arm, and a camera with a delay."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Array
from surgatt_ros.control.settings import CheckedLimits
from surgatt_ros.control.virtual_arm import ArmKind, Joints, VirtualArm, trocar_for
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.world import (
    FRAME_S,
    JOINT_LAG_S,
    OUTSIDE_FRAME_S,
    STEP_S,
    Engine,
    Scene,
    State,
)

_LOOSE_TIMEOUT_S = 1.0
_WIRING = (
    "joint_states_topic",
    "output",
    "seed_topic",
    "arm_state.",
    "qos_overrides.",
    "use_sim_time",
)


@dataclass(frozen=True)
class Exposure:
    time_s: float
    image: Pixels
    state: State
    """At the moment of the exposure. It is for the ground-truth mode alone."""


def open_engine(name: str, scene: Scene) -> Engine:
    if name == "gazebo":
        from surgatt_ros.sim.engines.gazebo_engine import GazeboEngine

        return GazeboEngine(scene)
    from surgatt_ros.sim.engines.mujoco_engine import MujocoEngine

    return MujocoEngine(scene)


def arm_parameters(
    robot: str, scene: Scene, live: bool = False, arm: ArmKind = "realistic"
) -> dict[str, dict[str, Any]]:
    """The planner's and the holder's, which know the arm's lags but not a scenario's offsets.

    Nodes that run `live`, each at its own pace on a shared computer, get looser timeouts.
    """
    shared: dict[str, Any] = {
        "robot": robot,
        "trocar_m": trocar_for(scene.robot, scene.robot.home).tolist(),
        "pivot_axis": scene.robot.tip(scene.robot.home).shaft.tolist(),
    }
    shared |= Joints.of_kind(arm, scene.robot).parameters(scene.robot)
    planner: dict[str, Any] = {}
    if live:
        shared |= dict.fromkeys(("joints_timeout_s", "command_timeout_s"), _LOOSE_TIMEOUT_S)
        shared |= {"rate_hz": 50.0, "max_stamp_error_s": 2 * _LOOSE_TIMEOUT_S}
        timeouts = ("pedal_timeout_s", "target_timeout_s", "holder_timeout_s")
        planner = dict.fromkeys(timeouts, _LOOSE_TIMEOUT_S)
    return {"planner": shared | planner, "holder": shared}


def loop_parameters(
    robot: str,
    scene: Scene,
    tuning: Mapping[str, Mapping[str, Any]],
    files: Sequence[Path],
    namespace: str | None = None,
    arm: ArmKind = "realistic",
) -> dict[str, dict[str, Any]]:
    """Every node's, for lockstep. A lab's files tune the loop, but cannot wire it to their arm."""
    given: dict[str, Any] = {**tuning, "holder": read_parameters(files, "holder", namespace)}
    limits = {k: v for k, v in given["planner"].items() if k in CheckedLimits.model_fields}
    given["holder"] = {**limits, **given["holder"]}  # It would ask, but at no fixed moment.
    designed = arm_parameters(robot, scene, arm=arm)
    for node in designed:
        if given[node].get("robot", robot) != robot:
            raise SettingError(f"--params is for {given[node]['robot']}: give that as --robot.")
        if "joint_lag_s" in given["planner"] | given["holder"]:  # Then neither knows the arm's.
            designed[node] = {k: v for k, v in designed[node].items() if not k.startswith("joint_")}
    return {
        node: designed.get(node, {})
        | {k: v for k, v in values.items() if not k.startswith(_WIRING)}
        for node, values in given.items()
    }


class Simulation:
    """Set `arm.setpoint`, and `step` once a cycle. Past its end, the scenario repeats."""

    def __init__(self, scene: Scene, engine: str, arm: ArmKind = "realistic") -> None:
        self.scene, self.arm = scene, VirtualArm(scene.start, Joints.of_kind(arm, scene.robot))
        self._engine = open_engine(engine, scene)
        self._cycles = 0
        self._on_their_way: deque[Exposure] = deque()
        self.state: State = self._engine.advance(scene.first_setpoints(), 0)

    @property
    def time_s(self) -> float:
        return self._cycles * PERIOD_S

    def step(self, expose: bool = True) -> Exposure | None:
        """Advance one cycle, and return the frame that reaches perception in it, if one does."""
        scene = self.scene
        self._cycles += 1
        played_s = scene.scenario.wrapped(self.time_s)
        before = self.arm.joints
        self.arm.advance(PERIOD_S)
        # The engine's servos all lag alike. This is what makes each move as the arm's joint does.
        aim = before - (self.arm.joints - before) / math.expm1(-PERIOD_S / JOINT_LAG_S)
        setpoints = np.append(aim, scene.tool_setpoints(played_s))
        self.state = self._engine.advance(setpoints, round(PERIOD_S / STEP_S))
        if expose and self._is_due(FRAME_S) and scene.scenario.is_camera_on(played_s):
            image = scene.develop(self._engine.render("scope"), played_s)
            self._on_their_way.append(Exposure(self.time_s, image, self.state))
        arrived_s = self.time_s - scene.scenario.latency_s + 1e-6
        waiting = self._on_their_way
        return waiting.popleft() if waiting and waiting[0].time_s <= arrived_s else None

    def read_joints(self) -> Array:
        return self.arm.read(self.state.joints)

    def outside_view(self) -> Pixels | None:
        """A new picture of the arm, in the cycles that have one."""
        if not self._is_due(OUTSIDE_FRAME_S):
            return None
        return optics.expose(self._engine.render("outside"), 80)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.close()

    def _is_due(self, period_s: float) -> bool:
        return self._cycles % round(period_s / PERIOD_S) == 0
