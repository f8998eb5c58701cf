"""`surgatt eval bag`: against itself, against a live replay, and on ten times the length."""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import cv2

from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.data.bags.mcap import McapStorage
from surgatt_ros.data.bags.reader import BagReader, typestore
from surgatt_ros.data.bags.writer import BagWriter
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.sources import open_source

CAMERA, JPEG = "/image/compressed", "sensor_msgs/msg/CompressedImage"
FPS, START_NS = 25, 1_700_000_000 * 10**9


def surgatt(*arguments):
    """Run a command, and return its seconds and its peak memory in MiB."""
    command = [sys.executable, "-m", "surgatt_ros.cli.main", *map(str, arguments)]
    start, peak_kib = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # Unlike getrusage, this leaves out what the process inherited from this one.
            if found := re.search(
                r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peak_kib = int(found[1])
            time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return time.monotonic() - start, peak_kib / 1024


def camera_bag(path, jpegs, count):
    store = typestore()
    with closing(BagWriter(path, {CAMERA: JPEG})) as bag:
        for number, jpeg in enumerate(islice(cycle(jpegs), count)):
            time_ns = START_NS + number * 10**9 // FPS
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
            image = store.types[JPEG](store.types["std_msgs/msg/Header"](stamp, ""), "jpeg", jpeg)
            bag.write(CAMERA, time_ns, store.serialize_cdr(image, JPEG))
    return path


def repeated(path, run, laps, lap_s):
    storage = McapStorage(next(run.glob("*.mcap")), print)
    with closing(BagWriter(path, storage.types)) as bag:
        for lap in range(laps):
            for topic, time_ns, data in storage.records():
                bag.write(topic, time_ns + lap * round(lap_s * 1e9), data)
    return path


def growth(what, seconds, short, long):
    speed = 9 * seconds / (long[0] - short[0])
    print(
        f"{what}, {seconds:.0f} s and {10 * seconds:.0f} s: {short[0]:.1f} s and {long[0]:.1f} s "
        f"({long[0] / short[0]:.1f} times; once started, {speed:.1f} times real time); "
        f"{short[1]:.0f} MiB and {long[1]:.0f} MiB ({long[1] / short[1] - 1:+.1%})."
    )


def against_live(offline, run):
    rows = read_table(offline / "attention.csv", ["frame"]).rows
    live = [target for _, _, target in BagReader(run).messages(["/attention/target"])]
    if len(live) != len(rows):
        print(f"The replay dropped {len(rows) - len(live)} frames. Lower --rate to compare.")
        return
    apart = max(
        math.hypot(
            getattr(target, x) - row.number(x),
            (getattr(target, y) - row.number(y)) * target.image_height / target.image_width,
        )
        for row, target in zip(rows, live, strict=True)
        for x, y in (("x", "y"), ("box_x", "box_y"))
    )
    differing = sum(row.flag("valid") != t.valid for row, t in zip(rows, live, strict=True))
    print(
        f"Against a live replay of {len(rows)} frames: at most {apart:.4%} of the width apart, "
        f"and validity differs in {differing}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=int, default=12, help="of the short bag")
    parser.add_argument("--rate", type=float, default=0.5, help="of the live replay")
    arguments = parser.parse_args()
    seconds, count = arguments.seconds, FPS * arguments.seconds
    frames = islice(open_source(arguments.video).frames(), count)
    jpegs = [cv2.imencode(".jpg", frame.image)[1].ravel() for frame in frames]
    print(describe_computer())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def evaluate(bag, out, *flags):
            return surgatt("eval", "bag", bag, "--out", folder / out, *flags)

        def files(out):
            return [p.read_bytes() for p in sorted((folder / out).rglob("*")) if p.is_file()]

        short = camera_bag(folder / "short", jpegs, count)
        evaluate(short, "first")  # It also fills the model's cache.
        again = evaluate(short, "again")
        print(f"A second run is the same, byte for byte: {files('first') == files('again')}.")
        long = camera_bag(folder / "long", jpegs, 10 * count)
        growth("Offline", seconds, again, evaluate(long, "tenfold"))

        surgatt("replay", short, "--rate", arguments.rate, "--out", folder / "live")
        against_live(folder / "first", folder / "live/bag")
        trials = (repeated(folder / f"x{n}", folder / "live/bag", n, seconds + 1) for n in (5, 50))
        costs = [evaluate(bag, f"{bag.name}_out", "--recorded-only") for bag in trials]
        growth("Recorded", 5 * (seconds + 1), *costs)


if __name__ == "__main__":
    main()
