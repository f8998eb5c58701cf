"""Close the loop: the model steers a simulated scope, over a rendered scene or your own video."""

import tempfile
from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.cli.common import options, playing
from surgatt_ros.cli.common.options import DEFAULT
from surgatt_ros.cli.track import BAG_FILES, RESULTS
from surgatt_ros.errors import SettingError

if TYPE_CHECKING:
    from surgatt_ros.sim.video import VideoWorld

_OF_A_SCENE = {
    "engine": "mujoco",
    "scenario": "dissection",
    "seed": 0,
    "texture": None,
    "ground_truth": False,
}
_OF_A_VIDEO: dict[str, Any] = {
    "window": 0.6,
    "start": 0.0,
    "duration": 0.0,
    "topic": None,
    "fps": 25.0,
}
"""The options that only one of the two worlds takes, with their defaults."""


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    options.add_out(parser)
    playing.add_node_options(parser)
    playing.add_view(parser)
    add_scene(parser)
    video = parser.add_argument_group("with real pictures")
    what = "a video, a folder of numbered frames, or a bag, of which the scope sees a window"
    video.add_argument("--video", dest="input", type=Path, metavar="FILE", help=what)
    what = "the window's share of the picture's width"
    video.add_argument("--window", type=options.share, help=what + DEFAULT)
    video.add_argument("--topic", help="the bag's camera, if it has several")
    playing.add_part(video)
    options.add_fps(parser)
    parser.set_defaults(run=run)


def add_scene(parser: _ActionsContainer) -> None:
    """Add the options of the rendered scene and of the arm, which `demo` has too."""
    parser.set_defaults(**_OF_A_SCENE, window=_OF_A_VIDEO["window"])
    parser.add_argument("--engine", choices=options.ENGINES, help=DEFAULT)
    what = "one of config/scenarios by its name, or a YAML file"
    parser.add_argument("--scenario", help=what + DEFAULT)
    parser.add_argument("--seed", type=options.count, help="of the scene" + DEFAULT)
    parser.add_argument("--texture", type=Path, help="a frame of surgery to colour the tissue with")
    what = "steer by the true tip, without the model"
    parser.add_argument("--ground-truth", action="store_true", help=what)
    what = "joints with unequal lags and noisy encoders, or without"
    arms = ("realistic", "ideal")
    parser.add_argument("--arm", choices=arms, default="realistic", help=what + DEFAULT)
    parser.add_argument("--no-overlay", action="store_true", help="write no video")


def run(arguments: Namespace) -> None:
    """Step the nodes through the world, and write the results."""
    _refuse_the_other_worlds_options(arguments)
    options.require_ros("The simulator")
    from surgatt_ros.control.planning.settings import PlannerSettings
    from surgatt_ros.data.bags.reader import BagReader
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.data.tracks import TABLES
    from surgatt_ros.evaluation.measures.plot import plot_truth
    from surgatt_ros.evaluation.runs import recording
    from surgatt_ros.nodes.launch.lockstep import run_lockstep
    from surgatt_ros.nodes.launch.setups import scope_of, simulation_graph
    from surgatt_ros.settings import nest
    from surgatt_ros.sim.scene.world import FRAME_S
    from surgatt_ros.sim.simulation import SimulatorSettings
    from surgatt_ros.sim.world import World

    world: World
    tuning = playing.tuning(arguments, "holder")
    if arguments.input:
        chosen = _chosen(arguments, "robot", "arm", "window")
        world = video = _open_video(arguments, tuning["perception"])
        graph = simulation_graph(chosen, video.tuned(tuning))
        scene = "A window of real video"
    else:
        chosen = _chosen(arguments, "robot", "engine", "scenario", "seed", "arm")
        more = {"ground_truth": arguments.ground_truth, "texture": str(arguments.texture or "")}
        settings = SimulatorSettings.parse(chosen | more | scope_of(tuning), "Option")
        world, graph = settings.world(), simulation_graph(settings.model_dump(), tuning)
        scene = f"Simulated in {arguments.engine}"
    limits = PlannerSettings.parse(nest(graph.nodes["planner"]), "planner: Parameter")
    results = ["bag", "summary.json", "plots.png", *TABLES]
    results += [] if arguments.no_overlay else ["overlay.mp4"]
    inputs = (arguments.input, arguments.texture, *arguments.params)
    output = options.output_folder(arguments, results, *inputs, displaces=RESULTS)
    steered_by = "the true tip" if arguments.ground_truth else "the model"
    steered_by = limits.policy.rpartition(":")[2] or steered_by
    with output.writing(keep_unfinished=True) as folder:
        place = output.in_place(BAG_FILES) / "bag"
        # An engine loads its textures from temporary files, and this one is a patient's frame.
        with _temporary_files_in(output.scratch) if arguments.texture else nullcontext():
            played = run_lockstep(graph, world, place)
        bag, truth = BagReader(place), world.truth(played, limits)
        perception = "ground_truth" if arguments.ground_truth else "model"
        summary = {**chosen, "loop": "closed", "perception": perception}
        summary |= {"policy": limits.policy} if limits.policy else {}
        summary |= recording.summarise(bag, truth) | {"interrupted": not world.is_over}
        write_json(folder / "summary.json", summary)
        if summary["interrupted"]:
            print(output.after_interruption(f"The bag of the first {summary['duration_s']} s"))
            raise KeyboardInterrupt
        recording.write_tables(bag, folder)
        plot_truth(truth).savefig(folder / "plots.png")
        if not arguments.no_overlay:
            footer = f"{scene}, steered by {steered_by}."
            pan_rad_s = limits.max_pivot_speed_rad_s / 2
            recording.write_overlay(bag, folder / "overlay.mp4", 1 / FRAME_S, pan_rad_s, footer)
    _report(summary, steered_by)
    print(f"See {output.path}" if arguments.no_overlay else f"Watch {output.path / 'overlay.mp4'}")


