"""Plain centring in `surgatt sim`, over scenarios, engines, robots and seeds: the worst of each.

python benchmarks/sim.py OUT [--engines ...] [--scenarios ...] [--seeds ...]
A run that is already in OUT is kept.
"""

import argparse
import itertools
import json
import math
import subprocess
import sys
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

COLUMNS = {  # The key, which way is worse, and the scale.
    "in view %": ("target_in_view_fraction", min, 100),
    "centred %": ("target_centred_fraction", min, 100),
    "fixed camera %": ("fixed_camera_in_view_fraction", max, 100),
    "settled s": ("settling_time_s", max, 1),
    "scope path mm": ("scope_path_mm", max, 1),
    "RCM mm": ("rcm_error_max_mm", max, 1),
    "violations": ("limit_violations", max, 1),
}


def simulate(out, scenario, engine, robot, seed):
    folder = out / f"{Path(scenario).stem}-{engine}-{robot}-{seed}"
    if not (folder / "plots.png").exists():
        options = {"scenario": scenario, "engine": engine, "robot": robot, "seed": seed}
        command = [sys.executable, "-m", "surgatt_ros.cli.main", "sim", "--out", folder]
        command += [f"--{name}={value}" for name, value in options.items()]
        command += ["--params", out / "centring.yaml"]
        subprocess.run(
            [*command, "--no-overlay", "--overwrite"], check=True, stdout=subprocess.PIPE
        )
    return json.loads((folder / "summary.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    scenarios = ["dissection", "step", "distractor", "withdrawn"]
    parser.add_argument("--scenarios", nargs="+", default=scenarios)
    parser.add_argument("--engines", nargs="+", default=["mujoco", "gazebo"])
    parser.add_argument("--robots", nargs="+", default=["lbr_med7", "ecm"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(101, 106))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "centring.yaml").write_text("planner: {ros__parameters: {assistant: false}}")
    rows, cases = [], itertools.product(arguments.scenarios, arguments.engines, arguments.robots)
    for case in tqdm(list(cases), disable=None):
        runs = [simulate(arguments.out, *case, seed) for seed in arguments.seeds]
        worst = [
            worse(math.inf if run[key] is None else run[key] * scale for run in runs)
            for key, worse, scale in COLUMNS.values()
        ]
        faults = sum(sum(run["faults"].values()) for run in runs)
        rows.append([*case, *(value if math.isfinite(value) else None for value in worst), faults])
    print(tabulate(rows, ["", "", "", *COLUMNS, "faults"], floatfmt=".2f", missingval="-"))


if __name__ == "__main__":
    main()
