"""Plays frames through the live graph, with a virtual arm and pedal, and records a bag."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rclpy.time import Time
from sensor_msgs.msg import TimeReference
from tqdm import tqdm

from surgatt_ros.control.open_loop import RATE_HZ, control_parameters
from surgatt_ros.data import topics
from surgatt_ros.data.files.outputs import OutputFolder
from surgatt_ros.data.frames.sources import Source
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.hosting import interruptible, spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.recorder import Recorder
from surgatt_ros.nodes.virtual.player import PlayerNode, PlayerSettings
from surgatt_ros.nodes.virtual.virtual_arm import COMMAND_TOPIC

_UNUSED = (topics.JOG, topics.CAMERA_INFO, topics.SHADOW_COMMAND)


class ReplayNode(PlayerNode):
    def __init__(self, settings: PlayerSettings) -> None:
        super().__init__(settings)
        self.recorder = Recorder(self, {topics.FRAME: TimeReference}, _UNUSED, self.now_ns)
        self.recorder.note("player", settings.model_dump())

    def is_connected(self) -> bool:
        publishing = all(s.get_publisher_count() for s in self.recorder.subscriptions.values())
        return publishing and self.watchers() >= {"perception", "intent"}


def arm_parameters(
    robot: str, rate: float = 1.0, tuning: Mapping[str, Any] | None = None
) -> dict[str, dict[str, Any]]:
    """Those of the planner, the holder and the virtual arm."""
    planner, holder = control_parameters(robot, tuning, rate)
    return {
        "planner": planner,
        "holder": holder | {"output_topic": COMMAND_TOPIC},
        "virtual_arm": {"robot": robot, "rate_hz": RATE_HZ},
    }


def replay(
    source: Source,
    out: OutputFolder,
    settings: PlayerSettings,
    robot: str,
    parameters: Mapping[str, Mapping[str, Any]],
) -> bool:
    """Write `bag/` and `logs/`. Returns False if interrupted; the bag is whole even then."""
    nodes = {**parameters, **arm_parameters(robot, settings.rate, parameters.get("planner"))}
    with ExitStack() as stack:
        stop = stack.enter_context(interruptible())
        domain = stack.enter_context(private_domain())
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surgatt")))
        processes = stack.enter_context(NodeProcesses(logs))
        tqdm.write(f"Starting the nodes, on ROS_DOMAIN_ID={domain}.")
        for name, values in nodes.items():
            processes.start(name, {**values, "use_sim_time": settings.rate != 1})
        node = stack.enter_context(spinning(lambda: ReplayNode(settings)))

        def is_ready() -> bool:
            processes.check()
            return node.is_connected()

        node.wait_until(is_ready, stop)
        if stop.is_set():
            raise KeyboardInterrupt

        folder = out.create()
        stack.callback(shutil.copytree, logs, folder / "logs")
        recorder = stack.enter_context(node.recorder.open(folder / "bag"))
        is_whole = not (settings.start or settings.duration or settings.loop)
        total = source.count if is_whole else None
        played = tqdm(node.play(source, stop), "Playing", total, unit="frame", disable=None)
        for lap, frame, header in played:
            time_ref = Time(seconds=frame.time_s).to_msg()
            shown = TimeReference(header=header, time_ref=time_ref, source=str(frame.number))
            recorder.write(topics.FRAME, shown, node.shown_ns)
            if lap:  # The same pictures again would only fill the disk.
                recorder.left_out = (topics.HEATMAP,)
            else:
                recorder.write_frame(frame.image, header)
            processes.check()
            if recorder.problem:
                raise SurgattError(recorder.problem)
        return not stop.is_set()
