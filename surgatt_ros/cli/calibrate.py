"""Measure the arm, the trocar and the scope of a real set-up, and write them as parameters."""

import math
import posixpath
import secrets
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.cli.common import options
from surgatt_ros.cli.common.lab import add_lab, read_lab
from surgatt_ros.cli.common.options import DEFAULT
from surgatt_ros.errors import InputError, SettingError, SurgattError

if TYPE_CHECKING:
    from surgatt_ros.calibration.board import Board
    from surgatt_ros.calibration.capture import Capture
    from surgatt_ros.data.files.parameters import ParameterFile

_Messages = Generator[tuple[float, Any], None, None]
_JOINT_STATE = "sensor_msgs/msg/JointState"
_BOARD = ("square_mm", "marker_mm", "dictionary")
_OUT = "the parameter file to write or add to; the rest of it stays"
_EVEN_LAGS_S = 0.015  # Lags that differ by more may put a setpoint at its bound.
_PATIENCE_S = 4.5  # Between reminders: just after a silent topic would have been reported.
_NEAR_TIP_M = 0.008  # A lens that is further from the tip is worth a warning.


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands."""
    add = options.subcommands(parser)
    command = add("arm", arm)
    options.add_out(command, _OUT)
    add_lab(command, camera=False)
    what = "the most seconds to wait for the pedal"
    command.add_argument("--duration", type=options.positive, default=120, help=what + DEFAULT)
    _add_measurement(add("trocar", trocar), duration_s=30, camera=False)
    command = add("scope", scope)
    _add_measurement(command, duration_s=300, camera=True)
    command.add_argument(
        "--views", type=options.positive_count, default=16, help="to wait for, if live" + DEFAULT
    )
    command.add_argument(
        "--intrinsics",
        type=Path,
        metavar="FILE",
        help="keep those of a camera_calibration or OpenCV file, and fit the rest",
    )
    _add_board(command)
    command = add("board", board)
    options.add_out(command, "the PDF file to write")
    _add_board(command)


def _add_measurement(parser: ArgumentParser, duration_s: float, camera: bool) -> None:
    parser.add_argument("bag", type=Path, nargs="?", help="a recording; without one, it listens")
    options.add_out(parser, _OUT)
    add_lab(parser, camera)
    what = "the most seconds to listen; Ctrl-C ends it sooner"
    parser.add_argument(
        "--duration", type=options.positive, default=duration_s, help=what + DEFAULT
    )


def _add_board(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the ChArUco board")
    group.add_argument(
        "--squares", type=int, nargs=2, metavar="N", help="across, down (default: 15 11)"
    )
    group.add_argument("--square-mm", type=options.positive, help="a square's side (default: 6)")
    group.add_argument("--marker-mm", type=options.positive, help="(default: 3/4 of a square)")
    group.add_argument("--dictionary", help="OpenCV's name for the markers (default: 4X4_100)")


def board(arguments: Namespace) -> None:
    """Write the ChArUco board, to print at its true size."""
    path, sheet = arguments.out, _board(arguments)
    if path.suffix.lower() != ".pdf":
        raise SettingError(f"--out is {path}: give a name that ends in .pdf.")
    options.check_output_file(arguments)
    sheet.write_pdf(path)
    print(f"Print {path} at 100 %, on matt paper, and glue it to something flat.")


def arm(arguments: Namespace) -> None:
    """Measure each joint's lag. It moves the arm, under the pedal: take the scope out first."""
    session = _Session(arguments, "joint_delay_s")
    options.require_ros("The arm's calibration")
    from surgatt_ros.calibration.lags import as_parameters
    from surgatt_ros.nodes.arm_calibration import measure_lags

    _hear_that_the_scope_is_out()
    given = session.lab["planner"] | session.lab["holder"]
    lags = measure_lags(given, arguments.namespace, arguments.duration)
    options.print_table(
        {
            name: {
                "delay ms": round(lag.delay_s * 1e3, 1),
                "time constant ms": round(lag.time_constant_s * 1e3, 1),
                "misfit mrad or mm": round(lag.misfit * 1e3, 3),
            }
            for name, lag in lags.items()
        }
    )
    values = as_parameters(list(lags.values()))
    session.write({"planner": values, "holder": values})
    spread_s = max(values["joint_lag_s"]) - min(values["joint_lag_s"])
    if spread_s > _EVEN_LAGS_S and session.joints.robot.mechanical_rcm is None:
        print(
            f"warning: The lags differ by {spread_s * 1e3:.0f} ms, so the scope may have to turn "
            "more slowly in some directions. If the driver has gains, tune the joints to lag alike."
        )


