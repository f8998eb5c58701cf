"""A long looping replay on the shipped settings: faults, gaps, and growth of memory or latency."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from live import RESTLESS, there_and_back
from speed import load_frames
from tabulate import tabulate

from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.text import read_json
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.evaluation.runs.latency import LatencyMeter
from surgatt_ros.evaluation.runs.trial import RunBag

WARM_UP_SHARE, WINDOW_SHARE = 0.1, 0.2
FPS, LAP_S = 25, 16
MAX_MEMORY_GROWTH, MAX_LATENCY_GROWTH = 0.05, 0.2


def write_lap(video, path):
    """The first seconds, and then those upside down, so that the arm keeps moving."""
    with VideoWriter(path, FPS) as writer:
        for frame in there_and_back(load_frames(video, count=round(LAP_S * FPS / 2))):
            writer.write(frame)
    (tuning := path.with_suffix(".yaml")).write_text(f"planner: {{ros__parameters: {RESTLESS}}}")
    return path, "--params", tuning


def family(replay):
    """The replay's processes, by name."""
    nodes = {child.cmdline()[2].split(".")[-1]: child for child in replay.children()}
    return nodes | {"player and recorder": replay}


def play(lap, out, quiet_s, seconds):
    """Each process's resident memory in MiB, and its load in % of a core, as rows with seconds."""
    command = [
        sys.executable,
        "-m",
        "surgatt_ros.cli.main",
        "replay",
        *lap,
        "--loop",
        "--out",
        out,
    ]
    memory, loads, start, hog = defaultdict(list), defaultdict(list), None, None
    with ExitStack() as stack, subprocess.Popen(command, stdout=subprocess.DEVNULL) as replay:
        while start is None or time.monotonic() - start < seconds:
            time.sleep(2)
            if replay.poll() is not None:
                sys.exit(f"The replay ended by itself, with status {replay.returncode}.")
            if start and not hog and time.monotonic() - start > quiet_s:
                hog = subprocess.Popen(
                    [sys.executable, "-c", "while 1: pass"], start_new_session=True
                )
                stack.callback(hog.kill)
            if (out / "bag").exists():
                if start is None:
                    start, processes = time.monotonic(), family(psutil.Process(replay.pid))
                second = time.monotonic() - start
                for name, process in processes.items():
                    memory[name].append((second, process.memory_info().rss / 2**20))
                    loads[name].append((second, process.cpu_percent()))
        replay.send_signal(signal.SIGINT)
    if replay.returncode:
        sys.exit(f"The replay ended with status {replay.returncode}.")
    return memory, loads


def read(bag):
    """Rows of seconds and latency, the longest silence of each stream, and the faults."""
    meter, latencies, heard, gaps, first = LatencyMeter(), [], {}, defaultdict(float), None
    streams = (topics.FRAME, topics.TARGET, topics.COMMAND, topics.HOLDER_STATUS, topics.STATUS)
    faults, was_fault = [], False
    for topic, time_ns, message in RunBag(BagReader(bag)).messages(streams):
        first = first or time_ns
        heard[topic] = second = (time_ns - first) / 1e9
        for name in heard:
            gaps[name] = max(gaps[name], second - heard[name])
        if topic == topics.STATUS:
            is_fault = message.state == message.FAULT
            faults += [(second, message.reason)] * (is_fault and not was_fault)
            was_fault = is_fault
        if ms := dict(meter.feed(topic, time_ns, message)).get("image_to_command"):
            latencies.append((second, ms))
    return latencies, gaps, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    what = "after those, with another process that keeps one core busy"
    parser.add_argument("--busy-minutes", type=float, default=10, help=what)
    arguments = parser.parse_args()
    seconds = 60 * arguments.minutes
    # Whole laps, so that both windows hold the same pictures.
    warm_s, window_s = (
        LAP_S * max(1, share * seconds // LAP_S) for share in (WARM_UP_SHARE, WINDOW_SHARE)
    )
    if warm_s + 2 * window_s > seconds:
        parser.error(f"three laps need --minutes {LAP_S / 20:.1f} or more")
    print(describe_computer())
    with tempfile.TemporaryDirectory() as scratch:
        out, lap = Path(scratch, "out"), write_lap(arguments.video, Path(scratch, "lap.mp4"))
        memory, loads = play(lap, out, seconds, seconds + 60 * arguments.busy_minutes)
        latencies, gaps, faults = read(out / "bag")
        summary = read_json(out / "summary.json")
        size_mib = sum(file.stat().st_size for file in (out / "bag").iterdir()) / 2**20

    def row(name, samples, statistic, limit=None):
        times, values = np.array(samples).T
        early, late = (
            statistic(values[(start <= times) & (times < start + window_s)])
            for start in (warm_s, seconds - window_s)
        )
        return name, early, late, 100 * (late / early - 1), limit and bool(late / early - 1 < limit)

    rows = [row(f"{name}, MiB", mib, np.median, MAX_MEMORY_GROWTH) for name, mib in memory.items()]
    rows.append(row("p95 latency, ms", latencies, partial(np.percentile, q=95), MAX_LATENCY_GROWTH))
    # The virtual arm does the same work in every cycle, so its load shows the computer's own drift.
    drifts = [row(f"{name}, % of a core", load, np.mean) for name, load in loads.items()]
    print(f"Windows of {window_s:.0f} s: after a warm-up of {warm_s:.0f} s, and at the end.")
    print(tabulate(rows + drifts, ["", "early", "late", "growth, %", "passes"], floatfmt=".1f"))
    print("Longest silence:", ", ".join(f"{name} {gap:.2f} s" for name, gap in gaps.items()))
    print(
        f"No crash. {summary['frames_processed']} of {summary['frames_in']} frames processed. "
        f"Faults: {summary['faults'] or 'none'}. The bag took {size_mib:.0f} MiB."
    )
    print(
        f"The arm moved in {summary['moving_fraction']:.0%} of the cycles. "
        f"The longest gap between setpoints: {summary['setpoint_gap_max_ms']} ms."
    )
    for second, reason in faults:
        print(f"At {second / 60:.1f} min: {reason}")
    sys.exit(bool(faults) or not all(passes for *_, passes in rows))


if __name__ == "__main__":
    main()
