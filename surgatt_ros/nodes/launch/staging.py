"""Writes the files of a launch without hardware. Launch files cannot: they lack our libraries."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.data.files.parameters import ParameterFile, Parameters
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.launch.graph import CONTROL, Graph
from surgatt_ros.nodes.launch.setups import loosened, replay_graph, scope_of, simulation_graph
from surgatt_ros.sim.engines.gazebo_engine import write_world
from surgatt_ros.sim.simulation import SceneSettings

_ALWAYS_THE_USERS = ("mode", "use_sim_time")


def _for_replay(given: Namespace, files: Parameters) -> Graph:
    bits = files.get("perception").get("significant_bits", 16)  # It gets 8-bit frames.
    player = {"significant_bits": bits} | files.get("player")
    tuning = {"planner": files.get("planner"), "player": player}
    rate, loose = player.get("rate", 1.0), player.get("loose_timeouts", False)
    return replay_graph(given.robot, tuning, rate, loose)


def _for_simulation(given: Namespace, files: Parameters) -> Graph:
    tuning, own = {name: files.get(name) for name in CONTROL}, files.get("simulator")
    asked = {"robot": given.robot, "scenario": given.scenario, "seed": given.seed}
    shared = {name: own[name] for name in ("texture", "scope_angle_deg") if name in own}
    settings = SceneSettings.parse(scope_of(tuning) | shared | asked, "Argument")
    scene, simulator = settings.scene(), own | settings.model_dump(exclude={"pedal"})
    if given.job == "simulator":
        return loosened(simulation_graph(simulator, tuning))
    write_world(scene, given.folder)
    # Through ros_gz the setpoints go straight to servos that all lag alike.
    graph = loosened(simulation_graph(simulator | {"arm": "ideal"}, tuning))
    holder = Parameters([find_config("holder", "gazebo")]).get("holder")
    return Graph(graph.nodes | {"simulator": simulator}).with_defaults({"holder": holder})


_JOBS = {"replay": _for_replay, "simulator": _for_simulation, "ros_gz": _for_simulation}


def stage(given: Namespace) -> None:
    """Each node of the graph gets a file in place of the user's, which may wire a real arm."""
    files = Parameters(given.params, given.namespace)
    for node, values in _JOBS[given.job](given, files).nodes.items():
        own, file = files.get(node), ParameterFile()
        file.set(node, values | {name: own[name] for name in _ALWAYS_THE_USERS if name in own})
        file.write(given.folder / "parameters" / f"{node}.yaml")


def main() -> None:
    """The executable `surgatt_staging`."""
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
