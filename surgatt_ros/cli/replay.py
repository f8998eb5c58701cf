"""Play a video or bag through the live nodes, and record what they do."""

import importlib.util
from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.cli import options
from surgatt_ros.cli.track import RESULTS
from surgatt_ros.errors import SurgattError


def configure(parser: ArgumentParser, required: bool = True) -> None:
    options.add_input(parser, optional=not required)
    options.add_out(parser, required=required)
    options.add_engine(parser)
    parser.add_argument("--intent-model", type=Path, help="an intent model folder")
    parser.add_argument("--grammar", type=Path, help="a grammar file")
    parser.add_argument("--robot", default="lbr_med7", help="the virtual arm" + options.DEFAULT)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from surgatt_ros.data.bags import BagReader
    from surgatt_ros.data.models import ModelFolder
    from surgatt_ros.data.sources import open_source
    from surgatt_ros.data.text import write_json
    from surgatt_ros.evaluation import recording

    source = open_source(arguments.input, arguments.fps, arguments.topic)
    output = options.output_folder(arguments, RESULTS, arguments.input)
    for path, kind in ((arguments.model, "attention"), (arguments.intent_model, "intent")):
        if path:
            ModelFolder.open(path, kind)
    if not all(map(importlib.util.find_spec, ("rclpy", "surgatt_ros.msg"))):
        raise SurgattError(
            "Replay needs ROS 2: see `surgatt doctor`. `surgatt track` works without it."
        )
    from surgatt_ros.nodes.replay import PAN_RAD_S, replay

    intent = options.engine_settings(arguments, arguments.intent_model)
    intent |= {"grammar": str(arguments.grammar.absolute())} if arguments.grammar else {}
    perception = options.engine_settings(arguments, arguments.model)
    finished = replay(source, output, arguments.robot, perception, intent)
    bag = BagReader(output.path / "bag")
    summary = {**recording.summarise(bag), "loop": "open", "interrupted": not finished}
    write_json(output.path / "summary.json", summary)
    if not finished:
        print(f"The bag of the first {summary['frames_in']} frames is in {output.path}.")
        raise KeyboardInterrupt
    recording.write_overlay(bag, output.path / "overlay.mp4", source.fps, PAN_RAD_S)
    latency = summary["latency_ms"]
    print(
        f"{summary['frames_processed']} of {summary['frames_in']} frames processed on "
        f"{summary['backend']}, {summary['valid_fraction']:.0%} of them valid.\n"
        f"Image to command: {latency['p50']} ms median, {latency['p95']} ms at p95. "
        f"Faults: {sum(summary['faults'].values())}.\n"
        f"{recording.OPEN_LOOP}\nWatch {output.path / 'overlay.mp4'}"
    )
