"""Steadiness and lag of the tracker on unlabelled clips, against the detector's top box."""

import argparse
from itertools import islice, permutations
from pathlib import Path

import cv2
import numpy as np

from surgatt_ros.attention.heatmap import PAPER_SIZE
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import JUMP_WIDTHS, TrackerSettings
from surgatt_ros.cli.common.options import print_table
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source

FPS = 25
NEAR_PX = 48


def jumps(centres):
    """How often the centre moves over a tenth of the width from one frame to the next."""
    steps = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    return int((steps > JUMP_WIDTHS * PAPER_SIZE[0]).sum())


def track(tracker, images):
    """The tracker's centres, the top proposal's, and which frames are valid."""
    tracker.reset()
    boxes, valid = [], []
    for number, image in enumerate(images):
        seen = tracker.update(cut_picture(image, Framing()), number / FPS)
        boxes.append((seen.box[:2], tracker.output.proposals[0][:2]))
        valid.append(seen.valid)
    ours, top = np.swapaxes(boxes, 0, 1) * PAPER_SIZE
    return ours, top, np.array(valid)


def splice_lags(tracker, excerpts):
    """Cut from each clip to each other. Lag lasts until the box is where an uncut run has it."""
    uncut = [track(tracker, images)[0] for images in excerpts]
    for first, second in permutations(range(len(excerpts)), 2):
        if np.linalg.norm(uncut[first][24] - uncut[second][25]) > 2 * NEAR_PX:
            ours = track(tracker, excerpts[first][17:25] + excerpts[second][25:50])[0][8:]
            near = np.linalg.norm(ours - uncut[second][25:50], axis=1) < NEAR_PX
            yield np.append(near, True).argmax() / FPS


def pan_lags(tracker, excerpts):
    """Move each clip by 20 % of the width, at once or over 0.2 s or 1 s, from a known frame."""
    for images in excerpts:
        still = track(tracker, images[:50])[0]
        direction = -1 if still[:, 0].mean() > PAPER_SIZE[0] / 2 else 1
        for frames in (1, 5, 25):
            shifts = 0.2 * direction * np.clip((np.arange(50) - 9) / frames, 0, 1)
            moved = [
                cv2.warpAffine(
                    image, np.array([[1, 0, shift * image.shape[1]], [0, 1, 0]]), image.shape[1::-1]
                )
                for image, shift in zip(images, shifts, strict=False)
            ]
            followed = (track(tracker, moved)[0] - still)[:, 0] / PAPER_SIZE[0] * direction
            # From when the true shift passes half-way to when the box's does.
            yield (np.append(followed > 0.1, True).argmax() - (np.abs(shifts) > 0.1).argmax()) / FPS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of MP4 files at 25 frames/s")
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    tracker, rows, excerpts = Perception(TrackerSettings(model=arguments.model)), {}, []
    for path in sorted(arguments.clips.glob("*.mp4")):
        source = open_source(path)
        ours, top, valid = track(tracker, (frame.image for frame in source.frames()))
        rows[path.stem] = {
            "valid %": round(100 * valid.mean(), 1),
            "jumps": jumps(ours),
            "top-1 jumps": jumps(top),
        }
        # The first two seconds in which an instrument is at work throughout.
        starts = np.flatnonzero(np.convolve(valid, np.ones(50), "valid") == 50)
        if len(starts) and valid.mean() > 0.5:
            excerpts.append(
                [frame.image for frame in islice(source.frames(), starts[0], starts[0] + 50)]
            )
    rows["all"] = {
        name: sum(row[name] for row in rows.values()) for name in ("jumps", "top-1 jumps")
    }
    print_table(rows)
    for name, lags in (("Splices", splice_lags), ("Pans", pan_lags)):
        values = list(lags(tracker, excerpts))
        print(
            f"{name}: {len(values)}, lag {np.mean(values):.2f} s on average "
            f"and {max(values):.2f} s at most; {sum(lag > 0.3 for lag in values)} over 0.3 s."
        )


if __name__ == "__main__":
    main()
