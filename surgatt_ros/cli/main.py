"""The entry point."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from surgatt_ros import __version__
from surgatt_ros.cli.common.examples import Parser
from surgatt_ros.data.files.outputs import FULL_DISK
from surgatt_ros.errors import SurgattError

COMMANDS = (
    *("demo", "sim", "replay", "track", "finetune", "label", "train", "model"),
    *("eval", "study", "grammar", "data", "calibrate", "robot", "doctor"),
)
_INTERRUPTED = 130  # The shell's exit status for SIGINT.
_SYSTEM_LIBRARIES = "libgl1 libglib2.0-0 libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0"


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command. What it returns has the function to call, as `run`."""
    parser = Parser("surgatt", description="Attention-guided endoscope control.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"surgatt_ros.cli.{name}")
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Whatever the user can mend ends it with one line."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label must not crash an ASCII terminal.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
    except SurgattError as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = " Free some space, or choose another --out." if error.errno in FULL_DISK else ""
        sys.exit(f"error: {place}{error.strerror or error}.{remedy}")
    except ImportError as error:
        if "cannot open shared object file" not in str(error):
            raise
        sys.exit(f"error: {error}. Try: sudo apt install {_SYSTEM_LIBRARIES}")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
