"""Replay a surgery video with good defaults, into a new folder under out/."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from surgatt_ros.cli import replay
from surgatt_ros.errors import InputError


def configure(parser: ArgumentParser) -> None:
    replay.configure(parser, required=False)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    if arguments.input is None:
        raise InputError(
            "The demo needs a laparoscopy video, frame folder or bag: "
            "`make demo INPUT=surgery.mp4`, or `surgatt demo surgery.mp4`."
        )
    arguments.out = arguments.out or Path("out", time.strftime("demo-%Y%m%d-%H%M%S"))
    replay.run(arguments)