def _hear_that_the_scope_is_out() -> None:
    """No parameter can prove it, since trocar_m may be that of another day.

    The answer is new each time, so that no script or shell history gives it by accident.
    """
    answer = f"out {1000 + secrets.randbelow(9000)}"
    print(
        "Each joint in turn will wag by up to 2°, which moves the scope by up to 4 cm. "
        "The scope must be outside the body, with room around it.\n"
        f"If it is, type: {answer}",
        file=sys.stderr,
        flush=True,
    )
    try:
        typed = sys.stdin.readline(100) if sys.stdin else ""
    except (OSError, UnicodeError):
        typed = ""
    if typed.lower().split() != answer.split():
        raise SurgattError(
            "Nothing has moved, since nobody said that the scope is out. "
            "Take it out, run this again in a terminal, and type the words that it asks for."
        )


def trocar(arguments: Namespace) -> None:
    """Fit the pivot point and the cone's axis, while a hand guides the scope in the trocar."""
    from surgatt_ros.calibration.trocar import fit_trocar

    session = _Session(arguments, "trocar_m")
    if (fixed := session.joints.robot.mechanical_rcm) is not None:
        raise SettingError(f"This robot's mechanism fixes the trocar at {fixed}: it needs no fit.")
    session.take("With the scope in the trocar, circle the work widely and slowly, and roll it.")
    fit = fit_trocar(session.joints.tips())
    least, most = fit.insertion_m
    print(
        f"{len(fit.residuals_m)} poses, tilted by {math.degrees(fit.spread_rad):.1f}° RMS and "
        f"inserted by {least * 1e3:.0f} to {most * 1e3:.0f} mm. "
        f"{fit.strays} more were off the trocar, and left out.\n"
        f"The shaft misses the trocar by {fit.rms_m * 1e3:.2f} mm RMS, and "
        f"{fit.residuals_m.max() * 1e3:.2f} mm at most. "
        f"The standard error of the point is {fit.uncertainty_m * 1e3:.2f} mm."
    )
    point = {"trocar_m": fit.point.round(5).tolist(), "pivot_axis": fit.axis.round(4).tolist()}
    session.write({"planner": point, "holder": point})


def scope(arguments: Namespace) -> None:
    """Fit the intrinsics, the hand-eye transform and the delay, from views of the fixed board."""
    from surgatt_ros.calibration.capture import MAX_VIEWS, Capture
    from surgatt_ros.calibration.intrinsics import read_intrinsics
    from surgatt_ros.calibration.scope import MIN_VIEWS, fit_scope
    from surgatt_ros.data.frames.framing import WHOLE, Framing

    if not MIN_VIEWS <= arguments.views <= MAX_VIEWS:
        raise SettingError(f"--views is {arguments.views}: give {MIN_VIEWS} to {MAX_VIEWS}.")
    known = read_intrinsics(arguments.intrinsics) if arguments.intrinsics else None
    session = _Session(arguments, "camera_intrinsics_px")
    given = session.lab["perception"]
    framing = Framing.parse({name: given[name] for name in Framing.model_fields if name in given})
    capture = Capture(session.joints, _board(arguments), framing)
    session.take(
        "Show the scope the fixed board from all sides. Rest a second in each pose.", capture
    )
    fit = fit_scope(capture, known)
    options.print_table(
        {
            f"view {number + 1}": {
                "corners": len(view.corners.pixels),
                "reprojection px": round(fit.reprojection_px[number], 2),
                "hand-eye mm": round(fit.misfit[number, 0] * 1e3, 2),
                "hand-eye deg": round(math.degrees(fit.misfit[number, 1]), 2),
            }
            for number, view in enumerate(capture.views)
        }
    )
    view_rad = math.acos(min(1.0, fit.mount.rotation[2, 2]))
    print(
        f"The camera looks {math.degrees(view_rad):.1f}° from the shaft, with a standard error of "
        f"{math.degrees(fit.uncertainty_rad):.2f}°. The squares measure {fit.square_mm:.2f} mm."
    )
    if (offset_m := math.hypot(*fit.mount.translation)) > _NEAR_TIP_M:
        print(
            f"warning: The camera is {offset_m * 1e3:.0f} mm from the robot file's tip, from which "
            "the shaft and the insertion limits count. Correct tip_offset_m, and calibrate again."
        )
    values = fit.parameters()
    if framing.crop != WHOLE:
        values["crop"] = list(framing.crop)
    if fit.delay_s is None or session.on_receipt:
        print("camera_delay_s was not measured: that needs good stamps, and the board in motion.")
    else:
        values["camera_delay_s"] = round(fit.delay_s, 3)
    session.write({"planner": values, "holder": {}})


def _board(arguments: Namespace) -> "Board":
    from surgatt_ros.calibration.board import Board

    given = {name: value for name in _BOARD if (value := getattr(arguments, name))}
    given |= dict(zip(("columns", "rows"), arguments.squares or (), strict=False))
    return Board.parse(given, "The board's")


