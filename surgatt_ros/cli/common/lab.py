"""The options that tell `calibrate` and `doctor --live` about a lab's set-up."""

from argparse import Namespace, _ActionsContainer
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from surgatt_ros.data.files.resources import find_config, find_parameters
from surgatt_ros.errors import SettingError

NODES = ("perception", "intent", "planner", "holder")


def add_parameter_files(parser: _ActionsContainer) -> None:
    """Add --params."""
    parser.add_argument(
        "--params",
        type=find_parameters,
        action="append",
        default=[],
        metavar="FILE",
        help="a parameter file, as for params_file; of several, the last wins",
    )


def add_lab(parser: _ActionsContainer, camera: bool = True) -> None:
    """Add the options that `read_lab` reads, and with `camera` --image."""
    add_parameter_files(parser)
    parser.add_argument("--holder", help="a preset of config/holders, by name")
    parser.add_argument("--robot", help="a bundled robot or a robot's YAML file, if no file says")
    parser.add_argument("--namespace", default="", help="that of the nodes")
    if camera:
        parser.add_argument("--image", help="the camera's image topic")


def read_lab(arguments: Namespace, more: Iterable[Path] = ()) -> dict[str, dict[str, Any]]:
    """Each node's parameters, as a launch with the same arguments would give them."""
    from surgatt_ros.data.files.parameters import Parameters

    preset = [find_config("holder", arguments.holder)] if arguments.holder else []
    files = Parameters([*preset, *arguments.params, *more], arguments.namespace)
    files.warn_of_unused()
    lab = {node: files.get(node) for node in NODES}
    if robot := arguments.robot:
        robot = str(Path(robot).resolve()) if Path(robot).is_file() else robot
        for node in ("planner", "holder"):
            if lab[node].setdefault("robot", robot) not in (robot, arguments.robot):
                raise SettingError(
                    f"--robot is {robot}, but the parameters say {lab[node]['robot']}."
                )
    return lab
