"""A graph of the real nodes, over their real topics, that steps on a world's simulated time.

They share one process, where Fast DDS delivers a message before `publish` returns. So each node
in turn can finish its work before the next begins, and a slow computer changes no result.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from tqdm import tqdm

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.data.files.parameters import ParameterFile
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs.recording import OUTSIDE_TOPIC
from surgatt_ros.nodes.common.base import BaseNode
from surgatt_ros.nodes.common.hosting import interruptible
from surgatt_ros.nodes.common.images import to_bytes
from surgatt_ros.nodes.holder import HolderNode
from surgatt_ros.nodes.intent import IntentNode
from surgatt_ros.nodes.launch.graph import Graph
from surgatt_ros.nodes.launch.processes import private_processes
from surgatt_ros.nodes.perception import PerceptionNode
from surgatt_ros.nodes.planner import PlannerNode
from surgatt_ros.nodes.recorder import Recorder
from surgatt_ros.nodes.virtual.simulator import SimulatorNode
from surgatt_ros.sim.world import Belief, Exposure, Run, World

_VISION = {"perception": PerceptionNode, "intent": IntentNode}
_DISCOVERY_TIMEOUT_S = 60.0  # It takes under a second on an idle computer.


class _Turn:
    """Calling it runs a node until it has nothing left to do."""

    def __init__(self, node: BaseNode, stack: ExitStack) -> None:
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        for end in (node.destroy_node, node.close, self._executor.shutdown):
            stack.callback(end)

    def __call__(self) -> None:
        was_busy = False
        while True:
            try:
                callback, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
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


def run_lockstep(graph: Graph, world: World, bag: Path) -> Run:
    """Play the world once. Ctrl-C ends the run early, with a whole bag."""
    with ExitStack() as stack:
        # The live view keeps to the wall clock, so it has a process of its own.
        view = {name: values for name, values in graph.nodes.items() if name == "console"}
        stack.enter_context(private_processes(Graph(view)))
        stack.enter_context(_ros(graph))
        planner = PlannerNode(is_stepped=True)
        control = [_Turn(planner, stack), _Turn(HolderNode(), stack)]
        control.append(_Turn(simulator := SimulatorNode(world), stack))
        seeing = [_Turn(make(), stack) for name, make in _VISION.items() if name in graph.nodes]
        recorder = Recorder(simulator, {OUTSIDE_TOPIC: CompressedImage}, now_ns=simulator.now_ns)
        recorder.note("simulator", graph.nodes["simulator"])
        turns, surgeon = seeing + control, simulator.surgeon
        assert surgeon
        _discover(turns, lambda: len(recorder.noted) == len(turns) and surgeon.is_heard)

        stop = stack.enter_context(interruptible())
        stack.enter_context(recorder.open(bag))
        cycles = round(world.duration_s / PERIOD_S)
        progress = stack.enter_context(tqdm(None, "Simulating", cycles, unit="cycle", disable=None))
        run = Run([world.state], {})
        while not (world.is_over or recorder.problem or stop.is_set()):
            exposure = simulator.step()
            run.states.append(world.state)
            if exposure:
                recorder.write_frame(exposure.image, simulator.header(exposure.time_s))
                if own := planner.planner.own_policy:
                    own.picture_source = partial(_picture, exposure, graph)
            if (outside := world.outside_view()) is not None:
                view_message = CompressedImage(header=simulator.header(world.time_s, "outside"))
                view_message.format = "jpeg"
                view_message.data = to_bytes(cv2.imencode(".jpg", outside)[1])
                recorder.write(OUTSIDE_TOPIC, view_message)
            for turn in turns if exposure else control:
                turn()
            if exposure:
                run.beliefs[world.cycles] = Belief.of(planner.planner)
            progress.update()
    if recorder.problem:
        raise SurgattError(recorder.problem)
    return run


def _picture(exposure: Exposure, graph: Graph) -> Pixels:
    """As perception cuts it."""
    given = graph.nodes.get("perception", {})
    framing = Framing.parse({name: given[name] for name in Framing.model_fields if name in given})
    return cut_picture(exposure.image, framing).pixels


def _discover(turns: list[_Turn], is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _DISCOVERY_TIMEOUT_S
    while not is_done():
        for turn in turns:
            turn()
        if time.monotonic() > deadline:
            raise SurgattError("The nodes did not find each other. Try `surgatt doctor`.")
        time.sleep(0.02)


@contextmanager
def _ros(graph: Graph) -> Iterator[None]:
    """Call inside `private_domain`, which puts the environment back."""
    os.environ.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp", RMW_FASTRTPS_PUBLICATION_MODE="SYNCHRONOUS"
    )
    file = ParameterFile()
    for name, values in graph.nodes.items():
        file.set(name, values | {"use_sim_time": True})
    with tempfile.TemporaryDirectory(prefix="surgatt") as folder:
        file.write(path := Path(folder, "parameters.yaml"))
        # The nodes warn by the wall clock, which means nothing here. The bag has their diagnostics.
        quiet = ["--log-level", "error", "--disable-external-lib-logs"]
        arguments = ["--ros-args", "--params-file", str(path), *quiet]
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()