def _refuse_the_other_worlds_options(arguments: Namespace) -> None:
    foreign, why = _OF_A_VIDEO, "is for a video, and none is given"
    if arguments.input:
        foreign, why = _OF_A_SCENE, "is for a rendered scene, and not for --video"
    for name, default in foreign.items():
        if getattr(arguments, name) != default:
            raise SettingError(f"--{name.replace('_', '-')} {why}. Leave it out.")


def _chosen(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _open_video(arguments: Namespace, perception: Mapping[str, Any]) -> "VideoWorld":
    from surgatt_ros.attention.perception import Perception
    from surgatt_ros.attention.tracker import PerceptionOptions
    from surgatt_ros.control.robot import Robot
    from surgatt_ros.data.frames.playback import Playback
    from surgatt_ros.settings import nest
    from surgatt_ros.sim.video import VideoWorld

    settings = PerceptionOptions.parse(nest(perception), "perception: Parameter")
    playback = Playback.parse(_chosen(arguments, "start", "duration"), "Option")
    source, robot = playing.open_input(arguments), Robot(arguments.robot)
    world = VideoWorld(source, robot, arguments.window, arguments.arm, playback, settings)
    world.judge = Perception(settings)
    return world


def _report(summary: Mapping[str, Any], steered_by: str) -> None:
    if summary["target_in_view_fraction"] is None:
        print("The model found no working instrument, so there is nothing to compare.")
    else:
        figures = {"in view": "in_view_fraction", "near the centre": "centred_fraction"}
        rows = {
            name: {column: f"{summary[f'{prefix}_{key}']:.1%}" for column, key in figures.items()}
            | {"mean offset, widths": f"{summary[error]:.3f}"}
            for name, prefix, error in (
                (f"Steered by {steered_by}", "target", "image_error_mean"),
                ("A fixed camera", "fixed_camera", "fixed_camera_image_error_mean"),
            )
        }
        options.print_table(rows)
    if (settling_s := summary.get("settling_time_s")) is not None:
        print(f"Settled in {settling_s} s.")
    faults = ", ".join(f"{count} {reason}" for reason, count in summary["faults"].items())
    print(
        f"RCM error: {summary['rcm_error_max_mm']:.3f} mm at most. "
        f"Limit violations: {summary['limit_violations']}. Faults: {faults or 'none'}."
    )


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    before, tempfile.tempdir = tempfile.tempdir, str(folder.absolute())
    try:
        yield
    finally:
        tempfile.tempdir = before
