"""Times a frame through our pipeline and two baselines, interleaved in one run.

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

from surgatt_ros.attention import tracker as tracking
from surgatt_ros.data.frames.framing import Framing, read_picture
from surgatt_ros.data.frames.sources import open_source

SIZE = (854, 480)
BLOCK = 20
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
    """ultralytics' `predict` with YOLO12n at 640x384, then Eq. 13-16 as written, at 960x540.

    Its weights are random, which costs the same and leaves its NMS nothing to do.
    """

    def __init__(self, device):
        import torch

        importlib.import_module("surgatt_ros.attention.network.ultralytics_import")
        from ultralytics import YOLO

        self._model, self._options = YOLO("yolo12n.yaml"), {"device": device, "verbose": False}
        self._smoothed = np.zeros((540, 960), np.float32)
        self(np.zeros((*SIZE[::-1], 3), np.uint8))
        torch.set_num_threads(len(psutil.Process().cpu_affinity()))  # `predict` set it to fewer.

    def __call__(self, image):
        cv2.setNumThreads(-1)
        self._model.predict(image, imgsz=(384, 640), **self._options)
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
        self.tracker, self._frames = tracking.Tracker(tracking.TrackerSettings(**settings)), 0
        self.stages = defaultdict(list)
        engine = self.tracker.observer.engine
        self.label = f"{engine.name}, {engine.precision}"

    def watch(self):
        """Put clocks inside. They are the module's, so only for the last pipeline that runs."""
        engine, module = self.tracker.observer.engine, "surgatt_ros.networks.openvino_engine"
        places = [(tracking.Heatmap, "update", "heatmap"), (tracking, "centroid", "centroid")]
        places += [(tracking, "scene_problem", "scene check")]
        places += [(tracking.ContentFinder, "update", "circle")]
        if engine.name == "openvino":
            places += [(importlib.import_module(module), "resize", "resize")]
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
        picture = self._clocked("decode", read_picture)(message, _FRAMING)
        attention = self.tracker.update(picture.pixels, self._frames / 25)
        if HAS_ROS:
            self._clocked("serialise", _serialise)(attention, picture)

    def _clocked(self, stage, function):
        def clocked(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            self.stages[stage].append((time.perf_counter() - start) * 1e3)
            return result

        return clocked


_FRAMING = Framing()


def _serialise(attention, picture):
    from rclpy.serialization import serialize_message
    from std_msgs.msg import Header

    from surgatt_ros.nodes.perception import to_target_message

    return serialize_message(to_target_message(attention, Header(), picture))


def make(name, device, model):
    if name == "stock":
        return Stock(device)
    eager = {"backend": "torch", "precision": "float32", "cuda_graph": False}
    return Ours(device=device, model=model, **(eager if name == "same model" else {}))


def timed(run, frames):
    """Milliseconds for each frame."""
    times = []
    for frame in frames:
        start = time.perf_counter()
        run(frame)
        times.append((time.perf_counter() - start) * 1e3)
    return times


def memory_mb(name, device, model):
    run = make(name, device, model)
    timed(run, [np.zeros((*SIZE[::-1], 3), np.uint8)] * 10)
    return psutil.Process().memory_info().rss / 1e6


def tail_shares(folder):
    """The tail is one graph. Its parts are timed as graphs of their own, to share its time out."""
    import torch

    from surgatt_ros.attention.network.model import AttentionNetwork
    from surgatt_ros.attention.network.proposals import Proposals
    from surgatt_ros.attention.network.refine import consensus
    from surgatt_ros.attention.network.rerank import Reference
    from surgatt_ros.attention.network.roi import pool
    from surgatt_ros.networks.graphs import Stage
    from surgatt_ros.networks.openvino_engine import TAIL_OPTIONS, convert, openvino

    network = AttentionNetwork.load(folder).requires_grad_(False)
    if (head := network.head) is None:
        return {"NMS": 1.0}
    seen = network.detect(torch.zeros(1, *network.spec.input_size[::-1], 3, dtype=torch.uint8))
    proposals = network.propose(seen)
    embeddings = head.roi(pool(seen[2:], proposals.boxes, head.roi.width))
    reference = (embeddings[:, 0], proposals.boxes[:, 0], torch.ones(1, 3))
    state = [tensor.clone() for tensor in (embeddings, *proposals, *reference)]

    def roi(boxes, *levels):  # For the proposals, and again for the refined box.
        return [head.roi(pool(levels, part, head.roi.width)) for part in (boxes, boxes[:, :1])]

    def refine(embedded, *rest):
        box = consensus(Proposals(*rest[:5]), rest[1])
        return [head.refine(embedded[:, :1], box, Reference(*rest[5:]).box_or(box))]

    parts = {
        "NMS": (lambda *detected: network.propose(detected), seen),
        "ROI": (roi, (proposals.boxes, *seen[2:])),
        "rerank": (lambda e, *x: [head.rerank(e, Proposals(*x[:5]), Reference(*x[5:]))], state),
        "refine": (refine, state),
    }
    times = {}
    for name, (function, inputs) in parts.items():
        model = convert(Stage(network, function), inputs)
        request = openvino.Core().compile_model(model, "CPU", TAIL_OPTIONS).create_infer_request()
        request.infer([tensor.numpy() for tensor in inputs])
        times[name] = np.median(timed(lambda r: r.infer(share_outputs=True), [request] * 200))
    return {name: value / sum(times.values()) for name, value in times.items()}


def time_stages(ours, stock, frames, count):
    """Each stage's mean, and the stock baseline's median in turns with them, in milliseconds."""
    ours.watch()
    sums, totals, stock_ms = defaultdict(float), [], []
    for _ in range(count // BLOCK):
        block = list(islice(frames, BLOCK + 2))
        timed(ours, block[:2])
        ours.stages.clear()
        totals += timed(ours, block[2:])
        for stage, values in ours.stages.items():
            sums[stage] += sum(values)
        stock_ms += timed(stock, block)[2:]
    stages = {stage: total / len(totals) for stage, total in sums.items()}
    stages["heatmap"] += stages.pop("centroid")
    if tail_ms := stages.pop("tail", 0):
        stages |= {k: v * tail_ms for k, v in tail_shares(ours.tracker.observer.folder).items()}
    return stages | {"the rest": np.mean(totals) - sum(stages.values())}, np.median(stock_ms)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="default: simulated frames")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    frames, options = cycle(load_frames(arguments.video)), (arguments.device, arguments.model)
    pipelines = {name: make(name, *options) for name in ("ours", "same model", "stock")}
    ours, times = pipelines["ours"], defaultdict(list)
    for _ in range(arguments.frames // BLOCK):
        block = list(islice(frames, BLOCK + 2))
        for name, run in pipelines.items():
            times[name] += timed(run, block)[2:]  # The last one's threads are still spinning.
    stages, stock_ms = time_stages(ours, pipelines["stock"], frames, arguments.frames)

    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        memory = {name: pool.apply(memory_mb, (name, *options)) for name in pipelines}
    p50 = {name: np.median(values) for name, values in times.items()}
    rows = [
        [
            name,
            getattr(run, "label", "predict"),
            *np.percentile(times[name], (50, 99)),
            p50[name] / p50["ours"],
            memory[name],
        ]
        for name, run in pipelines.items()
    ]
    print(tabulate(rows, ["", "", "p50 ms", "p99 ms", "times ours", "MB"], floatfmt=".1f"), "\n")

    print(tabulate(stages.items(), ["Stage", "mean ms"], floatfmt=".2f"), "\n")
    if "detector" in stages:
        engine = ours.tracker.observer.engine
        floor = np.median(timed(lambda _: engine.run_trunk(), range(200)))
        rest = sum(stages.values()) - stages["detector"]
        print(f"The bare detector, which is the floor: {floor:.2f} ms")
        print(f"Everything else: {rest:.2f} ms, or {rest / stock_ms:.1%} of the stock time")


if __name__ == "__main__":
    main()
