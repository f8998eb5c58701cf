"""The rendered world: a scene in an engine."""

import math
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import ArmKind
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.evaluation.measures.truth import Truth
from surgatt_ros.settings import Settings
from surgatt_ros.sim.ground_truth import GroundTruth
from surgatt_ros.sim.outcome import truth_of
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import JOINT_LAG_S, OUTSIDE_FRAME_S, STEP_S, Engine, Scene, State
from surgatt_ros.sim.world import Exposure, Run, World

_OUTSIDE_BRIGHTNESS = 80  # The mean grey level at which the arm stands out from the floor.


class SceneSettings(Settings):
    """The parameters of a node that plays a scene."""

    robot: str = "lbr_med7"
    """One of config/robots by its name, or the path of a robot's YAML file."""
    scenario: str = "dissection"
    """A bundled scenario, or the path of a YAML file. It repeats."""
    seed: int = Field(0, ge=0)
    """Of the anatomy, the ports, the instruments' paths and the noise."""
    texture: str = ""
    """An image of real surgery, to colour the tissue with."""
    scope_angle_deg: float = Field(0.0, ge=-70, le=70)
    """Of the simulated scope. `surgatt sim` and the launch file give it the planner's."""
    pedal: bool = True
    """Whether to work the pedal, and play the scenario's jogs and commands."""

    def scene(self) -> Scene:
        """Raises SurgattError if a file is wrong."""
        frame = read_image(Path(self.texture)) if self.texture else None
        robot, scenario = Robot(self.robot), Scenario.load(self.scenario)
        return Scene(robot, scenario, self.seed, frame, scope_angle_deg=self.scope_angle_deg)


class SimulatorSettings(SceneSettings):
    """Those of one that also moves and renders it."""

    engine: Literal["mujoco", "gazebo"] = "mujoco"
    """Gazebo may be slower than real time, so it needs use_sim_time."""
    ground_truth: bool = False
    """Publish the true target and instruments, in place of perception."""
    arm: ArmKind = "realistic"
    """Unequal lags and noisy encoders, or joints that all lag by exactly 30 ms."""

    def world(self) -> "Simulation":
        """Its engine starts when it is entered."""
        return Simulation(self.scene(), self.engine, self.arm, self.ground_truth)


def open_engine(name: str, scene: Scene) -> Engine:
    """Start `mujoco` or `gazebo`. Raises SurgattError with the remedy."""
    if name == "gazebo":
        from surgatt_ros.sim.engines.gazebo_engine import GazeboEngine

        return GazeboEngine(scene)
    from surgatt_ros.sim.engines.mujoco_engine import MujocoEngine

    return MujocoEngine(scene)


class Simulation(World):
    """A scene's arm, instruments and scope, as an engine moves and renders them."""

    size = optics.SIZE
    renders = True
    """False spares the rendering, where the truth steers and nobody watches."""

    def __init__(
        self, scene: Scene, engine: str, arm: ArmKind = "realistic", gives_truth: bool = False
    ) -> None:
        super().__init__(scene.robot, scene.start, arm, scene.scenario)
        self.scene, self.gives_truth = scene, gives_truth
        self.duration_s = scene.scenario.duration_s
        self._engine_name, self._ground_truth = engine, GroundTruth(scene)

    def outside_view(self) -> Pixels | None:
        """The arm from its side."""
        if not self._is_due(OUTSIDE_FRAME_S):
            return None
        return optics.expose(self._engine.render("outside"), _OUTSIDE_BRIGHTNESS)

    def truth(self, run: Run, limits: PlannerSettings) -> Truth:
        """From the engine's own link poses."""
        return truth_of(self.scene, run.states, limits, run.beliefs)

    def close(self) -> None:
        """Stop the engine."""
        self._engine.close()

    def __enter__(self) -> Self:
        self._engine = open_engine(self._engine_name, self.scene)
        self.state = self._engine.advance(self.scene.first_setpoints(), 0)
        return self

    def _move(self) -> State:
        before = self.driver.joints
        self.driver.advance(PERIOD_S)
        # The engine's servos all lag alike. This is what makes each move as the arm's joint does.
        aim = before - (self.driver.joints - before) / math.expm1(-PERIOD_S / JOINT_LAG_S)
        setpoints = np.append(aim, self.scene.tool_setpoints(self.played_s))
        return self._engine.advance(setpoints, round(PERIOD_S / STEP_S))

    def _expose(self) -> Exposure:
        image: Pixels = np.empty((0, 0, 3), np.uint8)
        if self.renders:
            image = self.scene.develop(self._engine.render("scope"), self.played_s)
        truth = self._ground_truth.observe(self.state, self.time_s) if self.gives_truth else None
        return Exposure(self.time_s, image, truth)
