"""Writes the files of a launch without hardware. Launch files cannot: they lack our libraries."""

import sys
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from surgatt_ros.data.parameters import ParameterFile, read_parameters
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.replay import arm_parameters

Parameters = Mapping[str, Mapping[str, Any]]
_ALWAYS_THE_USERS = ("mode", "use_sim_time")


def replay(files: Sequence[Path], robot: str) -> Parameters:
    rate = read_parameters(files, "player").get("rate", 1.0)
    return arm_parameters(robot, rate, read_parameters(files, "planner"))


def write(folder: Path, parameters: Parameters, files: Sequence[Path]) -> None:
    """A file for each node, which it reads instead of the user's: those describe a real arm."""
    for node, values in parameters.items():
        given, file = read_parameters(files, node), ParameterFile()
        file.set(node, {**values, **{k: given[k] for k in _ALWAYS_THE_USERS if k in given}})
        file.write(folder / f"{node}.yaml")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--robot", required=True)
    parser.add_argument("--params", type=Path, action="append", default=[])
    given = parser.parse_args()
    try:
        write(given.folder, replay(given.params, given.robot), given.params)
    except (SurgattError, OSError) as error:
        sys.exit(f"error: {error}")
