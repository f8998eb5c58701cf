"""The camera assistant in MuJoCo, over scenarios, robots and seeds. It prints the worst of each.

python benchmarks/assistant.py OUT [--ground-truth] [--scenarios ...] [--robots ...] [--seeds ...]

The loop is that of `surgatt sim --params assistant`, in one process and so without ROS or
a bag. Plain centring, for comparison, always steers by the true tip. A run that is in OUT is kept.
"""

import argparse
import itertools
import json
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_parameters
from surgatt_ros.data.files.text import write_json
from surgatt_ros.sim.episode import Episode
from surgatt_ros.sim.simulation import SimulatorSettings
from surgatt_ros.sim.world import loop_parameters

MEASURES = {  # For each scenario: the keys, and which way is worse.
    "two_handed": {"all_tips_in_view_fraction": min, "scope_path_mm/centring": max},
    "near_and_far": {
        "depth_error_p95": max,
        "depth_error_max": max,
        "depth_known_fraction": min,
        "tissue_clearance_min_mm": min,
    },
    "slow_withdrawal": {"withdrawal_shift": max},
    "nudge": {"offset_error": max, "recall_error_mm": max, "recall_error_deg": max},
    "steady_stroke": {"starts": max, "target_in_view_fraction": min},
    "dissection": {
        "starts/centring": max,
        "target_in_view_fraction": min,
        "starts_per_minute": max,
        "jerk_rms_m_s3": max,
        "jerk_rms_m_s3/centring": max,
    },
}


def play(name, robot, seed, model, params):
    """`model` is None for the true instruments. `params` names a bundled file, or is `default`.

    Returns the episode, and for how long the picture was in doubt.
    """
    planner = {} if params == "default" else read_parameters([find_parameters(params)], "planner")
    tuning = {"planner": planner, "perception": {"model": model or "", "threads": 1}}
    settings = SimulatorSettings(robot=robot, scenario=name, seed=seed, ground_truth=model is None)
    with settings.world() as world:
        world.renders = model is not None
        episode, doubted_s = Episode(world, loop_parameters(robot, tuning)), 0.0
        while not world.is_over:
            doubted_s += PERIOD_S * (episode.step().cause.reason is Reason.CHECKING_PICTURE)
    return episode, doubted_s


def simulate(*case):
    episode, doubted_s = play(*case)
    return episode.summary() | {"doubted_s": doubted_s}


def kept(out, name, robot, seed, model, params="assistant"):
    steering = f"{'truth' if model is None else 'model'}-{params}"
    if not (path := out / f"{name}-{robot}-{seed}-{steering}.json").exists():
        write_json(path, simulate(name, robot, seed, model, params))
    return json.loads(path.read_text())


def measure(out, case, model):
    run = kept(out, *case, model)
    for key in MEASURES[case[0]]:
        if key != (plain := key.removesuffix("/centring")):
            run[key] = run[plain] / kept(out, *case, None, "centring")[plain]
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--ground-truth", action="store_true", help="steer without the model")
    parser.add_argument("--model", default="", help="a model folder, in place of the bundled one")
    parser.add_argument("--scenarios", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--robots", nargs="+", default=["lbr_med7", "ecm"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(101, 106))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    model = None if arguments.ground_truth else arguments.model
    cases = list(itertools.product(arguments.scenarios, arguments.robots, arguments.seeds))
    runs = {case: measure(arguments.out, case, model) for case in tqdm(cases, disable=None)}

    def worst(name, key, worse):
        for robot in arguments.robots:
            values = [runs[name, robot, seed][key] for seed in arguments.seeds]
            yield None if None in values else worse(values)

    rows = [
        [name, key, *worst(name, key, worse)]
        for name in arguments.scenarios
        for key, worse in MEASURES[name].items()
    ]
    print(tabulate(rows, ["", "", *arguments.robots], floatfmt=".3f", missingval="-"))
    print(
        f"{len(runs)} runs: {sum(bool(run['faults']) for run in runs.values())} with a fault, "
        f"{sum(bool(run['limit_violations']) for run in runs.values())} past a limit, "
        f"at most {max(run['rcm_error_max_mm'] for run in runs.values()):.2f} mm off the trocar."
    )


if __name__ == "__main__":
    main()
