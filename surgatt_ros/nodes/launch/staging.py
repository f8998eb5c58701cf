"""Writes the files of a launch without hardware. Launch files cannot: they lack our libraries."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from surgatt_ros.data.files.parameters import ParameterFile, read_parameters
from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.launch import replay
from surgatt_ros.nodes.virtual.scene_node import SceneSettings
from surgatt_ros.sim import simulation
from surgatt_ros.sim.engines import gazebo_engine

Parameters = Mapping[str, Mapping[str, Any]]
_ALWAYS_THE_USERS = ("mode", "use_sim_time")


def _read(given: Namespace, node: str) -> dict[str, Any]:
    return read_parameters(given.params, node, given.namespace)


def _for_replay(given: Namespace) -> Parameters:
    player = _read(given, "player")
    rate, loose = player.get("rate", 1.0), player.get("loose_timeouts", False)
    arm = replay.arm_parameters(given.robot, rate, _read(given, "planner"), loose)
    bits = _read(given, "perception").get("significant_bits", 16)  # It gets 8-bit frames.
    return {**arm, "player": {"significant_bits": bits} | player}


def _for_simulation(given: Namespace) -> Parameters:
    own = _read(given, "simulator")
    asked = {"robot": given.robot, "scenario": given.scenario, "seed": given.seed}
    settings = SceneSettings.parse({**asked, "texture": own.get("texture", "")}, "Argument")
    scene, tuning = settings.scene(), {"planner": _read(given, "planner")}
    # Through ros_gz the setpoints go straight to servos that all lag alike.
    arm: Any = "ideal" if given.job == "ros_gz" else own.get("arm", "realistic")
    tuned = simulation.loop_parameters(
        given.robot, scene, tuning, given.params, given.namespace, arm
    )
    loose = simulation.arm_parameters(given.robot, scene, live=True, arm=arm)
    parameters = {node: values | tuned[node] for node, values in loose.items()}
    if given.job == "ros_gz":
        gazebo_engine.write_world(scene, given.folder)
        preset = share() / "config" / "holders" / "gazebo.yaml"
        parameters["holder"] |= read_parameters([preset], "holder")
    return {**parameters, "simulator": own | settings.model_dump(exclude={"pedal"})}


_JOBS = {"replay": _for_replay, "simulator": _for_simulation, "ros_gz": _for_simulation}


def stage(given: Namespace) -> None:
    """Some nodes get a file to read instead of the user's, which may be wired to a real arm."""
    for node, values in _JOBS[given.job](given).items():
        own, file = _read(given, node), ParameterFile()
        file.set(node, {**values, **{name: own[name] for name in _ALWAYS_THE_USERS if name in own}})
        file.write(given.folder / "parameters" / f"{node}.yaml")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=_JOBS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--params", type=Path, action="append", default=[])
    parser.add_argument("--namespace")
    for name in ("robot", "scenario", "seed"):
        parser.add_argument(f"--{name}", default=SceneSettings.model_fields[name].default)
    try:
        stage(parser.parse_args())
    except (SurgattError, OSError) as error:
        sys.exit(f"error: {error}")
