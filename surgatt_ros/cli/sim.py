"""Close the loop in a simulator: the model watches a rendered scope, and steers its arm."""

import tempfile
from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from surgatt_ros.cli.common import options, playing
from surgatt_ros.cli.common.options import DEFAULT
from surgatt_ros.cli.track import BAG_FILES, RESULTS


def configure(parser: ArgumentParser) -> None:
    options.add_out(parser)
    playing.add_node_options(parser)
    playing.add_view(parser)
    add_scene(parser)
    parser.set_defaults(run=run)


def add_scene(parser: _ActionsContainer) -> None:
    parser.add_argument("--engine", choices=options.ENGINES, default="mujoco", help=DEFAULT)
    what = "one of config/scenarios by its name, or a YAML file"
    parser.add_argument("--scenario", default="dissection", help=what + DEFAULT)
    parser.add_argument("--seed", type=options.count, default=0, help="of the scene" + DEFAULT)
    parser.add_argument("--texture", type=Path, help="a frame of surgery to colour the tissue with")
    parser.add_argument(
        "--ground-truth", action="store_true", help="steer by the true tip, without the model"
    )
    what = "joints with unequal lags and noisy encoders, or without"
    parser.add_argument(
        "--arm", choices=("realistic", "ideal"), default="realistic", help=what + DEFAULT
    )
    parser.add_argument("--no-overlay", action="store_true", help="write no video")


def run(arguments: Namespace) -> None:
    options.require_ros("The simulator")
    from surgatt_ros.control.planning.settings import PlannerSettings
    from surgatt_ros.data.bags.reader import BagReader
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.evaluation.runs.recording import summarise
    from surgatt_ros.nodes.launch.lockstep import run_lockstep
    from surgatt_ros.nodes.virtual.simulator import SimulatorSettings
    from surgatt_ros.settings import nest
    from surgatt_ros.sim import assistance
    from surgatt_ros.sim.film import write_film
    from surgatt_ros.sim.outcome import Outcome
    from surgatt_ros.sim.simulation import loop_parameters

    chosen = {
        name: getattr(arguments, name) for name in ("robot", "engine", "scenario", "seed", "arm")
    }
    simulator = chosen | {"ground_truth": arguments.ground_truth}
    simulator |= {"texture": str(arguments.texture)} if arguments.texture else {}
    scene = SimulatorSettings.parse(simulator, "Option").scene()
    parameters = loop_parameters(
        arguments.robot,
        scene,
        playing.tuning(arguments),
        arguments.params,
        arguments.namespace,
        arguments.arm,
    )
    limits = PlannerSettings.parse(nest(parameters["planner"]), "planner: Parameter")
    results = ["bag", "summary.json", "plots.png", *["overlay.mp4"] * (not arguments.no_overlay)]
    inputs = (arguments.texture, *arguments.params)
    output = options.output_folder(arguments, results, *inputs, displaces=RESULTS)
    perception = "ground_truth" if arguments.ground_truth else "model"
    steered_by = "the true tip" if arguments.ground_truth else "the model"
    with output.writing(keep_unfinished=True) as folder:
        parameters |= playing.console(arguments)
        place = output.in_place(BAG_FILES)
        # An engine loads its textures from temporary files, and this one is a patient's frame.
        with _temporary_files_in(output.scratch) if arguments.texture else nullcontext():
            states, depths_m = run_lockstep(parameters | {"simulator": simulator}, place)
        bag, outcome = BagReader(place / "bag"), Outcome(scene, states, limits)
        summary = {**chosen, "loop": "closed", "perception": perception, **outcome.summary()}
        summary |= assistance.summarise(scene, states, depths_m)
        summary["interrupted"] = summary["duration_s"] < round(scene.scenario.duration_s, 2)
        # Lockstep has no latency of its own to report.
        summary = summary | {
            k: v for k, v in summarise(bag).items() if k not in summary and "_ms" not in k
        }
        write_json(folder / "summary.json", summary)
        if summary["interrupted"]:
            print(output.after_interruption(f"The bag of the first {summary['duration_s']} s"))
            raise KeyboardInterrupt
        outcome.plots().savefig(folder / "plots.png")
        if not arguments.no_overlay:
            footer = f"Simulated in {arguments.engine}, and steered by {steered_by}."
            write_film(bag, folder / "overlay.mp4", limits.max_pivot_speed_rad_s / 2, footer)
    settling_s = summary["settling_time_s"]
    faults = ", ".join(f"{count} {reason}" for reason, count in summary["faults"].items())
    print(
        f"Steered by {steered_by}, the working instrument was in view "
        f"{summary['target_in_view_fraction']:.1%} "
        f"of the time, and near the centre {summary['target_centred_fraction']:.1%}. "
        f"A fixed camera has it in view {summary['fixed_camera_in_view_fraction']:.1%}.\n"
        + f"Settled in {settling_s} s. "
        * (settling_s is not None)
        + f"RCM error: {summary['rcm_error_max_mm']:.3f} mm at most. "
        f"Limit violations: {summary['limit_violations']}. Faults: {faults or 'none'}.\n"
        + (f"See {output.path}" if arguments.no_overlay else f"Watch {output.path / 'overlay.mp4'}")
    )


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    before, tempfile.tempdir = tempfile.tempdir, str(folder.absolute())
    try:
        yield
    finally:
        tempfile.tempdir = before
