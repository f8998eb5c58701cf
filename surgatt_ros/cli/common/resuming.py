"""What the training commands share: options, and a folder in which only the same run goes on."""

import os
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from surgatt_ros.cli.common import options
from surgatt_ros.data.files.outputs import OutputFolder, replacing
from surgatt_ros.data.files.workspace import Workspace
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.networks.devices import DEVICES

if TYPE_CHECKING:
    from surgatt_ros.data.files.models import ModelFolder

TERMS = "AGPL-3.0, and the terms of its training data."
PROGRESS = ("checkpoint.pt", "curves.csv", "curves.png")
_UNFINISHED = "unfinished"  # Where release 0.2.0 worked.
_WORK = ("checkpoint.pt", "curves.", "pairs_", "fold_", f"{_UNFINISHED}/")
_NOT_SETTINGS = ("run", "out", "overwrite", "resume", "device", "workers", "terms")
_DATA = ("data", "cholect50", "tools", "start")


def add_run_options(parser: ArgumentParser) -> None:
    """The options of every training run."""
    parser.add_argument("--seed", type=options.count, default=0)
    parser.add_argument("--device", choices=DEVICES, default="auto")
    what = "go on with a killed run of release 0.2.0 or earlier, whose data cannot be checked"
    parser.add_argument("--resume", action="store_true", help=what)


def starting_model(arguments: Namespace, kind: str) -> "tuple[ModelFolder | None, str]":
    """The model that --from names, and the terms of the one that is trained from it."""
    from surgatt_ros.data.files.models import ModelFolder
    from surgatt_ros.data.files.resources import find_model

    if kind == "intent" and str(arguments.start) == "bundled" and not Path("bundled").is_dir():
        raise SettingError(
            "No intent classifier is bundled. Give `--architecture light --pretrained detector`."
        )
    start = ModelFolder.open(find_model(kind, arguments.start), kind) if arguments.start else None
    return start, arguments.terms or (start.manifest.get("terms") if start else None) or TERMS


@contextmanager
def training(
    arguments: Namespace, results: Sequence[str], data: str, start: "ModelFolder | None" = None
) -> Iterator[Workspace]:
    """Yield where the run works. `data` is the fingerprint of what it learns from."""
    from surgatt_ros.training.fingerprints import of_file
    from surgatt_ros.training.loop import is_leader, rank_and_world

    if arguments.overwrite and "WORLD_SIZE" in os.environ:
        raise SettingError("Under torchrun, give a new --out instead of --overwrite.")
    patterns = [*results, _UNFINISHED, "pairs_*.pt", "fold_[0-9]*"]
    workspace = Workspace.of(arguments.out, patterns)
    if not is_leader():
        yield workspace
        return
    old = OutputFolder(arguments.out, (), True, displaces=patterns).old
    is_killed = bool(old) and all(name.startswith(_WORK) for name in old)
    if is_killed and not (arguments.overwrite or arguments.resume):
        raise InputError(
            f"{arguments.out} holds an unfinished run that does not say what it learnt from. Add "
            "--resume if the data and the options are the same, or --overwrite to start again."
        )
    inputs = [start.path / "manifest.json"] if start else []
    overwrite = arguments.overwrite or is_killed
    output = OutputFolder(arguments.out, results, overwrite, inputs, patterns)
    run: dict[str, object] = {
        f"--{name.replace('_', '-')}": value
        for name, value in vars(arguments).items()
        if name not in _NOT_SETTINGS + _DATA
    }
    if weights := getattr(arguments, "pretrained", None):
        run["--pretrained"] = of_file(Path(weights)) or weights
    run |= {
        "the command": arguments.run.__name__,
        "the data": data,
        "--from": start.digest() if start else None,
        "the number of processes": rank_and_world()[1],
    }
    with output.writing(run=run):
        output.show(*filter(results.__contains__, PROGRESS))
        for name in old if is_killed and arguments.resume else ():
            work = workspace.scratch if name.startswith(_UNFINISHED) else workspace.new
            if not (place := work / name.removeprefix(f"{_UNFINISHED}/")).exists():
                with replacing(place) as partial:
                    shutil.copyfile(output.path / name, partial)
        yield workspace
