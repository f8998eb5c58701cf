"""Fit `turns.MOTION_WEIGHTS`: how motion tells which of two instruments works.

No data labels the working hand. In the real clips the hook or its like stands for it, beside a
grasper, and the fit sees only their motion. In the simulated transfers the scenario names it.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import research
from sklearn.linear_model import LogisticRegression

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.attention.turns import motion
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.sim.episode import rendered_episode
from surgatt_ros.sim.simulation import SimulatorSettings

TRANSFER = str(Path(__file__).parents[2] / "benchmarks/scenarios/tune_peg.yaml")
SIMULATED = ((TRANSFER, 1001), (TRANSFER, 1003), ("box_trainer", 1005))
SURELY_A_HOOK = 0.7
ON_IT = 0.08  # Of the picture, from the true box's centre.
SHRINKAGE = 0.01  # Neighbouring frames are nearly one sample, so each counts for little.


def seen(perception, image, time_s):
    perception.update(cut_picture(image, Framing()), time_s)
    return [one for one in perception.tracker.tracks.all if one.is_sure and not one.unseen_s]


def real(perception, path):
    for frame in open_source(path).frames():
        tracks = seen(perception, frame.image, frame.time_s)
        yield [one for one in tracks if one.working > SURELY_A_HOOK], tracks


def simulated(perception, scenario, seed):
    settings = SimulatorSettings(robot="ecm", scenario=scenario, seed=seed, ground_truth=True)
    with rendered_episode(settings, {}, pictures=True) as episode:
        while not episode.world.is_over:
            episode.step()
            if (true := episode.observation) and true.valid:
                tracks = seen(perception, episode.picture, true.stamp_s)
                yield [t for t in tracks if math.dist(t.box[:2], true.box[:2]) < ON_IT], tracks


def leads(perception, frames):
    """A row for each idle grasper in each frame: the working instrument's motion, less its own."""
    perception.reset()
    rows = [
        np.subtract(motion(working[0]), motion(other))
        for working, tracks in frames
        for other in tracks
        if len(working) == 1 and other is not working[0] and other.passive
    ]
    return np.reshape(rows, (-1, 2))


def fit(clips):
    rows = np.vstack(clips)
    model = LogisticRegression(fit_intercept=False, C=SHRINKAGE)
    return model.fit(np.vstack([rows, -rows]), np.repeat([1, 0], len(rows))).coef_[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    data, perception = arguments.data, Perception(TrackerSettings(model=arguments.model))
    paths = {*data.glob("clips/*.mp4"), *data.glob("surgery/video02*")}
    paths = sorted(paths - {data / research.TROCAR_CLIP})
    groups = {
        "real": [leads(perception, real(perception, path)) for path in paths],
        "simulated": [leads(perception, simulated(perception, *run)) for run in SIMULATED],
    }
    clips = [clip for group in groups.values() for clip in group]
    print("MOTION_WEIGHTS =", tuple(fit(clips).round(2).tolist()))
    for name, group in groups.items():
        odds = np.hstack([one @ fit([c for c in clips if c is not one]) for one in group])
        faster = np.vstack(group)[:, 0]
        print(
            f"{name}, {len(odds)} pairs, each clip left out in turn: right in "
            f"{np.mean(odds > 0):.1%}, and the faster one in {np.mean(faster > 0):.1%}"
        )


if __name__ == "__main__":
    main()
