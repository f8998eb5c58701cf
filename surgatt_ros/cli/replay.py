"""Play a video or bag through the live nodes, and record what they do."""

from argparse import ArgumentParser, Namespace

from surgatt_ros.cli.common import options, playing
from surgatt_ros.cli.track import BAG_FILES, RESULTS

_BUSY = "If this computer is too busy for the shipped timeouts, add --loose-timeouts.\n"


def configure(parser: ArgumentParser, required: bool = True) -> None:
    """Add the command's options. For `demo`, the input and --out are not `required`."""
    options.add_input(parser, optional=not required)
    options.add_out(parser, required=required)
    playing.add_options(parser)
    playing.add_view(parser)
    parser.add_argument(
        "--rate", type=options.positive, default=1.0, help="times real time" + options.DEFAULT
    )
    parser.add_argument("--loop", action="store_true", help="play again and again, until Ctrl-C")
    what = "for a busy computer: control at 50 Hz with timeouts of 1 s, not the shipped settings"
    parser.add_argument("--loose-timeouts", action="store_true", help=what)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Play the recording, and write the results."""
    from surgatt_ros.control.open_loop import PAN_RAD_S
    from surgatt_ros.data.bags.reader import BagReader
    from surgatt_ros.data.files.models import ModelFolder
    from surgatt_ros.data.files.resources import bundled_model, find_model
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.data.frames.playback import Playback
    from surgatt_ros.data.frames.sources import open_source
    from surgatt_ros.data.tracks import TABLES
    from surgatt_ros.evaluation.runs import recording

    chosen = {name: getattr(arguments, name) for name in Playback.model_fields}
    playback, parameters = Playback.parse(chosen, "Option"), playing.tuning(arguments)
    bits = parameters["perception"].get("significant_bits", 16)
    source = open_source(arguments.input, arguments.fps, arguments.topic, bits)
    next(playback.frames(source))
    results = ("bag", "logs", "summary.json", "overlay.mp4", *TABLES)
    output = options.output_folder(arguments, results, arguments.input, displaces=RESULTS)
    for path, kind in ((arguments.model, "attention"), (arguments.intent_model, "intent")):
        if path and find_model(kind, path) != bundled_model(kind):
            ModelFolder.open(find_model(kind, path), kind)
    options.require_ros("Replay")
    from surgatt_ros.nodes.launch.replay import replay
    from surgatt_ros.nodes.virtual.player import PlayerSettings

    given = {"input": str(arguments.input), "topic": arguments.topic or "", "fps": arguments.fps}
    settings = PlayerSettings.parse(chosen | given | {"loose_timeouts": arguments.loose_timeouts})
    with output.writing(keep_unfinished=True) as folder:
        place = output.in_place(BAG_FILES) / "bag"
        run = replay(source, folder, settings, arguments.robot, parameters, bag=place)
        bag = BagReader(place)
        summary = recording.summarise(bag) | run
        write_json(folder / "summary.json", summary)
        # Ctrl-C is how a loop ends, but less than a lap is no replacement for earlier results.
        if run["interrupted"] or (output.old and run.get("laps") == 0):
            print(output.after_interruption(f"The bag of the first {summary['frames_in']} frames"))
            raise KeyboardInterrupt
        recording.write_tables(bag, folder)
        recording.write_overlay(bag, folder / "overlay.mp4", source.fps, PAN_RAD_S)
    latency = summary["setpoint_latency_ms"]
    print(
        f"{summary['frames_processed']} of {summary['frames_in']} frames processed on "
        f"{summary['backend']}, {summary['valid_fraction']:.0%} of them valid.\n"
        f"Image to setpoint: {latency['p50']} ms median, {latency['p95']} ms at p95. "
        f"Faults: {sum(summary['faults'].values())}.\n"
        + _BUSY * any(name.endswith(("SILENT", "STALLED")) for name in summary["faults"])
        + f"{recording.OPEN_LOOP}\nWatch {output.path / 'overlay.mp4'}"
    )
