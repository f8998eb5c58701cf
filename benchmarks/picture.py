"""The check that the picture answers the arm: what it stops, and how often it stops good work.

python benchmarks/picture.py flaws
python benchmarks/picture.py scenarios OUT [--ground-truth] [--seeds ...]
python benchmarks/picture.py smears DATA
python benchmarks/picture.py video FILE...

`smears` and `video` show the bundled model a window of real pictures that moves with the scope.
"""

import argparse
import itertools
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from assistant import kept
from scipy.ndimage import median_filter
from tabulate import tabulate
from tqdm import tqdm

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.control.virtual_arm import Joints
from surgatt_ros.data.files.resources import bundled_configs
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import Frame, Source, open_source
from surgatt_ros.sim.episode import Episode
from surgatt_ros.sim.video import VideoWorld
from surgatt_ros.sim.world import loop_parameters

sys.path.append(str(Path(__file__).parents[1] / "test"))  # The rig is the tests' too.
import measures
from wrong_camera import Flaws, WrongCameraRig

ROBOT = Robot("lbr_med7")
JOINTS = Joints.of_kind("realistic", ROBOT)
FLAWS = {
    "turned": [Flaws(turn_deg=turn) for turn in (-150, -90, -45, -30, 20, 40, 75, 120, 180)],
    "mirrored": [Flaws(is_mirrored=True, turn_deg=turn) for turn in (0, 90, 180)],
    "on the lens": [Flaws(smear=place) for place in (0.15, 0.3, -0.25 + 0.2j)],
    "late": [Flaws(delay_s=delay_s) for delay_s in (0.1, 0.2, 0.3, 0.4)],
    "zoomed": [Flaws(zoom=2, delay_s=delay_s) for delay_s in (0, 0.1, 0.4)],
}
CLOSED_LOOP = {
    "in view": "target_in_view_fraction",
    "fixed camera": "fixed_camera_in_view_fraction",
    "starts": "starts",
    "jerk": "jerk_rms_m_s3",
    "settled s": "settling_time_s",
    "path mm": "scope_path_mm",
    "RCM mm": "rcm_error_max_mm",
    "doubted s": "doubted_s",
}
WINDOW, SHARE = (640, 360), 0.7  # Its size, and its share of the video's width.
STILL_WIDTHS_S = 0.03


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
    for name, params in itertools.product(arguments.scenarios, ("default", "centring")):
        runs = [
            kept(arguments.out, name, "lbr_med7", seed, model, params) for seed in arguments.seeds
        ]
        row = {"scenario": name, "parameters": params}
        for title, key in CLOSED_LOOP.items():
            values = [run[key] for run in runs if run[key] is not None]
            row[title] = f"{min(values):.3f} to {max(values):.3f}" if values else "-"
        rows.append(row | {"faults": dict(Counter(f for run in runs for f in run["faults"]))})
    print(tabulate(rows, "keys"))


def unbounded(world, assistant):
    """With the default cone. Past its edge the picture is reflected, so there is always tissue."""
    return Episode(world, loop_parameters("lbr_med7", {"planner": {"assistant": assistant}}))


class Smeared(VideoWorld):
    """A still picture for 6 s, behind a streak on the lens."""

    def __init__(self, image, opacity, colour):
        image = cv2.resize(image, WINDOW)
        source = Source(150, 25, lambda _: (Frame(n, n / 25, image) for n in range(150)))
        super().__init__(source, ROBOT, SHARE)
        self._streak, self._noise = (opacity, colour), np.random.default_rng(0)

    def _expose(self):
        exposure, (opacity, colour) = super()._expose(), self._streak
        clear = exposure.image + self._noise.normal(0, 2, opacity.shape)
        image = (clear * (1 - opacity) + opacity * colour).clip(0, 255).astype(np.uint8)
        return exposure._replace(image=image)


def streak(rng):
    """Its opacity and colour: pale, dark or bloody, and from the edge to well off the centre."""
    turn, opacity = rng.uniform(0, 2 * np.pi), np.zeros(WINDOW[::-1], np.float32)
    tip = np.array(WINDOW) * (0.5 + 0.37 * np.array([np.cos(turn), np.sin(turn)]))
    turn += rng.uniform(-0.6, 0.6)
    end = tip + WINDOW[0] * np.array([np.cos(turn), np.sin(turn)])
    cv2.line(opacity, tip.astype(int), end.astype(int), 1, int(rng.uniform(19, 50)))
    opacity = cv2.GaussianBlur(opacity, (0, 0), rng.uniform(1.9, 7.5)) * rng.uniform(0.8, 1)
    return opacity[..., None], [(200, 200, 205), (30, 30, 40), (30, 30, 100)][rng.integers(3)], tip


def smears(arguments):
    """On frames without a hook. Only a streak that the model takes for an instrument counts."""
    labels = sorted((arguments.data / "attention/labels/train").glob("m2cai*/*.txt"))
    bare, rng = (
        [path for path in labels if not path.read_text()],
        np.random.default_rng(arguments.seed),
    )
    rows = []
    while len(rows) < arguments.count:
        path = str(bare[rng.integers(len(bare))].with_suffix(".jpg")).replace("labels", "images")
        image, (opacity, colour, tip) = cv2.imread(path), streak(rng)
        rows_px, columns_px = image.shape[:2]
        image = image[rows_px // 6 : -rows_px // 6, columns_px // 5 : -columns_px // 5]
        episode = unbounded(world := Smeared(image, opacity, colour), len(rows) % 2 == 1)
        first, turned, apart = ROBOT.tip(ROBOT.home), 0.0, []  # From the streak, in widths.
        while not world.is_over and (plan := episode.step()).state is not PlannerState.FAULT:
            turned = max(turned, degrees(ROBOT.tip(world.driver.joints), first))
            if seen := episode.observation:
                pixels = np.hypot(*(np.multiply(seen.box[:2], WINDOW) - tip))
                apart.append(pixels / WINDOW[0] if seen.valid else np.nan)
                if len(apart) == 2 and not apart[1] < 0.1:
                    break
        else:
            followed = sum(widths > 0.16 for widths in apart)
            rows.append([Path(path).stem, turned, plan.cause.reason.name, followed])
    print(tabulate(rows, ["", "turn °", "end", "frames on something else"], floatfmt=".1f"))


def human_speeds(source):
    """Of the video's own camera, in widths a second, by phase correlation over half a second."""
    greys = [cv2.resize(f.image, (128, 72)).mean(2)[8:-8, 24:-24] for f in source.frames()]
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
        source, first = open_source(path), 0
        is_still = human_speeds(source) < STILL_WIDTHS_S
        for still, group in tqdm(itertools.groupby(is_still), path.name, disable=None):
            count = len(list(group))
            part, first = Playback(start=first / 25, duration=count / 25), first + count
            if not still or count < 50:
                continue
            world = VideoWorld(source, ROBOT, SHARE, playback=part)
            episode, had_fault = unbounded(world, arguments.assistant), False
            totals["stretches"] += 1
            while not world.is_over:
                plan = episode.step()
                totals["s"] += PERIOD_S
                totals["moving s"] += PERIOD_S * plan.command.velocities.any()
                totals["doubted s"] += PERIOD_S * (plan.cause.reason is Reason.CHECKING_PICTURE)
                if (has_fault := plan.state is PlannerState.FAULT) and not had_fault:
                    totals["faults"] += 1
                    print(
                        f"{path.name}, {part.start + world.time_s:.1f} s: {plan.cause}", flush=True
                    )
                had_fault = has_fault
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
