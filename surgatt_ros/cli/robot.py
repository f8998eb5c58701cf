"""Describe an arm, check it, and emulate its driver, all without hardware."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.lab import add_parameter_files
from surgatt_ros.cli.common.options import DEFAULT
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.launch.graph import MODES
from surgatt_ros.sim.drivers import PRESETS

if TYPE_CHECKING:
    from surgatt_ros.calibration.placement import Placement
    from surgatt_ros.control.robot import Robot

_QUARTER = round(math.pi / 2, 9)
_AXES = {  # The turn from a link's frame to one whose z is that axis.
    "x": (0, _QUARTER, 0),
    "y": (-_QUARTER, 0, 0),
    "z": (0, 0, 0),
    "-x": (0, -_QUARTER, 0),
    "-y": (_QUARTER, 0, 0),
    "-z": (2 * _QUARTER, 0, 0),
}
_MAX_SCOPE_M = 1.0  # A longer one was given in another unit.
_TURNING_RAD_S = 1.0  # A new file's speed limits, unless the description's are lower.
_SLIDING_M_S = 0.03  # The tip's default speed limit.
_RAMP_S = 0.1  # From rest to those speeds, as for the tip by default.


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands."""
    add = options.subcommands(parser)
    command = add("new", new)
    command.add_argument("urdf", type=Path, help="the maker's URDF or xacro file")
    command.add_argument("--tip", required=True, metavar="LINK", help="the link with the scope")
    what = "from that link's origin to the scope's tip"
    command.add_argument("--scope-length-m", type=_length, required=True, metavar="L", help=what)
    what = "that link's axis along the scope; write a negative one as --axis=-z"
    command.add_argument("--axis", choices=_AXES, default="z", help=what + DEFAULT)
    command.add_argument(
        "--xacro",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="an argument of the xacro file; repeat it for more",
    )
    what = "the file that ur_calibration wrote for this very arm"
    command.add_argument("--ur-calibration", type=Path, metavar="FILE", help=what)
    options.add_out(command, "the robot's YAML file to write")
    add("check", check).add_argument("robot", help="a bundled robot, or a robot's YAML file")
    command = add("emulate", emulate)
    command.add_argument("holder", choices=PRESETS, help="the preset whose driver to emulate")
    command.add_argument("--robot", default="", help="another arm that it runs, such as ur3e")
    what = "report the command as the joints, as the LBR's driver does by default"
    command.add_argument("--open-loop", action="store_true", help=what)
    what = "what its scope sees, as for `surgatt sim`"
    command.add_argument("--scenario", default="dissection", help=what + DEFAULT)
    command.add_argument("--gamepad", action="store_true", help="stand in for a gamepad too")
    command = add("rehearse", rehearse)
    command.add_argument("holder", choices=PRESETS, help="the preset that the emulator runs")
    add_parameter_files(command)
    command.add_argument("--mode", choices=MODES, help="the planner's (default: attention)")
    what = "control at 50 Hz with timeouts of 1 s, for a busy computer"
    command.add_argument("--loose-timeouts", action="store_true", help=what)
    add("act", act).add_argument("what", help="one of those that the emulator lists as it starts")


def new(arguments: Namespace) -> None:
    """Write a robot's file, with a home pose from which the whole cone is in reach."""
    import numpy as np
    import pinocchio as pin

    from surgatt_ros.calibration import placement
    from surgatt_ros.control.description import Description
    from surgatt_ros.data.files.outputs import replacing

    out, rpy = arguments.out, _AXES[arguments.axis]
    if out.suffix not in (".yaml", ".yml"):
        raise SettingError(f"--out is {out}: give a file whose name ends in .yaml.")
    options.check_output_file(arguments, arguments.urdf, arguments.ur_calibration)
    drivers = Description(arguments.urdf, dict(arguments.xacro)).chain(arguments.tip).drivers
    if len(drivers) < 4:
        raise SettingError(
            f"Only {len(drivers)} joints move {arguments.tip}, and a scope needs 4. "
            "Give the arm's last link as --tip."
        )
    offset = pin.rpy.rpyToMatrix(*map(float, rpy))[:, 2] * arguments.scope_length_m
    file: dict[str, Any] = {"format_version": 1, "urdf": _named(arguments.urdf, out)}
    if arguments.xacro:
        file["xacro_arguments"] = dict(arguments.xacro)
    if arguments.ur_calibration:
        file["ur_calibration"] = _named(arguments.ur_calibration, out)
    file |= {"tip_frame": arguments.tip, "tip_offset_m": _rounded(offset, 6)}
    file |= {"tip_offset_rpy_rad": list(rpy), "joints": {}}
    for name, limits in drivers.items():
        speed = min(_SLIDING_M_S if limits.slides else _TURNING_RAD_S, limits.speed)
        file["joints"][name] = {"max_speed": speed, "max_acceleration": round(speed / _RAMP_S, 6)}

    with replacing(out) as draft:
        robot = _written(file, draft)
        if (pivot := placement.mechanical_pivot(robot)) is not None:
            file["mechanical_rcm_m"] = _rounded(pivot, 5)
            robot = _written(file, draft)
        is_able = pivot is not None or len(drivers) >= 6
        if not is_able or (found := placement.suggest(robot)) is None:
            raise SettingError(
                f"No pose of {arguments.urdf.name} holds this scope in a trocar. An arm needs six "
                "joints, or a mechanical pivot on the scope's shaft: check --tip and --axis."
            )
        for entry, position in zip(file["joints"].values(), _rounded(found.home, 4), strict=True):
            entry["home"] = position
        robot = _written(file, draft)
    print(f"Wrote {out}. Give its path as the parameter robot, or as --robot.")
    _report(robot, found)
    last_axis = robot.jacobian(robot.home)[3:, -1]
    if not robot.slides[-1] and abs(last_axis[2]) < 0.99 * np.linalg.norm(last_axis):
        print("warning: The scope does not lie along the last joint's axis. Is --axis right?")


