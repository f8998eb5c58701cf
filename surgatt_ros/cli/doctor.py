"""Say what is installed, what will run and what is missing; with --live, check a running set-up."""

import platform
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from surgatt_ros.cli.common import installation, options
from surgatt_ros.cli.common.lab import add_lab, read_lab
from surgatt_ros.errors import SettingError, SurgattError

_INSTALL = "Run `make install` in the checkout, or on a robot PC scripts/install_jazzy.sh."
_ROS = "Source ROS 2 Jazzy and the workspace, or on x86-64 Linux run `make install`."
_LIVE_ONLY = ("params", "holder", "robot", "namespace", "image", "camera_info")


def configure(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "--live", action="store_true", help="listen to the arm, the camera and the nodes instead"
    )
    group = parser.add_argument_group("for --live; a running node's own parameters win")
    add_lab(group)
    group.add_argument("--camera-info", help="the camera's calibration topic")
    what = "seconds to listen" + options.DEFAULT
    group.add_argument("--duration", type=options.positive, default=3.0, help=what)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Print each finding. Raises SurgattError if a verdict is in capitals."""
    if not arguments.live and any(getattr(arguments, name) for name in _LIVE_ONLY):
        raise SettingError("These options describe a running set-up: add --live.")
    failed = {}
    for verdict, name, finding in _live(arguments) if arguments.live else _installed():
        print(f"{verdict:8}{name:13}{finding}", flush=True)
        if verdict.isupper():
            failed[name] = verdict
    if failed:
        raise SurgattError(f"Not ready: {', '.join(failed)}.")


def describe_computer() -> str:
    """The processor and the Python, in one line."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    processor = f"{names[0]}, {len(names)} cores" if names else platform.machine()
    return f"{processor}; Python {platform.python_version()} at {sys.prefix}"


def _installed() -> Iterator[tuple[str, str, str]]:
    has_wheels = platform.machine() == "x86_64"
    ros2, dot = partial(installation.program, "ros2"), partial(installation.program, "dot")
    # Each with its remedy, and the verdict if it fails. One in capitals fails the command.
    checks: list[tuple[str, Callable[[], str], str, str]] = [
        ("computer", describe_computer, "", "MISSING"),
        ("NumPy", installation.numpy, _INSTALL, "PROBLEM"),
        ("libraries", installation.libraries, _INSTALL, "MISSING"),
        ("OpenCV", installation.opencv, _INSTALL, "PROBLEM"),
        ("executables", installation.executables, _INSTALL, "PROBLEM"),
        ("GPU", installation.gpu, "Until then, the models run on the CPU.", "warning"),
        ("device", installation.device, _INSTALL, "MISSING"),
        ("attention", installation.attention, _INSTALL, "MISSING"),
        ("intent", installation.intent, _INSTALL, "MISSING"),
        ("robots", installation.robots, _INSTALL, "MISSING"),
        (
            "ROS 2",
            installation.ros,
            f"The nodes need it. {_ROS}",
            "MISSING" if has_wheels else "absent",
        ),
        ("ros2 launch", ros2, "The launch files need a full ROS 2.", "absent"),
        ("MuJoCo", installation.mujoco, "Only the simulator needs it.", "absent"),
        ("Gazebo", installation.gazebo, "Only `sim --engine gazebo` needs it.", "absent"),
        ("Graphviz", dot, "For `grammar draw`: sudo apt install graphviz", "absent"),
    ]
    for name, check, remedy, verdict in checks:
        try:
            yield "ok", name, check()
        except Exception as error:  # A broken library can raise anything; the rest must still run.
            yield verdict, name, f"{str(error).rstrip('.')}. {remedy}"


def _live(arguments: Namespace) -> Iterator[tuple[str, str, str]]:
    options.require_ros("doctor --live")
    from surgatt_ros.nodes.doctor.diagnosis import examine
    from surgatt_ros.nodes.doctor.listening import listener
    from surgatt_ros.nodes.doctor.survey import Survey

    lab = read_lab(arguments)
    with listener("doctor", arguments.namespace) as node:
        survey = Survey(node, lab)
        survey.listen(arguments.image, arguments.camera_info, arguments.duration)
        yield from examine(survey)
