"""Plays frames through the live graph, with a virtual arm and pedal, and records a bag."""

import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.time import Time
from sensor_msgs.msg import TimeReference
from std_msgs.msg import Float64MultiArray
from tqdm import tqdm

from surgatt_ros.data import topics
from surgatt_ros.data.frames.sources import Source
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.base import EVERY, take
from surgatt_ros.nodes.common.hosting import interruptible, spinning
from surgatt_ros.nodes.launch.processes import private_processes
from surgatt_ros.nodes.launch.setups import replay_graph
from surgatt_ros.nodes.recorder import Recorder
from surgatt_ros.nodes.virtual.player import PlayerNode, PlayerSettings

_UNUSED = (topics.JOG, topics.CAMERA_INFO, topics.SHADOW_COMMAND)
_RECORDING_PERIOD_S = 0.5  # Between frames that are far apart. Otherwise it is after each.


class ReplayNode(PlayerNode):
    """A player that also records, between two frames."""

    def __init__(self, settings: PlayerSettings) -> None:
        super().__init__(settings)
        written = {topics.FRAME: TimeReference, topics.VIRTUAL_SETPOINTS: Float64MultiArray}
        self.recorder = Recorder(self, written, _UNUSED, self.now_ns)
        setpoints = self.create_subscription(
            Float64MultiArray, topics.VIRTUAL_SETPOINTS, lambda _: None, EVERY, raw=True
        )
        self._recorded = self.recorder.subscriptions | {topics.VIRTUAL_SETPOINTS: setpoints}
        for subscription in self._recorded.values():
            self.stop_waking_for(subscription)
        self.create_timer(_RECORDING_PERIOD_S, self.record, clock=self._steady_clock)
        self.recorder.note("player", settings.model_dump())

    def record(self) -> None:
        """Write what has gathered, each message under the time when it was published."""
        gathered = [
            (self.at_wall_time(info["source_timestamp"]), topic, data)
            for topic, subscription in self._recorded.items()
            for data, info in iter(partial(take, subscription), None)
        ]
        for time_ns, topic, data in sorted(gathered):
            self.recorder.write(topic, data, time_ns)

    def is_connected(self) -> bool:
        """Whether every node is up."""
        publishing = all(s.get_publisher_count() for s in self.recorder.subscriptions.values())
        return publishing and "perception" in self.watchers()


def _keep_logs(logs: Path, place: Path) -> None:
    with suppress(OSError):  # On a full disk, this must not hide why the replay stopped.
        shutil.copytree(logs, place)


def replay(
    source: Source,
    folder: Path,
    settings: PlayerSettings,
    robot: str,
    parameters: Mapping[str, Mapping[str, Any]],
    keep_frames: bool = True,
    bag: Path | None = None,
) -> dict[str, Any]:
    """Write `logs/`, and `bag/` there or at `bag`. Both are whole even after Ctrl-C.

    `parameters` are each node's. If the console is among them, the live view is served.

    Returns the keys of `summary.json` that the bag does not hold.
    """
    graph = replay_graph(robot, parameters, settings.rate, settings.loose_timeouts)
    clock = {"use_sim_time": settings.rate != 1}
    graph = graph.with_defaults({name: clock for name in graph.nodes if name != "console"})
    with ExitStack() as stack:
        stop = stack.enter_context(interruptible())
        processes = stack.enter_context(private_processes(graph))
        node = stack.enter_context(spinning(lambda: ReplayNode(settings)))

        def is_ready() -> bool:
            processes.check()
            return node.is_connected()

        node.wait_until(is_ready, stop)
        if stop.is_set():
            raise KeyboardInterrupt

        stack.callback(_keep_logs, processes.folder, folder / "logs")
        node.record()  # Into nothing: it is from before the start.
        recorder = stack.enter_context(node.recorder.open(bag or folder / "bag"))
        stack.callback(node.record)
        is_whole = not (settings.start or settings.duration or settings.loop)
        total = source.count if is_whole else None
        played = tqdm(node.play(source, stop), "Playing", total, unit="frame", disable=None)
        started_s, used_s, lap = time.monotonic(), processes.cpu_s(), 0
        for lap, frame, header in played:
            time_ref = Time(seconds=frame.time_s).to_msg()
            shown = TimeReference(header=header, time_ref=time_ref, source=str(frame.number))
            recorder.write(topics.FRAME, shown, node.shown_ns)
            if lap:  # The same pictures again would only fill the disk.
                recorder.left_out = (topics.HEATMAP,)
            elif keep_frames:
                recorder.write_frame(frame.image, header)
            node.record()
            processes.check()
            if recorder.problem:
                raise SurgattError(recorder.problem)
        per_cent = 100 / (time.monotonic() - started_s)
        summary = {
            "loop": "open",
            **({"laps": lap} if settings.loop else {}),
            "interrupted": stop.is_set() and not settings.loop,  # Ctrl-C is how a loop ends.
            "rate_hz": graph.nodes["virtual_arm"]["rate_hz"],
            "timeouts": "loose" if "joints_timeout_s" in graph.nodes["holder"] else "default",
            "cpu_percent": {
                name: round((s - used_s[name]) * per_cent, 1)
                for name, s in processes.cpu_s().items()
            },
        }
    if recorder.problem:  # The disk may fill as the bag is closed.
        raise SurgattError(recorder.problem)
    return summary