class _Session:
    """One measurement: where its messages come from, and the file that it ends in."""

    def __init__(self, arguments: Namespace, result: str) -> None:
        from surgatt_ros.calibration.capture import JointLog
        from surgatt_ros.control.robot import Robot

        self._arguments, out = arguments, arguments.out
        if out.suffix not in (".yaml", ".yml"):
            raise SettingError(f"--out is {out}: give a file whose name ends in .yaml.")
        file = self._open()
        if result in file.get("planner", arguments.namespace) and not arguments.overwrite:
            raise InputError(f"{out} already holds {result}. Add --overwrite to replace it.")
        self.lab = read_lab(arguments, [] if file.is_empty else [out])
        planner = self.lab["planner"]
        if planner.get("format_version", 1) != 1:
            raise InputError("The parameters have a newer format_version. Upgrade surgatt_ros.")
        if "robot" not in planner:
            raise SettingError("Name the arm, with --robot, --holder or --params.")
        self.joints = JointLog(Robot(str(planner["robot"])))
        self.on_receipt = bool(planner.get("stamp_on_receipt"))
        self._joint_topic = str(planner.get("joint_states_topic", "joint_states"))

    def take(self, instruction: str, capture: "Capture | None" = None) -> None:
        """Feed the capture, or else the joints' log, from the bag or the live topics."""
        from surgatt_ros.calibration.capture import stamp_or

        add = (capture or self.joints).add
        live = self._arguments.bag is None
        messages = self._listen(instruction, capture) if live else self._read(capture)
        with closing(messages), suppress(*[KeyboardInterrupt] * live):
            for received_s, message in messages:
                add(message, stamp_or(message, received_s, self.on_receipt))
        self.joints.check()

    def write(self, results: Mapping[str, Mapping[str, Any]]) -> None:
        """Add each node's values to the file, which may have been edited meanwhile."""
        file = self._open()
        for node, values in results.items():
            robot = self.lab["planner"]["robot"]
            values = {"format_version": 1, "robot": robot, **values}
            file.set(node, values, self._arguments.namespace)
        file.write(self._arguments.out)
        print(f"Wrote to {self._arguments.out}:")
        print(*(f"  {name}: {value}" for name, value in results["planner"].items()), sep="\n")

    def _open(self) -> "ParameterFile":
        from surgatt_ros.data.files.parameters import ParameterFile

        return ParameterFile(self._arguments.out if self._arguments.out.exists() else None)

    def _read(self, capture: "Capture | None") -> _Messages:
        from surgatt_ros.data.bags.reader import BagReader

        bag = BagReader(self._arguments.bag)
        found = [t for t, kind in bag.types.items() if kind == _JOINT_STATE and bag.counts[t]]
        space = self._arguments.namespace.strip("/")
        wanted = posixpath.join("/", space, self._joint_topic)
        topics = [t for t in found if f"/{t.lstrip('/')}" == wanted]
        # Another namespace's joints would calibrate this arm by the motion of another.
        topics = topics or [t for t in found if not space or t.strip("/") == self._joint_topic]
        if len(topics) != 1:
            raise InputError(
                f"{bag.path} has joint states on {', '.join(found) or 'no topic'}, and none on "
                f"{wanted}. Set the planner's joint_states_topic, --holder or --namespace."
            )
        if capture:
            try:
                topics.append(bag.image_topic(self._arguments.image))
            except InputError as error:
                raise InputError(str(error).replace("--topic", "--image")) from error
        for _, time_ns, message in bag.messages(topics):
            yield time_ns / 1e9, message

    def _listen(self, instruction: str, capture: "Capture | None") -> _Messages:
        options.require_ros("A live calibration")
        from surgatt_ros.nodes.doctor.listening import listen

        arguments, said, said_s = self._arguments, 0, 0.0
        transport = self.lab["perception"].get("image_transport", "raw")
        image = (arguments.image or "image", transport) if capture else None
        until = f"{arguments.views} views" if capture else f"{arguments.duration:g} s"
        print(f"{instruction} This ends after {until}, or on Ctrl-C.", file=sys.stderr)
        with closing(
            listen(arguments.namespace, self._joint_topic, image, arguments.duration)
        ) as heard:
            for elapsed_s, received_s, message in heard:
                yield received_s, message
                if elapsed_s > _PATIENCE_S:
                    self.joints.check()
                if capture and len(capture.views) > said:
                    said, said_s = len(capture.views), elapsed_s
                    print(f"View {said} of {arguments.views}. Move on.", file=sys.stderr)
                    if said >= arguments.views:
                        return
                elif capture and elapsed_s - said_s > _PATIENCE_S:
                    said_s = elapsed_s
                    print(f"No new view. {capture.why_few()}", file=sys.stderr)
