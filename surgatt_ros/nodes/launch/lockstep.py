"""A closed loop of the real nodes, over their real topics, that steps on simulated time.

They share one process, where Fast DDS delivers a message before `publish` returns. So each node
in turn can finish its work before the next begins, and a slow computer changes no result.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from tqdm import tqdm

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.base import BaseNode
from surgatt_ros.nodes.common.hosting import interruptible
from surgatt_ros.nodes.common.images import to_bytes
from surgatt_ros.nodes.holder import HolderNode
from surgatt_ros.nodes.intent import IntentNode
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.view import start_view
from surgatt_ros.nodes.perception import PerceptionNode
from surgatt_ros.nodes.planner import PlannerNode
from surgatt_ros.nodes.recorder import Recorder
from surgatt_ros.nodes.virtual.simulator import SimulatorNode
from surgatt_ros.sim.film import OUTSIDE_TOPIC
from surgatt_ros.sim.scene.world import State

_DISCOVERY_TIMEOUT_S = 60.0


class Run(NamedTuple):
    states: list[State]
    """The engine's, in each cycle."""
    depths_m: dict[int, float | None]
    """The planner's estimate, in each cycle that brought it a frame."""


class Turn:
    """Calling it runs a node until it has nothing left to do."""

    def __init__(self, node: Node) -> None:
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(node)

    def __call__(self) -> None:
        was_busy = False
        while True:
            try:
                callback, _, _ = self.executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                # That ends one look. A timer that its /clock made due shows only in the next.
                if not was_busy:
                    return
                was_busy = False
                continue
            was_busy = True
            callback()
            if error := callback.exception():
                raise error


def run_lockstep(parameters: Mapping[str, Mapping[str, Any]], folder: Path) -> Run:
    """Play the scenario once into `bag/`.

    `parameters` are each node's. If the console is among them, the live view is served.
    Ctrl-C ends the run early, with a whole bag.
    """
    with ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        stack.enter_context(_ros(parameters))
        tqdm.write(f"Starting the nodes, on ROS_DOMAIN_ID={domain}.")
        if "console" in parameters:
            logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surgatt")))
            start_view(stack.enter_context(NodeProcesses(logs)), parameters["console"])

        def start(make: Callable[[], BaseNode]) -> Turn:
            stack.callback((node := make()).destroy_node)
            stack.callback(node.close)
            stack.callback((turn := Turn(node)).executor.shutdown)
            return turn

        control = [start(PlannerNode), start(HolderNode), start(lambda: SimulatorNode(paced=False))]
        (planner,), _, (simulator,) = (turn.executor.get_nodes() for turn in control)
        seeing = (
            [] if simulator.settings.ground_truth else [start(PerceptionNode), start(IntentNode)]
        )
        recorder = Recorder(simulator, {OUTSIDE_TOPIC: CompressedImage}, now_ns=simulator.now_ns)
        recorder.note("simulator", simulator.settings.model_dump())
        deadline = time.monotonic() + _DISCOVERY_TIMEOUT_S
        while len(recorder.noted) < len(seeing + control) or not simulator.surgeon.is_heard:
            for turn in seeing + control:
                turn()
            if time.monotonic() > deadline:
                raise SurgattError("The nodes did not find each other. Try `surgatt doctor`.")
            time.sleep(0.02)

        stop = stack.enter_context(interruptible())
        stack.enter_context(recorder.open(folder / "bag"))
        simulation = simulator.simulation
        states, depths_m = run = Run([simulation.state], {})
        cycles = round(simulation.scene.scenario.duration_s / PERIOD_S)
        for _ in tqdm(range(cycles), "Simulating", unit="cycle", disable=None):
            exposure = simulator.step()
            states.append(simulation.state)
            if exposure:
                recorder.write_frame(exposure.image, simulator.header(exposure.time_s))
            if (outside := simulation.outside_view()) is not None:
                jpeg = to_bytes(cv2.imencode(".jpg", outside)[1])
                header = simulator.header(simulation.time_s, "outside")
                recorder.write(
                    OUTSIDE_TOPIC, CompressedImage(header=header, format="jpeg", data=jpeg)
                )
            for turn in (seeing if exposure else []) + control:
                turn()
            if exposure:
                depths_m[len(states) - 1] = planner.depth_m
            if recorder.problem or stop.is_set():
                break
    if recorder.problem:
        raise SurgattError(recorder.problem)
    return run


@contextmanager
def _ros(parameters: Mapping[str, Mapping[str, Any]]) -> Iterator[None]:
    """Call inside `private_domain`, which puts the environment back."""
    os.environ.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp", RMW_FASTRTPS_PUBLICATION_MODE="SYNCHRONOUS"
    )
    document = {
        name: {"ros__parameters": {**values, "use_sim_time": True}}
        for name, values in parameters.items()
    }
    with tempfile.TemporaryDirectory(prefix="surgatt") as folder:
        path = Path(folder, "parameters.yaml")
        path.write_text(yaml.dump(document, Dumper=_NoAliases, allow_unicode=True), "utf-8")
        # The nodes warn by the wall clock, which means nothing here. The bag has their diagnostics.
        options = [
            "--params-file",
            str(path),
            "--log-level",
            "error",
            "--disable-external-lib-logs",
        ]
        rclpy.init(args=["--ros-args", *options], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True
