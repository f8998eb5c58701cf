"""Plain centring on a virtual arm under an ideal camera with 100 ms of delay."""

import argparse
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from surgatt_ros.cli.common.options import print_table
from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.control.robot import Tip

sys.path.append(str(Path(__file__).parents[1] / "test"))  # The rig is the tests' too.
import measures
from episodes import (
    ARMED,
    hard_arm,
    interrupt,
    run_episode,
    run_rogue,
    run_step,
    settle,
)
from rig import Rig

CENTRING = {"assistant": False}
ROBOTS = ("lbr_med7", "ecm")
FIRST_SEED = 10_000  # Of the hard episodes. Tune on lower ones, so that these stay a fair test.
TIMEOUTS_S = {"joints": 0.05, "pedal": 0.2, "camera": 0.3, "planner": 0.02, "release": 0.0}


def crooked_rcm_error_m(rig, rng):
    """The error of a shaft that is truly 1 degree off at the flange, 350 mm from its tip."""
    side = rng.uniform(0, 2 * np.pi)
    turn = Rotation.from_rotvec([np.cos(side), np.sin(side), 0], degrees=True).as_matrix()
    tips = [
        Tip(t.position + 0.35 * (t.rotation @ turn[:, 2] - t.shaft), t.rotation @ turn)
        for t in rig.trace.tips
    ]
    trocar = tips[0].position - rig.trace.tips[0].insertion(rig.trocar) * tips[0].shaft
    return max(tip.rcm_error(trocar) for tip in tips)


def episode(condition, seed):
    rng, options = np.random.default_rng((1, seed)), {}
    if condition == "1 degree and 2 mm off":
        offset = rng.normal(size=3)
        offset *= 0.002 / np.linalg.norm(offset)
        options = {"robot": "lbr_med7", "trocar_error_m": offset, "mount_error_rad": np.radians(1)}
    rig = run_episode(seed, **options, **CENTRING)
    crooked = "mount_error_rad" in options
    error_m = crooked_rcm_error_m(rig, rng) if crooked else measures.rcm_error_m(rig)
    return error_m * 1e3, measures.violations(rig), rig.holder.cause.reason.name


def episodes(count):
    rows = {}
    conditions = {
        "ideal joints": count // 10,
        "1 degree and 2 mm off": count // 10,
    }
    with ProcessPoolExecutor() as pool:
        for condition, runs in conditions.items():
            results = pool.map(partial(episode, condition), range(runs), chunksize=5)
            errors, broken, causes = zip(*tqdm(results, condition, runs, disable=None), strict=True)
            rows[condition] = {
                "episodes": runs,
                "RCM max mm": round(max(errors), 3),
                "median of maxima": round(float(np.median(errors)), 3),
                "worst seed": int(np.argmax(errors)),
                "limits violated": dict(Counter(name for names in broken for name in names)),
                "following faults": causes.count("FOLLOWING_ERROR"),
            }
    print_table(rows)


def hard_episode(robot, calibrated, seed):
    """Every sixth is a step. The first setpoint, which is as noisy as the encoders, is left out."""
    options, settling_s = hard_arm(robot, seed, calibrated) | CENTRING, 0.0
    if seed % 6 == 5:
        rig, start = run_step(seed, 1.9 if calibrated else 3.4, **options)
        settle(rig)
        settling_s = measures.step_response(rig, start)[0]
    else:
        rig = run_episode(seed, **options)
    first_mm = 1e3 * np.linalg.norm(rig.trace.tips[ARMED].position - rig.trace.tips[0].position)
    found = measures.violations(rig, ARMED), measures.faults(rig)
    errors_mm = measures.rcm_error_m(rig) * 1e3, measures.stranded_error_m(rig) * 1e3
    return *errors_mm, settling_s, first_mm * (seed % 5 != 4), *found


def rogue_episode(robot, seed):
    rig = run_rogue(seed, **hard_arm(robot, seed, calibrated=seed % 2 == 0), **CENTRING)
    found = measures.rcm_error_m, measures.overstep_m, measures.stranded_error_m
    return [measure(rig) * 1e3 for measure in found]


