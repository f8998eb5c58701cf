"""Times the live graph, each node in its own process, under a camera that publishes raw frames.

python benchmarks/live.py [VIDEO] [--seconds N]
"""

import argparse
import math
import signal
import struct
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from rclpy.node import Node
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from speed import Stock, load_frames, timed
from std_msgs.msg import Header
from surgatt_ros.msg import FovTarget, HolderCommand
from tabulate import tabulate

from surgatt_ros.control.open_loop import VirtualPedal
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.replay import arm_parameters
from surgatt_ros.nodes.virtual.virtual_pedal import PedalLink

CAMERAS = (((854, 480), 25), ((1920, 1080), 30), ((1920, 1080), 60))
CONTROL_HZ, TURN_S = 100.0, 3.0
STOCK_WARM_UP_S = 2.0  # In its first second after the graph's turn, it is up to a quarter slower.


class Camera(Node):
    def __init__(self):
        super().__init__("camera")
        self.targets, self.latencies_ms = set(), {}
        self._images = self.create_publisher(Image, topics.RAW_IMAGE, NEWEST)
        self.create_subscription(FovTarget, topics.TARGET, self._on_target, RELIABLE)
        self.create_subscription(HolderCommand, topics.COMMAND, self._on_command, RELIABLE)
        self.create_timer(VirtualPedal.PERIOD_S, PedalLink(self, time.monotonic).work)

    def play(self, messages, fps, seconds):
        """Publish serialised frames with fresh stamps, and return those stamps.

        They slip by one control cycle in all, so that no run keeps a lucky phase to the planner.
        """
        start, stamps = time.monotonic(), []
        period_s = (1 + 1 / CONTROL_HZ / seconds) / fps
        for number, message in zip(range(round(fps * seconds)), cycle(messages)):
            time.sleep(max(0, start + number * period_s - time.monotonic()))
            stamps.append(time.time_ns())
            stamp = struct.pack("<iI", *divmod(stamps[-1], 10**9))
            self._images.publish(b"".join([message[:4], stamp, message[12:]]))
        return stamps

    def _on_target(self, message):
        self.targets.add(nanoseconds(message.header.stamp))

    def _on_command(self, message):
        stamp = nanoseconds(message.source_stamp)
        self.latencies_ms.setdefault(stamp, (time.time_ns() - stamp) / 1e6)


def serialised(frames):
    return [memoryview(serialize_message(to_image_message(frame, Header()))) for frame in frames]


def wait_for_target(camera, processes, messages):
    camera.targets.clear()
    while not camera.targets:
        camera.play(messages, 25, 0.08)
        processes.check()


def time_stock(stock, frames, processes):
    """With every node frozen, so that the baseline has all the cores."""
    # It warms up first, to keep the freeze under Fast DDS's health check of one second.
    warm_s = time.monotonic() + STOCK_WARM_UP_S
    while time.monotonic() < warm_s:
        stock(frames[0])
    for process in processes.running.values():
        process.send_signal(signal.SIGSTOP)
    try:
        return timed(stock, frames[:5])[1:]
    finally:
        for process in processes.running.values():
            process.send_signal(signal.SIGCONT)


def measure(camera, processes, stock, frames, fps, seconds):
    """The graph and the baseline take turns, so that a change in the computer's speed hits both."""
    messages, stamps, loads, stock_ms = serialised(frames), [], [], []
    for _ in range(math.ceil(seconds / TURN_S)):
        camera.play(messages, fps, 1)
        psutil.cpu_percent()
        stamps += camera.play(messages, fps, TURN_S)
        loads.append(psutil.cpu_percent())
        camera.play(messages, fps, 0.3)  # While the last results arrive.
        stock_ms += time_stock(stock, frames, processes)
        processes.check()
    late = [camera.latencies_ms[stamp] for stamp in stamps if stamp in camera.latencies_ms]
    processed = len(camera.targets.intersection(stamps))
    if not late:
        sys.exit(f"No command came for these frames. Targets: {processed}.")
    p50, p95 = np.percentile(late, (50, 95))
    perception = psutil.Process(processes.running["perception"].pid)
    return {
        "processed %": 100 * processed / len(stamps),
        "p50 ms": p50,
        "p95 ms": p95,
        "stock ms": np.median(stock_ms),
        "p95 / stock %": 100 * p95 / np.median(stock_ms),
        "last fifth's p50": np.median(late[-len(late) // 5 :]),
        "CPU %": np.mean(loads),
        "perception MB": perception.memory_info().rss / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="default: simulated frames")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    frames = {size: load_frames(arguments.video, size, 25) for size in dict(CAMERAS)}
    first = frames[CAMERAS[0][0]]
    stock = Stock("cpu")
    nodes = {name: p | {"rate_hz": CONTROL_HZ} for name, p in arm_parameters("lbr_med7").items()}
    nodes = {"perception": {}, "intent": {}, **nodes}
    rows = []
    with private_domain(), tempfile.TemporaryDirectory() as logs, spinning(Camera) as camera:
        with NodeProcesses(Path(logs)) as processes:  # Fills the cache.
            processes.start("perception", {})
            wait_for_target(camera, processes, serialised(first))
        with NodeProcesses(Path(logs)) as processes:
            started = time.monotonic()
            for name, parameters in nodes.items():
                processes.start(name, parameters)
            wait_for_target(camera, processes, serialised(first))
            start_s = time.monotonic() - started
            camera.play(serialised(first), 25, 15)  # The intent node starts last.
            for size, fps in CAMERAS:
                figures = measure(camera, processes, stock, frames[size], fps, arguments.seconds)
                rows.append({"Camera": f"{size[0]}x{size[1]} at {fps}", **figures})
    print(tabulate(rows, "keys", floatfmt=".1f"))
    command = [Path(sys.executable).with_name("surgatt"), "--help"]
    help_ms = timed(lambda _: subprocess.run(command, check=True, capture_output=True), range(5))
    print(f"\nFrom starting every node to the first target: {start_s:.1f} s")
    print(f"surgatt --help: {np.median(help_ms) / 1e3:.2f} s")


if __name__ == "__main__":
    main()
