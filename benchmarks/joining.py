"""Counts the faults of a replay on the shipped settings while other ROS programs come and go.

Each of those waits for a second or three, subscribes to the nodes, and ends, as a lab's tools do.
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import rclpy
from live import RESTLESS, ROBOT, VISION, as_source, there_and_back
from speed import load_frames
from surgatt_ros.msg import FovTarget, HolderStatus, PlannerStatus

from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.evaluation.runs.recording import summarise
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.replay import replay
from surgatt_ros.nodes.virtual.player import PlayerSettings

WATCHED = {
    topics.STATUS: PlannerStatus,
    topics.HOLDER_STATUS: HolderStatus,
    topics.TARGET: FovTarget,
}
LONGEST_VISIT_S = 5


def visit_until(end_s, seed):
    """Returns how often it came."""
    rng, visits = random.Random(seed), 0
    while time.monotonic() < end_s:
        with spinning(lambda: rclpy.create_node(f"visitor_{seed}")) as node:
            time.sleep(rng.uniform(1.2, 3.2))
            for topic, kind in WATCHED.items():
                node.create_subscription(kind, topic, lambda _: None, 10)
            time.sleep(0.5)
        visits += 1
        time.sleep(0.3)
    return visits


def visit(bag, seconds, programs):
    """Once the replay records, since only then would a new process inherit its domain."""
    deadline_s = time.monotonic() + 300
    while not bag.exists() and time.monotonic() < deadline_s:
        time.sleep(0.1)
    if not bag.exists():
        return 0
    ends_s = [time.monotonic() + seconds - LONGEST_VISIT_S] * programs
    with ProcessPoolExecutor(programs, multiprocessing.get_context("spawn")) as pool:
        return sum(pool.map(visit_until, ends_s, range(programs)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument("--programs", type=int, default=1, help="how many come and go at once")
    arguments = parser.parse_args()
    frames = there_and_back(load_frames(arguments.video, count=100))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        out, source = Path(folder), as_source(frames, 25, arguments.seconds)
        visits = thread.submit(visit, out / "bag", arguments.seconds, arguments.programs)
        replay(source, out, PlayerSettings(input=""), ROBOT, VISION | {"planner": RESTLESS}, False)
        summary = summarise(BagReader(out / "bag"))
    print(f"{visits.result()} visits. Faults: {summary['faults'] or 'none'}.")


if __name__ == "__main__":
    main()
