"""The closed loop on real pictures, scored by the instruments' masks, beside a fixed window.

python benchmarks/video.py DATA/robotic [--clips Dataset2] [--window 0.6] [--params FILE]

The loop is that of `surgatt sim --video`, in one process. The model plays no part in the score: an
instrument is where its mask's wrist and jaws are, and of two, the one nearer the centre counts.
"""

import argparse
from pathlib import Path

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

JAWS, TOLERANCE = 70, 20  # In grey levels. The masks are lossy video, in which a shaft is 160.
LEAST_PIXELS = 100


def jaws(mask):
    """Their centre, in fractions of the picture, or None. A shaft's blurred edge is left out."""
    is_jaws = np.abs(mask[..., 0].astype(int) - JAWS) < TOLERANCE
    rows, columns = np.nonzero(is_jaws[2:, 2:] & is_jaws[:-2, :-2] & is_jaws[2:, :-2])
    if len(rows) < LEAST_PIXELS:
        return None
    return (columns.mean() + 1.5) / mask.shape[1], (rows.mean() + 1.5) / mask.shape[0]


def score(folder, arguments):
    world = VideoWorld(open_source(folder / "Video.avi"), Robot(arguments.robot), arguments.window)
    tuning = {name: read_parameters(arguments.params, name) for name in ("perception", "planner")}
    episode = Episode(world, loop_parameters(arguments.robot, world.tuned(tuning)))
    while not world.is_over:
        episode.step()
    cameras = [state.camera for state in episode.run.states]
    masks = [open_source(path).frames() for path in sorted(folder.glob("*Segmentation.avi"))]
    places = {"steered": [], "fixed": []}
    for frames in zip(*masks, strict=True):
        points = [world.on_picture(*at) for frame in frames if (at := jaws(frame.image))]
        steered = cameras[min(round(frames[0].time_s / PERIOD_S), len(cameras) - 1)]
        for name, camera in (("steered", steered), ("fixed", cameras[0])) if points else ():
            seen = optics.project(np.array([camera.actInv(point) for point in points]))
            places[name].append(min(seen, key=np.linalg.norm))
    summary, field = episode.summary(), Field(world.size[0] / world.size[1])
    return {
        "clip": folder.name,
        "frames": len(places["fixed"]),
        **{f"{name} offset": np.linalg.norm(at, axis=1).mean() for name, at in places.items()},
        **{f"{name} in view": field.shows(np.array(at)).mean() for name, at in places.items()},
        "scope path mm": summary["scope_path_mm"],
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
    print(tabulate([score(folder, arguments) for folder in chosen], "keys", floatfmt=".3f"))
    print("An offset is the mean distance from the window's centre, in its widths.")


if __name__ == "__main__":
    main()