def check(arguments: Namespace) -> None:
    """Load a robot's file, and sweep the cone about its home pose."""
    from surgatt_ros.calibration.placement import assess
    from surgatt_ros.control.robot import Robot

    robot = Robot(arguments.robot)
    _report(robot, assess(robot, robot.home))


def emulate(arguments: Namespace) -> None:
    """Stand in for an arm's driver and a camera, until Ctrl-C."""
    options.require_ros("An emulator")
    from surgatt_ros.nodes.common.base import run
    from surgatt_ros.nodes.virtual.lab import LabNode, LabSettings

    def start() -> LabNode:
        given = {name: getattr(arguments, name) for name in LabSettings.model_fields}
        node = LabNode(LabSettings.parse(given, "Option"))
        node.camera.warm_up()
        print(f"The true trocar is at {_rounded(node.lab.scene.trocar, 4)} m. You can:")
        for name, what in node.acts.items():
            print(f"  surgatt robot act {name:16}# {what}", flush=True)
        return node

    run(start)


def rehearse(arguments: Namespace) -> None:
    """Run every node and the live view on an emulator, without `ros2 launch`, until Ctrl-C."""
    options.require_ros("A rehearsal")
    from surgatt_ros.data.files.parameters import Parameters
    from surgatt_ros.data.files.resources import find_config
    from surgatt_ros.nodes.launch.domains import require_private
    from surgatt_ros.nodes.launch.processes import run_graph
    from surgatt_ros.nodes.launch.setups import rehearsal_graph

    require_private("A rehearsal")
    files = Parameters([find_config("holder", arguments.holder), *arguments.params], "")
    files.warn_of_unused()
    run_graph(rehearsal_graph(files, arguments.mode or "", arguments.loose_timeouts))


def act(arguments: Namespace) -> None:
    """Do to a running emulator what a person would do to the arm."""
    options.require_ros("An emulator")
    from surgatt_ros.nodes.virtual import acting

    print(f"Done: {acting.act(arguments.what)}.")


def _named(path: Path, out: Path) -> str:
    """Relative if it lies in the folder of `out`, so that the two can be moved together."""
    path, folder = path.resolve(), out.resolve().parent
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _written(file: dict[str, Any], path: Path) -> "Robot":
    import yaml

    from surgatt_ros.control.robot import Robot

    document = {key: file[key] for key in sorted(file, key=lambda key: key == "joints")}
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    path.write_text(text, "utf-8")
    return Robot(str(path))


def _report(robot: "Robot", found: "Placement") -> None:
    from surgatt_ros.control.settings import MotionLimits

    limits, shaft = MotionLimits(), robot.tip(found.home).shaft
    options.print_table(
        {
            name: {
                "least": round(robot.lower[index], 3),
                "greatest": round(robot.upper[index], 3),
                "speed": robot.max_speed[index],
                "home": round(robot.home[index], 3),
            }
            for index, name in enumerate(robot.joint_names)
        }
    )
    lead = "Put the trocar near" if robot.mechanical_rcm is None else "The mechanism pivots about"
    least, most = limits.insertion_range_m
    print(
        f"{lead} {_rounded(found.trocar, 3)} m in {robot.base_frame}, with pivot_axis "
        f"{_rounded(shaft, 3)}.\nFrom there the arm reaches {found.reached:.0%} of a cone of "
        f"±{math.degrees(limits.max_pivot_rad):.0f}°, inserted by {least * 1e3:.0f} to "
        f"{most * 1e3:.0f} mm. At its slowest it allows {min(found.pace, 1):.0%} of the full speed."
        "\nCollisions are not checked."
    )
    if found.trocar[2] < 0 and robot.mechanical_rcm is None:
        print("That is below the arm's base, so stand the arm on a pedestal.")
    if found.reached < 1:
        print("warning: Part of the cone is out of reach. Lower max_pivot_rad.")
    if found.miss_m > 5e-4:
        print(f"warning: As described, the shaft misses the pivot by {found.miss_m * 1e3:.1f} mm.")
    if abs(shaft[2]) > 0.98:
        print("warning: A vertical scope has no horizon. If the base is tilted, set `up` to match.")


def _rounded(values: Any, digits: int) -> list[float]:
    return [round(float(value), digits) + 0.0 for value in values]


def _length(text: str) -> float:
    if not 0 <= (value := float(text)) <= _MAX_SCOPE_M:
        raise ArgumentTypeError(f"{text} is not in 0..{_MAX_SCOPE_M:g}: give metres")
    return value


def _assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition(":=")
    if not (name and sign):
        raise ArgumentTypeError(f"{text} is not like ur_type:=ur5e")
    return name, str(Path(value).resolve()) if Path(value).is_file() else value
