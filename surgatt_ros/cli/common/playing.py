"""The options of the commands that take the nodes' parameters."""

import sys
from argparse import ArgumentError, ArgumentParser, Namespace, _ActionsContainer
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.cli.common import options
from surgatt_ros.data.files.resources import find_parameters

if TYPE_CHECKING:
    from surgatt_ros.data.frames.sources import Source

_OF_THE_WIRING = ("use_sim_time", "image_transport", "source", "start_type_description_service")


def add_options(parser: ArgumentParser) -> None:
    """Add those of a command that plays a recording through the nodes."""
    add_part(parser)
    add_node_options(parser)


def add_part(parser: _ActionsContainer) -> None:
    """Add --start and --duration."""
    parser.add_argument("--start", type=float, default=0.0, help="seconds to skip")
    parser.add_argument(
        "--duration", type=options.positive, default=0.0, help="seconds of the recording to play"
    )


def add_node_options(parser: ArgumentParser) -> None:
    """Add the options that `tuning` reads, and --robot."""
    options.add_engine(parser)
    parser.add_argument("--intent-model", type=Path, help="an intent model folder")
    parser.add_argument("--grammar", type=Path, help="a grammar file")
    what = "your own policy, as a class in a Python file"
    parser.add_argument("--policy", metavar="FILE:CLASS", help=what)
    parser.add_argument("--robot", default="lbr_med7", help="the virtual arm" + options.DEFAULT)
    add_params(parser, "perception, intent and the planner")


def add_view(parser: ArgumentParser) -> None:
    """Add --view, with which `tuning` names the console."""
    what = "serve the live view to a browser, and print its address"
    parser.add_argument("--view", action="store_true", help=what)


def add_params(parser: ArgumentParser, nodes: str) -> None:
    """Add --params and --namespace. `nodes` is for the help."""
    parser.add_argument(
        "--params",
        type=find_parameters,
        action="append",
        default=[],
        help=f"a ROS parameter file for {nodes}, or `assistant` for the bundled one",
    )
    with suppress(ArgumentError):  # `eval bag` has its own, which chooses the bag's nodes too.
        parser.add_argument(
            "--namespace", help="whose parameters to use, if the files have several"
        )


def open_input(arguments: Namespace) -> "Source":
    """The command's recording, with the `masks` and `significant_bits` of its `--params`."""
    from surgatt_ros.data.files.parameters import read_parameters
    from surgatt_ros.data.frames.framing import Framing
    from surgatt_ros.data.frames.masks import masks_in_files
    from surgatt_ros.data.frames.sources import open_source

    given = read_parameters(arguments.params, "perception", arguments.namespace)
    own = {name: value for name, value in given.items() if name in Framing.model_fields}
    bits = Framing.parse(own, "perception: Parameter").significant_bits
    source = open_source(arguments.input, arguments.fps, arguments.topic, bits)
    return source.masked(masks_in_files(arguments.params, arguments.namespace))


def tuning(arguments: Namespace, *more_nodes: str) -> dict[str, dict[str, Any]]:
    """Each node's parameters: the files', and over them the options that were given."""
    view = ["console"] if getattr(arguments, "view", False) else []
    grammar = {"grammar": str(arguments.grammar.absolute())} if arguments.grammar else {}
    planner = {}
    if arguments.policy is not None:
        from surgatt_ros.control.policies.own import find_policy

        planner["policy"] = find_policy(arguments.policy)
    return tune(
        arguments,
        perception=options.engine_settings(arguments, arguments.model),
        intent=options.engine_settings(arguments, arguments.intent_model, "intent") | grammar,
        planner=planner,
        **{node: {} for node in (*more_nodes, *view)},
    )


def tune(arguments: Namespace, **given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The same for the nodes that are named, each with its options."""
    from surgatt_ros.data.files.parameters import Parameters

    files = Parameters(arguments.params, arguments.namespace)
    files.warn_of_unused()
    if files.namespace and arguments.namespace is None:
        print(f"The parameters are those of /{files.namespace}.", file=sys.stderr)
    is_top1 = files.get("planner").get("mode") == "top1"
    implied = {"perception": {"selection": "top1"}} if is_top1 else {}
    return {
        node: implied.get(node, {})
        | {
            name: value
            for name, value in files.get(node).items()
            if name not in _OF_THE_WIRING and not name.startswith("qos_overrides.")
        }
        | {name: value for name, value in values.items() if value != "auto"}
        for node, values in given.items()
    }
