import errno
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from surgatt_ros.data.files.outputs import OutputFolder, replacing
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.files.text import write_json, write_text
from surgatt_ros.data.frames.video import VideoWriter


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def fill(folder, files):
    for name, text in files.items():
        write_text(folder / name, text)


@contextmanager
def files_limited_to(size):
    """The kernel then fails a write part of the way through, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_video(path, _):
    with VideoWriter(path, 25) as video:
        video.write(np.zeros((16, 16, 3), np.uint8))


def write_table(path, text):
    with table_writer(path, ["a"]) as write:
        write([text])


@pytest.mark.parametrize(
    "write",
    [write_text, write_table, write_video, lambda path, text: write_json(path, {"a": text})],
)
def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path, write):
    fill(tmp_path, {"result": "old"})
    with pytest.raises(OSError, match="too large") as raised, files_limited_to(100):
        write(tmp_path / "result", "new" * 100)
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(tmp_path / "result"))
    assert contents(tmp_path) == {"result": "old"}


def test_a_replaced_file_keeps_its_link_and_its_permissions(tmp_path):
    fill(tmp_path, {"real": "old"})
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert contents(tmp_path) == {"real": "new", "link": "new"}
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


def test_a_folder_is_replaced_whole(tmp_path):
    fill(tmp_path, {"cache/a": "old"})
    with replacing(tmp_path / "cache") as partial:
        fill(partial, {"b": "new"})
    assert contents(tmp_path) == {"cache/b": "new"}


OLD = {"a.csv": "old", "b.csv": "old", "images/v/1": "old", "images/w/1": "other", "notes": "mine"}


def test_new_results_replace_the_old_ones_and_nothing_else(tmp_path):
    fill(tmp_path, OLD)
    with OutputFolder(tmp_path, ("*.csv", "images/v"), True).writing() as folder:
        fill(folder, {"a.csv": "new", "images/v/2": "new"})
    kept = {"images/w/1": "other", "notes": "mine"}
    assert contents(tmp_path) == {"a.csv": "new", "images/v/2": "new"} | kept


@pytest.mark.parametrize("keep_unfinished", [False, True])
def test_an_interrupted_command_leaves_the_old_results(tmp_path, keep_unfinished):
    fill(tmp_path, OLD)

    def command():
        with OutputFolder(tmp_path, ["*.csv"], True).writing(keep_unfinished) as folder:
            fill(folder, {"a.csv": "new"})
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        command()
    assert contents(tmp_path) == OLD


def test_a_killed_command_leaves_the_old_results(tmp_path):
    fill(tmp_path, OLD)
    program = """
import os, pathlib, sys
from surgatt_ros.data.files.outputs import OutputFolder
with OutputFolder(pathlib.Path(sys.argv[1]), ["*.csv"], True).writing() as folder:
    (folder / "a.csv").write_text("new")
    os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", program, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert contents(tmp_path).items() >= OLD.items()
