"""Times a frame through our pipeline and three baselines, interleaved in one run.

python benchmarks/speed.py [VIDEO] [--frames N] [--device cuda] [--model DIR]
"""

import argparse
import importlib.util
import multiprocessing
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
from tabulate import tabulate

from surgatt_ros.attention import perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.data.frames.encodings import decode_image
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source

SIZE = (854, 480)
BLOCK = 20
FRAME_S = 1 / 25
HAS_ROS = all(map(importlib.util.find_spec, ("rclpy", "surgatt_ros.msg")))


def load_frames(video, size=SIZE, count=50):
    """From `video`, or else from the simulator."""
    if video:
        return [cv2.resize(f.image, size) for f in islice(open_source(video).frames(), count)]
    from surgatt_ros.control.robot import Robot
    from surgatt_ros.sim.scene.scenario import Scenario
    from surgatt_ros.sim.scene.world import Scene
    from surgatt_ros.sim.simulation import Simulation

    with Simulation(Scene(Robot("ecm"), Scenario.load("step"), 0), "mujoco") as simulation:
        exposures = filter(None, (simulation.step() for _ in cycle([0])))
        return [cv2.resize(exposure.image, size) for exposure in islice(exposures, count)]


class Stock:
    """ultralytics' `predict` with YOLO12n at `size`, then Eq. 13-16 as written, at 960x540.

    Its weights are random, which costs the same and leaves its NMS nothing to do.
    """

    def __init__(self, device, size=(640, 384)):
        import torch

        importlib.import_module("surgatt_ros.attention.network.ultralytics_import")
        from ultralytics import YOLO

        self._model, self._options = YOLO("yolo12n.yaml"), {"device": device, "verbose": False}
        self._size, self.label = size, f"YOLO12n at {size[0]}x{size[1]}"
        self._smoothed = np.zeros((540, 960), np.float32)
        self(np.zeros((*SIZE[::-1], 3), np.uint8))
        torch.set_num_threads(len(psutil.Process().cpu_affinity()))  # `predict` set it to fewer.

    def __call__(self, image):
        cv2.setNumThreads(-1)
        self._model.predict(image, imgsz=self._size[::-1], **self._options)
        x, y, width, height = 480, 270, 190, 150
        rows, columns = np.ogrid[:540, :960]
        across, down = (columns - x) / (0.45 * width), (rows - y) / (0.45 * height)
        kernel = np.exp(-(across**2 + down**2).astype(np.float32) / 2) / (width * height) ** 0.5
        self._smoothed = 0.78 * self._smoothed + kernel
        blurred = cv2.GaussianBlur(self._smoothed, (9, 9), 0)
        return np.minimum(blurred / np.percentile(blurred, 99.5), 1)