def hard_episodes(robots, count):
    """On joints that lag by 10 to 80 ms, with up to 20 ms of delay and 0.5 mrad of noise."""
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    with ProcessPoolExecutor() as pool:
        for robot, calibrated in itertools.product(robots, (False, True)):
            results = pool.map(partial(hard_episode, robot, calibrated), seeds, chunksize=5)
            errors, stranded, settling_s, first_mm, broken, faults = zip(*results, strict=True)
            steps_s = np.array([seconds for seconds in settling_s if seconds] or [0.0])
            row = {
                "RCM max mm": round(max(errors), 2),
                "worst seed": seeds[np.argmax(errors)],
                "p99": round(np.percentile(errors, 99), 2),
                "median": round(np.median(errors), 2),
                "setpoint max mm": round(max(stranded), 2),
                "settling median s": round(np.median(steps_s), 2),
                "max s": round(steps_s.max(), 2),
                "within 2 s %": round(100 * np.mean(steps_s <= 2)),
                "first setpoint max mm": round(max(first_mm), 2),
                "limits violated": {seeds[n]: names for n, names in enumerate(broken) if names},
                "faults": {seeds[n]: names for n, names in enumerate(faults) if names},
            }
            print_table({f"{robot}, {'' if calibrated else 'un'}calibrated": row})
        for robot in robots:
            results = np.array(list(pool.map(partial(rogue_episode, robot), seeds[: count // 5])))
            (off_mm, past_mm, setpoint_mm), worst = results.max(0), FIRST_SEED + results.argmax(0)
            print(
                f"{robot}, {count // 5} runs of wrong commands: {off_mm:.2f} mm off the trocar, "
                f"{past_mm:.2f} mm past a limit, and a setpoint {setpoint_mm:.2f} mm off, at most "
                f"(seeds {worst})."
            )


def steps():
    """30 % of the width, in eight directions. The image's height bounds the steep ones."""
    rows = {}
    for source in ("box", "centroid"):
        for angle in (0, 30):
            results = []
            for robot in ROBOTS:
                for turn in np.radians([0, 30, 60, 120, 180, 210, 240, 300]):
                    rig = Rig(robot, target_source=source, scope_angle_deg=angle, **CENTRING)
                    rig.press()
                    start = len(rig.trace.tips)
                    rig.put_tool(0.3 * np.cos(turn), 0.3 * np.sin(turn))
                    rig.run(2.5)
                    results.append(measures.step_response(rig, start))
            settling_s, overshoot = np.max(results, axis=0)
            rows[f"{source}, {angle} degree scope"] = {
                "worst settling s": settling_s,
                "worst overshoot %": round(100 * overshoot, 2),
            }
    print_table(rows)


def wandering():
    """The horizon over random targets from a level start, and the time of a control step."""
    worst, times, rng = 0.0, [], np.random.default_rng(0)
    for run in range(24):
        rig = Rig(ROBOTS[run % 2], scope_angle_deg=(0, 30, -30)[run % 3], **CENTRING)
        step = rig.planner.step

        def timed(now, step=step):
            start = time.perf_counter()
            plan = step(now)
            times.extend([time.perf_counter() - start] * bool(plan.command.velocities.any()))
            return plan

        rig.planner.step = timed
        rig.press()
        for _ in range(6):
            rig.put_tool(rng.uniform(-0.45, 0.45), rng.uniform(-0.25, 0.25))
            rig.run(1.2)
        worst = max(worst, measures.horizon_error_deg(rig))
    median, p99 = np.percentile(times, (50, 99)) * 1e3
    print(f"Horizon: at most {worst:.2f} degrees.")
    print(f"Planner step in motion: {median:.2f} ms median, {p99:.2f} ms at p99.")


def stops():
    rows = {}
    for how, timeout_s in TIMEOUTS_S.items():
        times = []
        for robot in ROBOTS:
            rig = Rig(robot, **CENTRING)
            rig.press()
            rig.put_tool(1.0, 0)
            rig.run(0.7)
            start = len(rig.trace.tips)
            interrupt(rig, how)
            rig.run(1)
            times.append(measures.time_to_rest_s(rig, start) - timeout_s)
        rows[how] = {"at rest, s after the timeout": round(max(times), 2)}
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--robots", nargs="+", default=ROBOTS, help="for the hard episodes")
    arguments = parser.parse_args()
    print(describe_computer())
    if arguments.episodes:
        hard_episodes(arguments.robots, arguments.episodes)
        episodes(arguments.episodes)
    steps()
    wandering()
    stops()
