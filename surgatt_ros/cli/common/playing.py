"""The options that `replay`, `eval bag` and `sim` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from surgatt_ros.cli.common import options

_OF_THE_WIRING = ("use_sim_time", "image_transport", "source")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--start", type=float, default=0.0, help="seconds to skip")
    parser.add_argument(
        "--duration", type=options.positive, default=0.0, help="seconds of the recording to play"
    )
    add_node_options(parser)


def add_node_options(parser: ArgumentParser) -> None:
    options.add_engine(parser)
    parser.add_argument("--intent-model", type=Path, help="an intent model folder")
    parser.add_argument("--grammar", type=Path, help="a grammar file")
    parser.add_argument("--robot", default="lbr_med7", help="the virtual arm" + options.DEFAULT)
    parser.add_argument(
        "--params",
        type=Path,
        action="append",
        default=[],
        help="a ROS parameter file for perception, intent and the planner",
    )


def tuning(arguments: Namespace) -> dict[str, dict[str, Any]]:
    """Each node's parameters: the files', and over them the options that were given."""
    from surgatt_ros.data.files.parameters import read_parameters

    grammar = {"grammar": str(arguments.grammar.absolute())} if arguments.grammar else {}
    given = {
        "perception": options.engine_settings(arguments, arguments.model),
        "intent": options.engine_settings(arguments, arguments.intent_model) | grammar,
        "planner": {},
    }
    return {
        node: {
            name: value
            for name, value in read_parameters(arguments.params, node).items()
            if name not in _OF_THE_WIRING and not name.startswith("qos_overrides.")
        }
        | {name: value for name, value in values.items() if value != "auto"}
        for node, values in given.items()
    }
