"""The closed loop on real pictures, scored by the instruments' masks, beside a fixed window.

python benchmarks/video.py DATA/robotic [--clips Dataset2] [--window 0.6] [--params FILE]

The loop is that of `surgatt sim --video`, in one process. The model plays no part in the score.
Each mask gives two points: the centre of the wrist and jaws, and their very tip. An offset is a
point's mean distance from the window's centre, in widths: steered, and then fixed.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_parameters
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.evaluation.measures.truth import Field
from surgatt_ros.sim.episode import Episode
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.video import VideoWorld
from surgatt_ros.sim.world import loop_parameters

JAWS, SHAFT, TOLERANCE = 70, 160, 20  # In grey levels. The masks are lossy video.
LEAST_PIXELS = 100


def pixels_of(mask, level):
    """Their columns and rows. Another part's blurred edge is too thin to count."""
    is_part = (np.abs(mask[..., 0].astype(int) - level) < TOLERANCE).astype(np.uint8)
    return np.argwhere(cv2.morphologyEx(is_part, cv2.MORPH_OPEN, np.ones((5, 5))))[:, ::-1] + 0.5


def points_of(mask):
    """The jaws' centre and their point furthest from the shaft, in fractions. NaN if unseen."""
    jaws, shaft = pixels_of(mask, JAWS), pixels_of(mask, SHAFT)
    points = np.full((2, 2), np.nan)
    if len(jaws) >= LEAST_PIXELS:
        points[0] = jaws.mean(0)
        if len(shaft) >= LEAST_PIXELS:
            points[1] = jaws[np.linalg.norm(jaws - shaft.mean(0), axis=1).argmax()]
    return points / mask.shape[1::-1]


def score(folder, arguments):
    world = VideoWorld(open_source(folder / "Video.avi"), Robot(arguments.robot), arguments.window)
    tuning = {name: read_parameters(arguments.params, name) for name in ("perception", "planner")}
    episode = Episode(world, loop_parameters(arguments.robot, world.tuned(tuning)))
    while not world.is_over:
        episode.step()
    cameras, summary = [state.camera for state in episode.run.states], episode.summary()
    for path in sorted(folder.glob("*Segmentation.avi")):
        places = []  # By frame, camera and point.
        for frame in open_source(path).frames():
            points = [world.on_picture(*point) for point in points_of(frame.image)]
            steered = cameras[min(round(frame.time_s / PERIOD_S), len(cameras) - 1)]
            places.append([list(map(camera.actInv, points)) for camera in (steered, cameras[0])])
        places = optics.project(np.array(places))
        places = places[np.isfinite(places[:, 0, 0, 0])]
        offsets = np.nanmean(np.linalg.norm(places, axis=-1), axis=0)
        in_view = Field(world.size[0] / world.size[1]).shows(places[:, :, 0]).mean(0)
        figures = {"jaws' offset": offsets[:, 0], "tip's offset": offsets[:, 1], "in view": in_view}
        yield {
            "clip": folder.name,
            "instrument": path.name.partition("_")[0].removesuffix("Segmentation.avi").lower(),
            "frames": len(places),
            **{name: "{:.3f} / {:.3f}".format(*pair) for name, pair in figures.items()},
            "scope path mm": round(summary["scope_path_mm"], 1),
            "violations": summary["limit_violations"],
            "faults": summary["faults"] or "none",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for each clip, with its masks")
    parser.add_argument("--clips", nargs="+", help="their names (default: all)")
    parser.add_argument("--window", type=float, default=0.6)
    parser.add_argument("--robot", default="lbr_med7")
    parser.add_argument("--params", type=find_parameters, action="append", default=[])
    arguments = parser.parse_args()
    folders = [path.parent for path in sorted(arguments.data.glob("*/Video.avi"))]
    chosen = [folder for folder in folders if folder.name in (arguments.clips or [folder.name])]
    print(tabulate([row for folder in chosen for row in score(folder, arguments)], "keys"))


if __name__ == "__main__":
    main()
