"""Runs a command in a process of its own, and does something to it as it writes."""

import io
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from surgatt_ros.cli import calibrate, train
from surgatt_ros.cli.main import main

_FORKS = multiprocessing.get_context("forkserver")  # It imports the libraries once.
_FORKS.set_forkserver_preload(
    [
        "surgatt_ros.evaluation.attention.report",
        "surgatt_ros.evaluation.runs.study",
        "surgatt_ros.networks.openvino_engine",
        "surgatt_ros.training.attention.finetune",
        "surgatt_ros.training.intent.table",
        "surgatt_ros.attention.network.exporting",
        "surgatt_ros.evaluation.intent.report",
        "surgatt_ros.nodes.launch.lockstep",
        "surgatt_ros.nodes.launch.replay",
        "surgatt_ros.sim.outcome",
        "surgatt_ros.sim.samples",
        "torch._dynamo",
        "matplotlib.backends.backend_agg",
    ]
)


def contents(folder):
    """The bytes of each file that a user would see."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (name for name in files if not any(part.startswith(".") for part in name.parts))
    return {str(name): (folder / name).read_bytes() for name in shown}


def endure(command, root, stop=None, room=None, prepare=None):
    """Return the exit status, or the line with which it failed. `root`/tmp is its temporary folder.

    Once it has written something under `root` it gets the signal `stop`, or from its first write
    there no file can grow past `room` bytes, as on a full disk.
    """
    ours, theirs = _FORKS.Pipe(duplex=False)
    words = [str(word) for word in command]
    process = _FORKS.Process(target=_run, args=(words, root, stop, room, prepare, theirs))
    process.start()
    try:
        process.join(600)
    finally:
        if process.is_alive():
            process.kill()
    return ours.recv() if ours.poll() else process.exitcode


def _run(words, root, stop, room, prepare, pipe):
    (root / "tmp").mkdir(exist_ok=True)
    os.environ["TMPDIR"] = tempfile.tempdir = str(root / "tmp")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, it would be ignored.
    writes = 0

    def watch(event, details):
        nonlocal writes
        is_write = event == "os.rename" or (event == "open" and details[2] & os.O_CREAT)
        if not is_write or not (path := Path(str(details[0]))).is_relative_to(root):
            return
        is_scenery = path.parent.name.startswith("surgatt")  # The simulator's meshes.
        is_scenery |= path.is_relative_to(root / "tmp") and path.suffix != ".jpg"
        if is_scenery or path.suffix in ("", ".json") or writes >= 2:
            return
        writes += 2 if path.suffix == ".mcap" else 1  # A bag is one file, written all along.
        if room:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        elif stop and writes >= 2:
            signal.raise_signal(stop)

    if prepare:
        prepare()
    sys.addaudithook(watch)
    try:
        with redirect_stdout(io.StringIO()):  # A full disk must not be met there first.
            main(words)
        pipe.send(0)
    except SystemExit as ended:
        pipe.send(ended.code)


class Bright:
    """It stands in for SAM, whose weights need a network."""

    def __init__(self, *_):
        self.outline = self.follow = lambda name, index, image, _: image.min(2) > 200


def with_one_network():
    train.PAPER_ARCHITECTURES = ("light",)


def without_sam():
    from surgatt_ros.training.labelling import sam

    sam.Sam = Bright


def without_the_exercise():
    """The measurement takes most of a minute, and ends before anything is written."""
    from surgatt_ros.calibration.lags import Lag
    from surgatt_ros.nodes import arm_calibration

    lags = {f"A{joint}": Lag(0.01, 0.01, 0.0) for joint in range(1, 8)}
    arm_calibration.measure_lags = lambda *_: lags
    calibrate._hear_that_the_scope_is_out = lambda: None
