"""The graphs of the runs without hardware: a replay, a simulation and a rehearsal."""

from collections.abc import Mapping
from typing import Any

from surgatt_ros.control.loop import LOOSE_TIMEOUT_S
from surgatt_ros.control.open_loop import loose_timing, open_loop_parameters
from surgatt_ros.data import topics
from surgatt_ros.data.files.parameters import Parameters as Files
from surgatt_ros.nodes.launch.graph import CONTROL, VISION, Graph, standard_graph
from surgatt_ros.nodes.virtual.camera import IMAGE_TOPIC
from surgatt_ros.sim.world import Parameters, loop_parameters

_LONGEST_TIMEOUT_S = 5.0  # That the nodes take.


def loosened(graph: Graph, timeout_s: float = LOOSE_TIMEOUT_S) -> Graph:
    """For a busy computer: each timeout that the graph does not give is this long."""
    planner, holder = loose_timing(timeout_s)
    joystick = {"joy_timeout_s": timeout_s}
    return graph.with_defaults({"planner": planner, "holder": holder, "joy_adapter": joystick})


def replay_graph(robot: str, tuning: Parameters, rate: float = 1.0, loose: bool = False) -> Graph:
    """The nodes that `tuning` names, and control on a virtual arm, for a player at this `rate`."""
    nodes = {name: dict(values) for name, values in tuning.items()}
    nodes |= open_loop_parameters(robot, tuning.get("planner", {}))
    nodes["holder"]["output_topic"] = topics.VIRTUAL_SETPOINTS
    graph = Graph(nodes)
    if loose or rate > 1:  # A clock that runs fast makes any computer a busy one.
        graph = loosened(graph, min(LOOSE_TIMEOUT_S * max(rate, 1.0), _LONGEST_TIMEOUT_S))
    rate_hz = graph.nodes["holder"].get("rate_hz", 100.0)
    return Graph(graph.nodes | {"virtual_arm": {"robot": robot, "rate_hz": rate_hz}})


def simulation_graph(simulator: Mapping[str, Any], tuning: Parameters) -> Graph:
    """The nodes that `tuning` names, and control in the world that `simulator` describes."""
    nodes = loop_parameters(simulator["robot"], tuning, simulator.get("arm", "realistic"))
    if simulator.get("ground_truth"):
        nodes = {name: values for name, values in nodes.items() if name not in VISION}
    return Graph(nodes | {"simulator": dict(simulator)})


def scope_of(tuning: Parameters) -> dict[str, Any]:
    """The simulator's parameters for a scope that is angled as the planner is told."""
    return {"scope_angle_deg": tuning["planner"].get("scope_angle_deg", 0.0)}


def rehearsal_graph(files: Files, mode: str = "", loose: bool = False) -> Graph:
    """That of robot.launch.py with a gamepad and the live view, on an emulator's camera."""
    graph = standard_graph(VISION + CONTROL, image=IMAGE_TOPIC, mode=mode, joy=True, view=True)
    graph = graph.with_defaults({name: files.get(name) for name in graph.nodes})
    return loosened(graph) if loose else graph
