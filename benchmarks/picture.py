"""The check that the picture answers the arm: what it stops, and how often it stops good work.

python benchmarks/picture.py flaws
python benchmarks/picture.py scenarios OUT [--ground-truth] [--seeds ...]
python benchmarks/picture.py smears DATA
python benchmarks/picture.py video FILE...

`smears` and `video` show the bundled model a window of real pictures that moves with the scope.
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from assistant import kept, load_tracker
from scipy.ndimage import median_filter
from tabulate import tabulate
from tqdm import tqdm

from surgatt_ros.api import Controller, read_frames
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.control.virtual_arm import Joints, VirtualArm, trocar_for
from surgatt_ros.data.files.resources import bundled_configs
from surgatt_ros.sim import measures
from surgatt_ros.sim.rig import FIELD_OF_VIEW_DEG, PERIOD_S, TISSUE_DISTANCE_M
from surgatt_ros.sim.wrong_camera import Flaws, WrongCameraRig

ROBOT = Robot("lbr_med7")
JOINTS = Joints.of_kind("realistic", ROBOT)
FLAWS = {
    "turned": [Flaws(turn_deg=turn) for turn in (-150, -90, -45, -30, 20, 40, 75, 120, 180)],
    "mirrored": [Flaws(is_mirrored=True, turn_deg=turn) for turn in (0, 90, 180)],
    "on the lens": [Flaws(smear=place) for place in (0.15, 0.3, -0.25 + 0.2j)],
    "late": [Flaws(delay_s=delay_s) for delay_s in (0.1, 0.2, 0.3, 0.4)],
    "zoomed": [Flaws(zoom=2, delay_s=delay_s) for delay_s in (0, 0.1, 0.4)],
}
WINDOW, SHARE = (512, 288), 0.7  # Its size, and its share of the video's width.
FOCAL_PX = WINDOW[0] / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))
LATENCY_S, STILL_WIDTHS_S = 0.1, 0.03


def degrees(one, other):
    return np.degrees(np.arccos(min(1.0, one.shaft @ other.shaft)))


def flawed_run(seed, flaws, has_pictures, assistant):
    """A still instrument shows off the centre, in a box that jitters by 0.5 % of the width."""
    options = {"joints": JOINTS, "seed": seed, "assistant": assistant, **JOINTS.parameters(ROBOT)}
    rig, turn = WrongCameraRig("lbr_med7", flaws, has_pictures, 0.005, **options), seed * 2.4
    rig.show_tool(complex(0.35 * np.cos(turn), 0.21 * np.sin(turn)))
    rig.run(flaws.delay_s)
    rig.press(0.5)
    while len(rig.trace.tips) < 750 and rig.trace.plans[-1].state is not PlannerState.FAULT:
        rig.run(0.25)
    speeds, shown = measures.tip_speeds(rig), np.array(rig.shown)
    return {
        "lost": (np.abs(shown.real) > 0.5).any() or (np.abs(shown.imag) > 9 / 32).any(),
        "path mm": speeds.sum() * PERIOD_S * 1e3,
        "turn °": max(degrees(tip, rig.trace.tips[0]) for tip in rig.trace.tips),
        "at rest s": np.flatnonzero(speeds > 5e-4).max(initial=50) * PERIOD_S - 0.5 - flaws.delay_s,
        "end": rig.trace.plans[-1].cause.reason.name,
    }


def flaws(_):
    rows = []
    for (name, kinds), has_pictures in itertools.product(FLAWS.items(), (True, False)):
        cases = enumerate(itertools.product(kinds, (False, True)), 101)
        runs = [flawed_run(seed, kind, has_pictures, helped) for seed, (kind, helped) in cases]
        worst = {key: max(run[key] for run in runs) for key in ("path mm", "turn °", "at rest s")}
        ends, lost = dict(Counter(run["end"] for run in runs)), sum(run["lost"] for run in runs)
        rows.append({"camera": name, "pictures": has_pictures, "lost": lost, **worst, "end": ends})
    print(tabulate(rows, "keys", floatfmt=".1f"))


def scenarios(arguments):
    model, rows = None if arguments.ground_truth else "", []
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, helped in itertools.product(arguments.scenarios, (False, True)):
        runs = [
            kept(arguments.out, name, "lbr_med7", seed, model, helped) for seed in arguments.seeds
        ]
        faults = dict(Counter(fault[:40] for run in runs for fault in run["faults"]))
        in_view = min(run["target_in_view_fraction"] for run in runs)
        rows.append([name, helped, in_view, sum(run["doubted_s"] for run in runs), faults])
    print(tabulate(rows, ["", "assistant", "in view", "doubted s", "faults"], floatfmt=".3f"))


class WindowedScope:
    """A simulated arm whose scope sees part of a real picture, as a flat scene 60 mm away."""

    def __init__(self, assistant):
        trocar = tuple(trocar_for(ROBOT, ROBOT.home))
        camera = {"field_of_view_deg": FIELD_OF_VIEW_DEG, "assistant": assistant}
        camera["pivot_axis"] = ROBOT.tip(ROBOT.home).shaft.tolist()
        self.controller = Controller(
            robot="lbr_med7", trocar_m=trocar, **JOINTS.parameters(ROBOT), **camera
        )
        self.arm, self.first = VirtualArm(ROBOT.home, JOINTS), ROBOT.tip(ROBOT.home)
        self.tracker, self.cycles, self.waiting = load_tracker(model=""), 0, []
        self.tracker.reset()

    def window(self, image, aspect):
        """Beyond the picture's edge it is reflected, so that there is always tissue to see."""
        tip, first, width = ROBOT.tip(self.arm.joints), self.first, WINDOW[0] / SHARE
        image = cv2.resize(image, (round(width), round(width / aspect)))
        rays = first.rotation.T @ tip.rotation
        start = (tip.position - first.position) @ first.rotation
        middle = start + rays[:, 2] * (TISSUE_DISTANCE_M - start[2]) / rays[2, 2]
        centre = np.array(image.shape[1::-1]) / 2 + middle[:2] / TISSUE_DISTANCE_M * FOCAL_PX
        roll = np.arctan2(rays[1, 0] - rays[0, 1], rays[0, 0] + rays[1, 1])
        turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        matrix = np.column_stack([turn, centre - turn @ np.array(WINDOW) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, WINDOW, flags=flags, borderMode=cv2.BORDER_REFLECT)

    def play(self, window, pedal):
        """One frame, and the four control cycles until the next. Returns the last one's result."""
        self.waiting.append(self.tracker.update(window, self.cycles * PERIOD_S))
        for _ in range(4):
            self.cycles += 1
            self.arm.advance(PERIOD_S)
            time_s = self.cycles * PERIOD_S
            is_due = self.waiting and self.waiting[0].time_s + LATENCY_S <= time_s + 1e-6
            seen = self.waiting.pop(0) if is_due else None
            motion = self.controller.step(time_s, self.arm.read(), pedal and time_s > 0.2, seen)
            if motion.positions is not None:
                self.arm.setpoint = motion.positions
        return motion


def streak(rng):
    """Its opacity and colour: pale, dark or bloody, and from the edge to well off the centre."""
    turn, opacity = rng.uniform(0, 2 * np.pi), np.zeros(WINDOW[::-1], np.float32)
    tip = np.array(WINDOW) * (0.5 + 0.37 * np.array([np.cos(turn), np.sin(turn)]))
    turn += rng.uniform(-0.6, 0.6)
    end = tip + WINDOW[0] * np.array([np.cos(turn), np.sin(turn)])
    cv2.line(opacity, tip.astype(int), end.astype(int), 1, int(rng.uniform(15, 40)))
    opacity = cv2.GaussianBlur(opacity, (0, 0), rng.uniform(1.5, 6)) * rng.uniform(0.8, 1)
    return opacity[..., None], [(200, 200, 205), (30, 30, 40), (30, 30, 100)][rng.integers(3)], tip


def smears(arguments):
    """On frames without a hook. Only a streak that the model takes for an instrument counts."""
    labels = sorted((arguments.data / "attention/labels/train").glob("m2cai*/*.txt"))
    bare, rng = (
        [path for path in labels if not path.read_text()],
        np.random.default_rng(arguments.seed),
    )
    rows, noise = [], np.random.default_rng(0)
    while len(rows) < arguments.count:
        path = str(bare[rng.integers(len(bare))].with_suffix(".jpg")).replace("labels", "images")
        image, (opacity, colour, tip) = cv2.imread(path), streak(rng)
        rows_px, columns_px = image.shape[:2]
        image = image[rows_px // 6 : -rows_px // 6, columns_px // 5 : -columns_px // 5]

        def smeared(scope, image=image, opacity=opacity, colour=colour):
            clear = scope.window(image, 16 / 9) + noise.normal(0, 2, opacity.shape)
            return (clear * (1 - opacity) + opacity * colour).clip(0, 255).astype(np.uint8)

        scope = WindowedScope(assistant=len(rows) % 2 == 1)
        seen = [scope.tracker.update(smeared(scope), n / 25 - 1) for n in range(2)][-1]
        if not (seen.valid and np.hypot(*(np.multiply(seen.box[:2], WINDOW) - tip)) < 50):
            continue
        turned, followed = 0.0, 0
        for _ in range(150):
            motion = scope.play(smeared(scope), pedal=True)
            seen = scope.waiting[-1]
            followed += seen.valid and np.hypot(*(np.multiply(seen.box[:2], WINDOW) - tip)) > 80
            turned = max(turned, degrees(ROBOT.tip(scope.arm.joints), scope.first))
            if motion.state == "FAULT":
                break
        rows.append([Path(path).stem, turned, Reason(motion.reason_code).name, followed])
    print(tabulate(rows, ["", "turn °", "end", "frames on something else"], floatfmt=".1f"))


def human_speeds(path):
    """Of the video's own camera, in widths a second, by phase correlation over half a second."""
    greys = [cv2.resize(image, (128, 72)).mean(2)[8:-8, 24:-24] for image, _ in read_frames(path)]
    taper = cv2.createHanningWindow(greys[0].shape[::-1], cv2.CV_64F)
    speeds = np.full(len(greys), np.inf)
    for start in range(0, len(greys) - 12, 12):
        shift, match = cv2.phaseCorrelate(greys[start].copy(), greys[start + 12].copy(), taper)
        speeds[start : start + 12] = np.hypot(*shift) / 128 * 25 / 12 if match > 0.2 else np.inf
    return median_filter(speeds, 36)  # One half second that differs is an instrument's doing.


def video(arguments):
    """Each stretch of at least 2 s starts afresh, from the middle of the picture."""
    totals = Counter()
    for path in arguments.files:
        is_still, frames = human_speeds(path) < STILL_WIDTHS_S, read_frames(path)
        for still, group in tqdm(itertools.groupby(is_still), path.name, disable=None):
            stretch = itertools.islice(frames, count := len(list(group)))
            scope = WindowedScope(arguments.assistant) if still and count >= 50 else None
            totals["stretches"] += scope is not None
            has_faulted = False
            for image, time_s in stretch:
                if scope:
                    motion = scope.play(
                        scope.window(image, 16 / 9), pedal=not has_faulted or scope.cycles % 100 > 8
                    )
                    totals["s"] += 0.04
                    totals["moving s"] += 0.04 * motion.velocities.any()
                    totals["doubted s"] += 0.04 * (motion.reason_code == Reason.CHECKING_PICTURE)
                    if motion.state == "FAULT" and not has_faulted:
                        totals["faults"] += 1
                        print(f"{path.name}, {time_s:.1f} s: {motion.reason}", flush=True)
                    has_faulted = motion.state in ("FAULT", "DISABLED") and scope.cycles > 40
    print({name: round(float(value), 1) for name, value in totals.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    add = {job: commands.add_parser(job.__name__) for job in (flaws, scenarios, smears, video)}
    for job, command in add.items():
        command.set_defaults(run=job)
    add[scenarios].add_argument("out", type=Path, help="a run that is here is kept")
    add[scenarios].add_argument("--ground-truth", action="store_true")
    add[scenarios].add_argument("--scenarios", nargs="+", default=bundled_configs("scenario"))
    add[scenarios].add_argument("--seeds", nargs="+", type=int, default=range(101, 106))
    add[smears].add_argument("data", type=Path)
    add[smears].add_argument("--count", type=int, default=20)
    add[smears].add_argument("--seed", type=int, default=101)
    add[video].add_argument("files", nargs="+", type=Path)
    add[video].add_argument("--assistant", action="store_true")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
