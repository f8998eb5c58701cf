"""The camera assistant in MuJoCo, over scenarios, robots and seeds. It prints the worst of each.

python benchmarks/assistant.py OUT [--ground-truth] [--scenarios ...] [--robots ...] [--seeds ...]

The loop is that of `surgatt sim --params assistant`, through the Python API and so without ROS or
a bag. Plain centring, for comparison, always steers by the true tip. A run that is in OUT is kept.
"""

import argparse
import itertools
import json
from collections import deque
from functools import cache
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

from surgatt_ros.api import Attention, AttentionTracker, Controller
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_parameters
from surgatt_ros.data.files.text import write_json
from surgatt_ros.sim import assistance
from surgatt_ros.sim.ground_truth import GroundTruth
from surgatt_ros.sim.outcome import Outcome
from surgatt_ros.sim.rig import FIELD_OF_VIEW_DEG, PERIOD_S
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import FRAME_S, Scene
from surgatt_ros.sim.simulation import Simulation, arm_parameters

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
RADII = optics.CIRCLE_RADIUS, optics.CIRCLE_RADIUS * optics.WIDTH / optics.HEIGHT
load_tracker = cache(AttentionTracker)


def through_the_model(simulation, model):
    """For each cycle, the attention that reaches the planner in it, or None."""
    tracker = load_tracker(model=model)
    tracker.reset()
    while True:
        exposure = simulation.step()
        yield exposure and tracker.update(exposure.image, exposure.time_s)


def by_the_truth(simulation):
    """The same, as late, and with nothing rendered."""
    truth, on_their_way = GroundTruth(simulation.scene), deque()
    for cycle in itertools.count(1):
        simulation.step(expose=False)
        if cycle % round(FRAME_S / PERIOD_S) == 0:
            seen = truth.observe(simulation.state, simulation.time_s)
            found = {"valid": seen.valid, "box": seen.box, "confidence": 1.0}
            found |= {"x": seen.box[0], "y": seen.box[1], "content": (0.5, 0.5, *RADII)}
            found |= {"instruments": seen.instruments, "attended_id": seen.attended_id}
            on_their_way.append(
                Attention(time_s=simulation.time_s, image_size=optics.SIZE, **found)
            )
        arrived_s = simulation.time_s - simulation.scene.scenario.latency_s + 1e-6
        is_due = on_their_way and on_their_way[0].time_s <= arrived_s
        yield on_their_way.popleft() if is_due else None


def simulate(name, robot, seed, model, is_assisted):
    """`model` is None for the true instruments."""
    scene = Scene(Robot(robot), scenario := Scenario.load(name), seed)
    parameters = arm_parameters(robot, scene)["planner"] | {"field_of_view_deg": FIELD_OF_VIEW_DEG}
    if is_assisted:
        parameters |= read_parameters([find_parameters("assistant")], "planner")
    controller, depths_m, faults, has_seen = Controller(**parameters), {}, set(), False
    with Simulation(scene, "mujoco") as simulation:
        states, doubted_s = [simulation.state], 0.0
        seeing = by_the_truth(simulation) if model is None else through_the_model(simulation, model)
        for attention in itertools.islice(seeing, round(scenario.duration_s / PERIOD_S)):
            time_s, rates = simulation.time_s, None
            for order in scenario.orders_between(time_s - PERIOD_S, time_s):
                getattr(controller, order)()
            if jog := scenario.jog_at(time_s):
                rates = (-jog.down_rad_s, jog.right_rad_s, jog.roll_rad_s, jog.advance_mm_s / 1000)
            pedal = has_seen and scenario.is_pedal_down(time_s)
            motion = controller.step(time_s, simulation.read_joints(), pedal, attention, jog=rates)
            if motion.positions is not None:
                simulation.arm.setpoint = motion.positions
            if attention:
                has_seen, depths_m[len(states)] = True, motion.depth_m
            doubted_s += PERIOD_S * (motion.reason_code == Reason.CHECKING_PICTURE)
            if motion.state == "FAULT":
                faults.add(motion.reason)
            states.append(simulation.state)
    summary = Outcome(scene, states, PlannerSettings.parse(parameters)).summary()
    summary |= assistance.summarise(scene, states, depths_m)
    return summary | {"faults": sorted(faults), "doubted_s": doubted_s}


def kept(out, name, robot, seed, model, is_assisted=True):
    steering = ("truth" if model is None else "model") + ("" if is_assisted else "-centring")
    if not (path := out / f"{name}-{robot}-{seed}-{steering}.json").exists():
        write_json(path, simulate(name, robot, seed, model, is_assisted))
    return json.loads(path.read_text())


def measure(out, case, model):
    run = kept(out, *case, model)
    for key in MEASURES[case[0]]:
        if key != (plain := key.removesuffix("/centring")):
            run[key] = run[plain] / kept(out, *case, None, is_assisted=False)[plain]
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
