"""What the simulator's tests share."""

import json
import os

import pytest

from surgatt_ros.data.files.resources import find_config
from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.errors import SurgattError
from surgatt_ros.sim.engines.gazebo_engine import find_gazebo
from surgatt_ros.sim.episode import Episode
from surgatt_ros.sim.simulation import SimulatorSettings
from surgatt_ros.sim.world import loop_parameters

ENGINES = ("mujoco", "gazebo")


def require(engine):
    """Skip a test of Gazebo where it is not installed, except in CI."""
    if engine == "gazebo" and not os.environ.get("SURGATT_REQUIRE_GAZEBO"):
        try:
            find_gazebo()
        except SurgattError:
            pytest.skip("Gazebo is not installed: run `make gazebo`.")


def changed_scenario(folder, name, **changes):
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(read_yaml(find_config("scenario", name)) | changes))
    return path


def play(scenario, planner, holder=(), **settings):
    """A whole run in this process, by default on the truth. Returns its episode and its plans."""
    settings = SimulatorSettings(**{"scenario": str(scenario), "ground_truth": True, **settings})
    with settings.world() as world:
        world.renders = not settings.ground_truth
        tuning = {"planner": planner, "holder": dict(holder)}
        episode = Episode(world, loop_parameters(settings.robot, tuning))
        plans = [episode.step() for _ in iter(lambda: world.is_over, True)]
    return episode, plans
