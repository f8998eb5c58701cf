"""Times the live graph on its shipped settings: a replay with every node, and a moving arm.

python benchmarks/live.py [VIDEO] [--seconds N] [--view]
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import nullcontext
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from browser import PORT, watching
from speed import load_frames, timed
from surgatt_ros.msg import FovTarget
from tabulate import tabulate

from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.sources import Frame, Source
from surgatt_ros.evaluation.runs.recording import summarise
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.replay import replay
from surgatt_ros.nodes.launch.setups import replay_graph
from surgatt_ros.nodes.virtual.player import PlayerNode, PlayerSettings

CAMERAS = (((854, 480), 25), ((1920, 1080), 30), ((1920, 1080), 60))
ROBOT, VISION = "lbr_med7", {"perception": {}, "intent": {}}
# A recording cannot answer the arm. With no dead zone, the arm moves whenever there is a target.
RESTLESS = {"start_error": 0.002, "stop_error": 0.001}
ALONE = """
import sys, numpy, speed
frames = speed.load_frames(sys.argv[1] and speed.Path(sys.argv[1]), count=25) * 3
for name in ("ours", "stock"):
    print(numpy.median(speed.timed(speed.make(name, "cpu", ""), frames)[25:]))
"""


def there_and_back(frames):
    """Then upside down, so that the arm comes back and never rests at the edge of its cone."""
    return frames + [cv2.rotate(frame, cv2.ROTATE_180) for frame in frames]


def as_source(frames, fps, seconds):
    count = round(fps * seconds)
    played = [Frame(n, n / fps, image) for n, image in enumerate(islice(cycle(frames), count))]
    return Source(count, fps, lambda _=0.0: iter(played))


def alone_ms(video):
    """Our offline time for a frame, and the stock baseline's, with nothing else running."""
    command = [sys.executable, "-c", ALONE, str(video.resolve()) if video else ""]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    return np.array(printed.split()[-2:], float)


def measure(source, is_watched=False):
    """Encoding 1080p frames for the bag would slow the camera, so those are left out of it."""
    is_small = next(source.frames()).image.shape[0] < 1080
    with tempfile.TemporaryDirectory() as folder:
        out, settings = Path(folder), PlayerSettings(input="")
        nodes = VISION | {"planner": RESTLESS} | ({"console": {"port": PORT}} if is_watched else {})
        with watching() if is_watched else nullcontext([]) as pictures:
            run = replay(source, out, settings, ROBOT, nodes, is_small)
        summary = summarise(bag := BagReader(out / "bag"))
        shown_ns = [time_ns for _, time_ns, _ in bag.messages([f"/{topics.FRAME}"])]
    latency, cpu = summary["setpoint_latency_ms"], run["cpu_percent"]
    return {
        "frames a second, as published": 1e9 / np.mean(np.diff(shown_ns)),
        "processed %": 100 * summary["frames_processed"] / summary["frames_in"],
        "shown on a page %": 100 * sum(pictures) / summary["frames_in"],
        "moving %": 100 * summary["moving_fraction"],
        "image to setpoint, p50 ms": latency["p50"],
        "image to setpoint, p95 ms": latency["p95"],
        "in perception, p50 ms": summary["perception_ms"]["p50"],
        "longest gap ms": summary["setpoint_gap_max_ms"],
        "faults": ", ".join(f"{n} {why}" for why, n in summary["faults"].items()) or "none",
        **{f"{node}, % of a core": value for node, value in cpu.items()},
        "planner, holder and intent %": cpu["planner"] + cpu["holder"] + cpu["intent"],
    }


def first_target_s(source):
    """From starting every node, under a camera that is already running."""
    heard, settings = threading.Event(), PlayerSettings(input="", loop=True)
    with (
        private_domain(),
        tempfile.TemporaryDirectory() as logs,
        spinning(lambda: PlayerNode(settings)) as camera,
        NodeProcesses(Path(logs)) as processes,
    ):
        camera.create_subscription(FovTarget, topics.TARGET, lambda _: heard.set(), NEWEST)
        started_s = time.monotonic()
        for name, parameters in replay_graph(ROBOT, VISION).nodes.items():
            processes.start(name, parameters)
        for _ in camera.play(source, threading.Event()):
            processes.check()
            if heard.is_set():
                break
        return time.monotonic() - started_s


def shown(value):
    return value if isinstance(value, str | None) else f"{value:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="default: simulated frames")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--view", action="store_true", help="with the live view open in Chromium")
    arguments = parser.parse_args()
    columns, alone = {}, [alone_ms(arguments.video)]
    for size, fps in CAMERAS:
        frames = there_and_back(load_frames(arguments.video, size, 100))
        columns[f"{size[0]}x{size[1]} at {fps}"] = measure(
            as_source(frames, fps, arguments.seconds), arguments.view
        )
        if len(columns) == 1:
            alone.append(alone_ms(arguments.video))
            start_s = first_target_s(as_source(frames, fps, 8))
    first = next(iter(columns.values()))
    rows = [[name, *(shown(column[name]) for column in columns.values())] for name in first]
    print(tabulate(rows, ["", *columns], disable_numparse=True))
    ours_ms, stock_ms = np.mean(alone, axis=0)
    p50, p95 = (first[f"image to setpoint, {name} ms"] for name in ("p50", "p95"))
    command = [Path(sys.executable).with_name("surgatt"), "--help"]
    help_ms = timed(lambda _: subprocess.run(command, check=True, capture_output=True), range(5))
    print(
        f"\nAlone, around the first camera: ours {ours_ms:.1f} ms, stock {stock_ms:.1f} ms\n"
        f"Its p50 is {p50 - ours_ms:.1f} ms over ours, and its p95 {p95 / stock_ms:.0%} of stock\n"
        f"From starting every node to the first target: {start_s:.1f} s\n"
        f"surgatt --help: {np.median(help_ms) / 1e3:.2f} s"
    )


if __name__ == "__main__":
    main()
