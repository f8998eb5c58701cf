"""Where human assistants leave the working instrument, and whether we keep still when they do."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate

from surgatt_ros.api import AttentionTracker, Controller, read_frames
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.solver.solver import AT_REST_M_S
from surgatt_ros.data.labels.attention import read_split

FPS, CYCLES_A_FRAME = 25, 4
ASPECT = 16 / 9  # Of the labelled frames, before some were squeezed to a square.
STILL_WIDTHS_S, EVERY = 0.03, 5  # The background is compared on every fifth frame.
STEERING = {
    "centring": {"assistant": False, "recorded_images": True},
    "the defaults": {"recorded_images": True},
    "auto_zoom": {"auto_zoom": True, "recorded_images": True},
}


def background_shift(before, after):
    """The median motion of a grid of lit points, in widths. Instruments cover too few to count."""
    rows, columns = np.mgrid[20 : len(before) - 20 : 12, 20 : before.shape[1] - 20 : 12]
    points = np.float32(np.dstack([columns, rows])[before[rows, columns] > 40])
    if len(points) < 20:
        return np.full(2, np.nan)
    moved = cv2.calcOpticalFlowPyrLK(before, after, points, None)[0]
    return np.median(moved - points, axis=0) / before.shape[1]


def watch(tracker, path):
    """Each frame's attention, and whether the scope was still for the second around it."""
    tracker.reset()
    seen, greys = [], []
    for image, time_s in read_frames(path):
        seen.append(tracker.update(image, time_s))
        if len(seen) % EVERY == 1:
            greys.append(cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (320, 180)))
    shifts = np.array(list(map(background_shift, greys, greys[1:])))
    around = [shifts[max(i - 2, 0) : i + 3].mean(0) for i in range(len(greys))]
    is_still = np.linalg.norm(around, axis=1) * FPS / EVERY < STILL_WIDTHS_S
    return seen, np.repeat(is_still, EVERY)[: len(seen)]


def stillness(seen, parameters):
    """Whether the scope's tip is at rest, at each frame."""
    controller = Controller(robot="ecm", field_of_view_deg=70, joint_lag_s=0, **parameters)
    robot, joints, places = Robot("ecm"), controller.home, []
    for cycle in range(len(seen) * CYCLES_A_FRAME + 1):
        frame, phase = divmod(cycle, CYCLES_A_FRAME)
        attention = seen[frame] if phase == 0 and frame < len(seen) else None
        motion = controller.step(cycle / FPS / CYCLES_A_FRAME, joints, cycle > 0, attention)
        assert motion.state != "FAULT", motion.reason
        joints = joints if motion.positions is None else motion.positions
        places += [robot.tip(joints).position] * (phase == 0)
    return np.linalg.norm(np.diff(places, axis=0), axis=1) * FPS < AT_REST_M_S


def offset(attention):
    """Of the working tip from the centre of the scope's circle, in widths."""
    tips = (one.tip for one in attention.instruments if one.id == attention.attended_id)
    x, y = np.subtract(next(tips, attention.box[:2]), attention.content[:2])
    return x, y * attention.image_size[1] / attention.image_size[0]


def spread(name, offsets):
    inside = (
        np.linalg.norm(
            np.divide(offsets, PlannerSettings.model_fields["dead_zone"].default), axis=1
        )
        < 1
    )
    return [name, len(offsets), *np.percentile(np.abs(offsets), 95, axis=0), inside.mean()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with attention/ and clips/, at 25 frames/s"
    )
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    tracker, offsets, rows = AttentionTracker(model=arguments.model), [], []
    for path in sorted(arguments.data.glob("clips/*.mp4")):
        seen, is_still = watch(tracker, path)
        is_still &= [attention.valid for attention in seen]
        offsets += [offset(one) for one, counts in zip(seen, is_still, strict=True) if counts]
        ours = [stillness(seen, parameters)[is_still].sum() for parameters in STEERING.values()]
        rows.append([path.stem, len(seen), is_still.sum(), *ours])
    totals = np.sum([row[1:] for row in rows], axis=0)
    headers = ["", "frames", "human is still, at work", *(f"and {name} too" for name in STEERING)]
    print(tabulate([*rows, ["all", *totals]], headers))
    print(", ".join(f"{n}: {t / totals[1]:.1%}" for n, t in zip(STEERING, totals[2:], strict=True)))

    boxes = [frame.box for frame in read_split(arguments.data / "attention", "train") if frame.box]
    labelled = [(box.x - 0.5, (box.y - 0.5) / ASPECT) for box in boxes]
    rows = [spread("labelled frames", labelled), spread("clips, while still", offsets)]
    print(tabulate(rows, ["", "frames", "p95 across", "p95 down", "in dead_zone"], floatfmt=".3f"))


if __name__ == "__main__":
    main()
