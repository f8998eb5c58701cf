"""Steer a simulated scope, or replay your video if you give one. The results go under out/."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.cli import replay, sim


def configure(parser: ArgumentParser) -> None:
    """Add the options of both commands."""
    replay.configure(parser, required=False)
    sim.add_scene(parser.add_argument_group("with no input"))
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Run one of them, into a new folder unless --out is given."""
    arguments.out = arguments.out or Path("out", time.strftime("demo-%Y%m%d-%H%M%S"))
    (sim if arguments.input is None else replay).run(arguments)
