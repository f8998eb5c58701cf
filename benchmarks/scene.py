"""The hard scenarios: two hands, a stitch, an exchange, near tissue and the surgeon's orders.

python benchmarks/scene.py OUT [--ground-truth] [--scenarios ...] [--seeds ...] [--jobs N]

Each line has the least and the greatest figure over the seeds. A run that is in OUT is kept.
The `check_` scenarios played no part in choosing any constant; the `tune_` ones did.
"""

import argparse
import json
import math
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from assistant import play
from tabulate import tabulate

from surgatt_ros.control.loop import PERIOD_S
from surgatt_ros.data.files.text import write_json
from surgatt_ros.sim.scene import optics

OWN = Path(__file__).with_name("scenarios")
HANDS = ["target_in_view_fraction", "fixed_camera_in_view_fraction", "hand_named_fraction"]
STITCH = ["first_site_centred_fraction", "scope_path_mm"]
TISSUE = ["tissue_clearance_min_mm", "first_clearance_mm", "target_in_view_fraction"]
RIVALS, ZOOMS = ["default", "centring"], ["default", "assistant"]
CASES = {  # For each scenario: the measures, and the parameter files.
    "peg": (HANDS, RIVALS),
    "peg_flat": (HANDS, RIVALS),
    "suture": (STITCH, RIVALS),
    "organ": (TISSUE, ZOOMS),
    "tune_slope": (TISSUE, ZOOMS),
    "tune_climb": (TISSUE, ["assistant"]),
    "check_slope": (TISSUE, ZOOMS),
    "slow_withdrawal": (["withdrawal_shift"], ["default"]),
    "check_change": (["take_up_s"], ["default"]),
    "change": (["take_up_s"], ["default"]),
    "orders": (["follow_left_s", "follow_right_s", "follow_both_s", "overview_s"], ["default"]),
    "check_peg": (HANDS, ["default"]),
    "check_suture": (STITCH, RIVALS),
    "check_organ": (TISSUE, ["default"]),
}
CENTRED = optics.CIRCLE_RADIUS / 2  # In widths, as for `target_centred_fraction`.
WIDER = 1.25  # The distance, against that before, at which a view counts as an overview.


def seconds_until(is_so, start_s):
    after = np.flatnonzero(is_so[round(start_s / PERIOD_S) :])
    return round(after[0] * PERIOD_S, 2) if len(after) else math.inf


def delays(episode):
    """From the start of work or from an order, until the picture shows what it should."""
    states, scenario = episode.run.states, episode.world.scenario
    ends = np.array([[state.camera.actInv(end) for end in state.tips] for state in states])
    places = optics.project(ends)
    right, left = (np.linalg.norm(places, axis=-1) < CENTRED).T
    is_between = np.linalg.norm(places.mean(1), axis=-1) < CENTRED / 2
    found = {"take_up_s": seconds_until(right, next(iter(scenario.routes.values()))[-1].time_s)}
    for command in scenario.commands:
        depths_m = ends[:, 0, 2]
        is_so = {
            "follow_left": left,
            "follow_right": right,
            "follow_both": is_between & optics.is_in_view(places).all(1),
            "overview": depths_m > WIDER * depths_m[round(command.time_s / PERIOD_S)],
        }[command.order]
        found[f"{command.order}_s"] = seconds_until(is_so, command.time_s)
    return found


def kept(out, name, params, seed, model):
    path = out / f"{name}-{params}-{seed}-{'truth' if model is None else 'model'}.json"
    if not path.exists():
        own = OWN / f"{name}.yaml"
        episode, _ = play(str(own) if own.exists() else name, "lbr_med7", seed, model, params)
        scene = episode.world.scene
        lens = scene.body.actInv(episode.run.states[0].camera.translation)
        first_mm = float(np.linalg.norm(scene.surface_m - lens, axis=1).min() * 1e3)
        late = {key: None if math.isinf(s) else s for key, s in delays(episode).items()}
        write_json(path, episode.summary() | late | {"first_clearance_mm": first_mm})
    return json.loads(path.read_text())


def spread(values):
    known = [value for value in values if value is not None]
    never = f", never in {len(values) - len(known)}" if len(known) < len(values) else ""
    return f"{min(known):.3g} to {max(known):.3g}{never}" if known else "never"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--ground-truth", action="store_true", help="steer without the model")
    parser.add_argument("--scenarios", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(301, 306))
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    model, rows = None if arguments.ground_truth else "", []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        begun = {
            (name, params): [
                pool.submit(kept, arguments.out, name, params, seed, model)
                for seed in arguments.seeds
            ]
            for name in arguments.scenarios
            for params in CASES[name][1]
        }
    for (name, params), futures in begun.items():
        runs = [future.result() for future in futures]
        bad = sum(bool(run["faults"] or run["limit_violations"]) for run in runs)
        rows += [[name, params, key, spread([r[key] for r in runs]), bad] for key in CASES[name][0]]
    print(tabulate(rows, ["", "parameters", "", "", "runs with a fault"]))


if __name__ == "__main__":
    main()
