"""Options and printing that several commands share."""

import importlib.util
import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from surgatt_ros.data.files.outputs import OutputFolder
from surgatt_ros.data.files.resources import find_model
from surgatt_ros.errors import InputError, SurgattError
from surgatt_ros.networks.devices import DEVICES

DEFAULT = " (default: %(default)s)"
ENGINES = ("mujoco", "gazebo")
_N = TypeVar("_N", int, float)


def _number(kind: type[_N], is_allowed: Callable[[_N], bool], what: str) -> Callable[[str], _N]:
    """An option's type: a finite number that `is_allowed`."""

    def number(text: str) -> _N:
        if not (is_allowed(value := kind(text)) and value < math.inf):
            raise ArgumentTypeError(f"{text} is not {what}")
        return value

    return number


positive = _number(float, lambda value: value > 0, "greater than 0")
non_negative = _number(float, lambda value: value >= 0, "0 or more")
share = _number(float, lambda value: 0 <= value <= 1, "between 0 and 1")
count = _number(int, lambda value: value >= 0, "0 or more")
positive_count = _number(int, lambda value: value > 0, "greater than 0")


def subcommands(
    parser: ArgumentParser,
) -> Callable[[str, Callable[[Namespace], None]], ArgumentParser]:
    """Return a function that adds a subcommand, described by its function's docstring."""
    commands = parser.add_subparsers(required=True, metavar="WHAT")

    def add(name: str, run: Callable[[Namespace], None]) -> ArgumentParser:
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    return add


def add_out(
    parser: ArgumentParser, what: str = "the folder for the results", required: bool = True
) -> None:
    """Add --out and --overwrite."""
    parser.add_argument("--out", type=Path, required=required, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")


def add_fps(parser: ArgumentParser) -> None:
    """Add --fps."""
    parser.add_argument(
        "--fps", type=positive, default=25.0, help="of frames without times" + DEFAULT
    )


def add_input(parser: ArgumentParser, optional: bool = False) -> None:
    """Add a recording, with --topic and --fps."""
    what = "a video, a folder of numbered frames, or a bag"
    parser.add_argument("input", type=Path, nargs="?" if optional else None, help=what)
    parser.add_argument("--topic", help="the bag's camera, if it has several")
    add_fps(parser)


def add_data_set(parser: ArgumentParser, every: int) -> None:
    """Add the options that place a video in a data set. `every` is that option's default."""
    add_out(parser, "the data set to add this video to")
    parser.add_argument("--split", choices=("train", "val", "test"), default="train", help=DEFAULT)
    parser.add_argument("--video", help="its name in the data set (default: the input's)")
    parser.add_argument("--patient", help="to keep several videos in one split")
    parser.add_argument("--every", type=positive_count, default=every, help="frames" + DEFAULT)


def video_name(arguments: Namespace) -> str:
    """The input's name in a data set. Raises InputError if it cannot be a folder's."""
    video: str = arguments.video or arguments.input.resolve().stem
    if Path(video).name != video or video.startswith("."):
        raise InputError(f"{video!r} cannot name a folder. Give another with --video.")
    return video


def add_engine(parser: ArgumentParser, several_models: bool = False) -> None:
    """Add the options that choose a model and what runs it."""
    action = "append" if several_models else "store"
    what = "an attention model folder, or `bundled` (the default)"
    parser.add_argument("--model", type=Path, action=action, help=what)
    parser.add_argument("--device", choices=DEVICES, default="auto", help="where it runs" + DEFAULT)
    backends = ("auto", "openvino", "torch")
    parser.add_argument(
        "--backend", choices=backends, default="auto", help="what runs it" + DEFAULT
    )
    parser.add_argument("--float32", action="store_true", help="instead of int8 or float16")


def engine_settings(
    arguments: Namespace, model: Path | None, kind: str = "attention"
) -> dict[str, Any]:
    """The parameters that `add_engine`'s options give, for a model of this `kind`."""
    settings = {"device": arguments.device, "backend": arguments.backend}
    settings["precision"] = "float32" if arguments.float32 else "auto"
    return settings | ({"model": str(find_model(kind, model).absolute())} if model else {})


def output_folder(
    arguments: Namespace,
    results: Iterable[str],
    *inputs: Path | None,
    displaces: Iterable[str] = (),
) -> OutputFolder:
    """The command's --out, already checked: see `OutputFolder`."""
    sources = filter(None, inputs)
    return OutputFolder(arguments.out, results, arguments.overwrite, sources, displaces)


def check_output_file(arguments: Namespace, *inputs: Path | None, own: bytes | None = None) -> None:
    """Where --out names a file: raise InputError unless that may be replaced.

    One that matches the pattern `own` is the command's earlier result, and needs no --overwrite.
    """
    out = arguments.out
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out needs a file's name.")
    if not out.is_file():
        return
    if any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and would be overwritten. Choose another --out.")
    if arguments.overwrite or not out.stat().st_size:
        return
    if not (own and re.search(own, out.read_bytes())):
        raise InputError(f"{out} exists. Choose another --out, or add --overwrite.")


def require_ros(what: str) -> None:
    """Raise SurgattError, which names `what`, unless rclpy and our messages are installed."""
    if not all(map(importlib.util.find_spec, ("rclpy", "surgatt_ros.msg"))):
        raise SurgattError(
            f"{what} needs ROS 2: see `surgatt doctor`. `surgatt track` works without it."
        )


def print_table(
    rows: Mapping[str, Mapping[str, Any]], columns: Iterable[str] | None = None
) -> None:
    """Print a line for each named row. Without `columns`, it has all those of the first."""
    from tabulate import tabulate

    columns = list(columns or next(iter(rows.values())))
    cells = [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    print(tabulate(cells, ["", *columns], missingval="-"))
