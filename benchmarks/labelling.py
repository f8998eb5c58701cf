"""Runs `surgatt label` on a clip that has masks, from one mark an instrument, and scores its tips.

python benchmarks/labelling.py robotic/Dataset1 OUT [--duration 15] [--tip-only]
"""

import argparse
import math
import time
from pathlib import Path

import cv2
import numpy as np

from surgatt_ros.cli.main import main as surgatt
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.labels.attention import read_training_set
from surgatt_ros.training.attention.masks import tool_from_mask


def true_tips_and_masks(path):
    """The video is lossy, so the shaft's rim has the grey of the jaws until it is opened away."""
    for frame in open_source(path).frames():
        whole, end = frame.image[..., 0] > 35, cv2.inRange(frame.image[..., 0], 36, 115)
        end = cv2.morphologyEx(end, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0
        yield tool_from_mask(whole, end).tip, whole


def mark(name, tip, mask, tip_only):
    size, points = mask.shape[::-1], np.argwhere(mask)[:, ::-1]
    reach = np.linalg.norm(points - np.multiply(tip, size), axis=1)
    shaft = ("", "") if tip_only else points[reach > np.median(reach)].mean(0) / size
    return ",".join(map(str, (0, name, *tip, *shaft)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--duration", default="15")
    parser.add_argument("--tip-only", action="store_true")
    arguments = parser.parse_args()
    out, paths = arguments.out, sorted(arguments.clip.glob("*Segmentation.avi"))
    truths = {path.stem.casefold(): list(true_tips_and_masks(path)) for path in paths}
    rows = [mark(name, *truth[0], arguments.tip_only) for name, truth in truths.items()]
    out.mkdir(parents=True, exist_ok=True)
    (out / "marks.csv").write_text("\n".join(["frame,instrument,x,y,shaft_x,shaft_y", *rows]))
    options = [f"--out={out}", f"--marks={out / 'marks.csv'}", f"--duration={arguments.duration}"]
    start_s = time.process_time()
    surgatt(["label", str(arguments.clip / "Video.avi"), *options, "--overwrite"])
    spent_s, data = time.process_time() - start_s, read_training_set(out, 25)
    errors, overlaps = [], []
    for frame in data.train[1:]:  # The first was marked.
        numbered = read_image(data.mask_of(frame), cv2.IMREAD_GRAYSCALE)
        for number, tool in enumerate(data.tools_in(frame), 1):
            tip, whole = truths[tool.name][frame.frame]
            errors.append(math.hypot(*np.subtract(tool.tip, tip) * whole.shape[::-1]))
            overlaps.append(
                (whole & (numbered == number)).sum() / (whole | (numbered == number)).sum()
            )
    print(f"Found {len(errors)} of {len(truths) * (len(data.train) - 1)} instruments.")
    print("Tip error in pixels: median, 95 %, most", np.percentile(errors, (50, 95, 100)).round(1))
    print(f"Mean IoU {np.mean(overlaps):.2f}. CPU time {spent_s / len(data.train):.2f} s a frame.")


if __name__ == "__main__":
    main()
