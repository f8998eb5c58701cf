"""A long looping replay: crashes, stalls, and the growth of each node's memory and of latency."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
from tabulate import tabulate

from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.data import topics
from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.text import read_json
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.evaluation.runs.trial import LatencyMeter, RunBag

WARM_UP_SHARE, WINDOW_SHARE = 0.1, 0.2
MAX_MEMORY_GROWTH, MAX_LATENCY_GROWTH, STALL_S = 0.05, 0.2, 1.0


def play(video, out, seconds):
    """Each process's resident memory, as rows of seconds and MiB."""
    command = [
        sys.executable,
        "-m",
        "surgatt_ros.cli.main",
        "replay",
        video,
        "--loop",
        "--out",
        out,
    ]
    memory, start = defaultdict(list), None
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as replay:
        while start is None or time.monotonic() - start < seconds:
            time.sleep(2)
            if replay.poll() is not None:
                sys.exit(f"The replay ended by itself, with status {replay.returncode}.")
            if (out / "bag").exists():
                start, parent = start or time.monotonic(), psutil.Process(replay.pid)
                nodes = {child.cmdline()[2].split(".")[-1]: child for child in parent.children()}
                for name, process in {**nodes, "player and recorder": parent}.items():
                    memory[name].append(
                        (time.monotonic() - start, process.memory_info().rss / 2**20)
                    )
        replay.send_signal(signal.SIGINT)
    if replay.returncode:
        sys.exit(f"The replay ended with status {replay.returncode}.")
    return memory


def read(bag):
    """Rows of seconds and latency, and the longest silence of each stream."""
    meter, latencies, heard, gaps, first = LatencyMeter(), [], {}, defaultdict(float), None
    streams = (topics.FRAME, topics.TARGET, topics.COMMAND, topics.HOLDER_STATUS)
    for topic, time_ns, message in RunBag(BagReader(bag)).messages(streams):
        first = first or time_ns
        heard[topic] = second = (time_ns - first) / 1e9
        for name in heard:
            gaps[name] = max(gaps[name], second - heard[name])
        if ms := dict(meter.feed(topic, time_ns, message)).get("image_to_command"):
            latencies.append((second, ms))
    return latencies, gaps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    source, seconds = open_source(arguments.video), 60 * arguments.minutes
    # Whole laps, so that both windows hold the same pictures.
    lap_s = source.count / source.fps
    warm_s, window_s = (
        lap_s * max(1, share * seconds // lap_s) for share in (WARM_UP_SHARE, WINDOW_SHARE)
    )
    if warm_s + 2 * window_s > seconds:
        parser.error(f"three laps of this video need --minutes {lap_s / 20:.1f} or more")
    print(describe_computer())
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        memory = play(arguments.video, out, seconds)
        latencies, gaps = read(out / "bag")
        summary = read_json(out / "summary.json")
        size_mib = sum(file.stat().st_size for file in (out / "bag").iterdir()) / 2**20

    def row(name, samples, percentile, limit):
        times, values = np.array(samples).T
        early, late = (
            np.percentile(values[(start <= times) & (times < start + window_s)], percentile)
            for start in (warm_s, seconds - window_s)
        )
        return name, early, late, 100 * (late / early - 1), bool(late / early - 1 < limit)

    rows = [row(f"{name}, MiB", samples, 50, MAX_MEMORY_GROWTH) for name, samples in memory.items()]
    rows.append(row("p95 latency, ms", latencies, 95, MAX_LATENCY_GROWTH))
    print(f"Windows of {window_s:.0f} s: after a warm-up of {warm_s:.0f} s, and at the end.")
    print(tabulate(rows, ["", "early", "late", "growth, %", "passes"], floatfmt=".1f"))
    print("Longest silence:", ", ".join(f"{name} {gap:.2f} s" for name, gap in gaps.items()))
    print(
        f"No crash. {summary['frames_processed']} of {summary['frames_in']} frames processed. "
        f"Faults: {summary['faults'] or 'none'}. The bag took {size_mib:.0f} MiB."
    )
    sys.exit(not all(passes for *_, passes in rows) or max(gaps.values()) > STALL_S)


if __name__ == "__main__":
    main()