class Ours:
    """What the perception node does with a message, with a clock on each stage."""

    def __init__(self, **settings):
        self.perception = perception.Perception(TrackerSettings(**settings))
        self._frames = 0
        self.stages = defaultdict(float)
        engine = self.perception.observer.engine
        self.label = f"{engine.name}, {engine.precision}"

    def watch(self):
        """Put clocks inside. They are the module's, so only for the last pipeline that runs."""
        engine = self.perception.observer.engine
        places = [(perception, "resize", "resize"), (self.perception.flow, "update", "flow")]
        places += [(perception.Heatmap, "update", "heatmap"), (perception, "centroid", "heatmap")]
        places += [(perception.CircleFinder, "update", "circle")]
        places += [(self.perception.view, "update", "view check")]
        if engine.name == "openvino":
            places += [(engine, "run_trunk", "detector"), (engine, "run_tail", "tail")]
        for owner, name, stage in places:
            setattr(owner, name, self._clocked(stage, getattr(owner, name)))

    def __call__(self, image):
        cv2.setNumThreads(1)
        self._frames += 1
        height, width = image.shape[:2]
        message = SimpleNamespace(
            data=image.data, encoding="bgr8", height=height, width=width, step=3 * width
        )
        picture = cut_picture(self._clocked("decode", decode_image)(message), _FRAMING)
        seen = self.perception.update(picture, self._frames * FRAME_S)
        if HAS_ROS:
            self._clocked("serialise", _serialise)(seen, picture)

    def _clocked(self, stage, function):
        def clocked(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            self.stages[stage] += (time.perf_counter() - start) * 1e3
            return result

        return clocked


_FRAMING = Framing()


def _serialise(seen, picture):
    from rclpy.serialization import serialize_message
    from std_msgs.msg import Header

    from surgatt_ros.nodes.common.observations import to_target

    return serialize_message(to_target(seen, Header(), picture.size))


def make(name, device, model):
    if name == "stock":
        return Stock(device)
    if name == "stock, our size":
        folder = ModelFolder.open(find_model("attention", model), "attention")
        return Stock(device, folder.manifest["input_size"])
    eager = {"backend": "torch", "precision": "float32", "cuda_graph": False}
    return Ours(device=device, model=model, **(eager if name == "same model" else {}))


def timed(run, frames, period_s=0):
    """Milliseconds for each frame. They start `period_s` apart, or as soon as they can."""
    times = []
    for frame in frames:
        start = time.perf_counter()
        run(frame)
        times.append((time.perf_counter() - start) * 1e3)
        if period_s:
            time.sleep(max(0, period_s - times[-1] / 1e3))
    return times


def memory_mb(name, device, model):
    run = make(name, device, model)
    timed(run, [np.zeros((*SIZE[::-1], 3), np.uint8)] * 10)
    return psutil.Process().memory_info().rss / 1e6


def time_stages(ours, frames, count, period_s):
    """Each stage's mean, then the whole frame's figures, in milliseconds."""
    timed(ours, islice(frames, 5), period_s)
    ours.stages.clear()
    cpu_s = time.process_time()
    times = timed(ours, islice(frames, count), period_s)
    cpu_s = time.process_time() - cpu_s
    stages = {stage: total / count for stage, total in ours.stages.items()}
    return stages | {
        "the rest": np.mean(times) - sum(stages.values()),
        "frame, p50": np.median(times),
        "frame, p95": np.percentile(times, 95),
        "frame, CPU time": cpu_s * 1e3 / count,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="default: simulated frames")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    frames, options = cycle(load_frames(arguments.video)), (arguments.device, arguments.model)
    names = ("ours", "same model", "stock, our size", "stock")
    pipelines, times = {name: make(name, *options) for name in names}, defaultdict(list)
    for _ in range(max(1, arguments.frames // BLOCK)):
        block = list(islice(frames, BLOCK + 2))
        for name, run in pipelines.items():
            times[name] += timed(run, block)[2:]  # The last one's threads are still spinning.

    ours, large = pipelines["ours"], cycle(load_frames(arguments.video, (1920, 1080), BLOCK))
    ours.watch()
    stages = {
        "back to back": time_stages(ours, frames, arguments.frames, 0),
        "25 frames/s": time_stages(ours, frames, arguments.frames, FRAME_S),
        "1080p at 30": time_stages(ours, large, arguments.frames, 1 / 30),
    }

    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        memory = {name: pool.apply(memory_mb, (name, *options)) for name in pipelines}
    rows = [
        [
            name,
            run.label,
            *np.percentile(times[name], (50, 99)),
            np.median(times[name]) / np.median(times["ours"]),
            memory[name],
        ]
        for name, run in pipelines.items()
    ]
    print(tabulate(rows, ["", "", "p50 ms", "p99 ms", "times ours", "MB"], floatfmt=".1f"), "\n")
    rows = [[name, *(run[name] for run in stages.values())] for name in stages["back to back"]]
    print(tabulate(rows, ["Ours, ms", *stages], floatfmt=".2f"))


if __name__ == "__main__":
    main()
