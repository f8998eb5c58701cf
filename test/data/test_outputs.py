import errno
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from surgatt_ros.data.files.outputs import OutputFolder, replacing
from surgatt_ros.data.files.record import RECORD
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.files.text import write_json, write_text
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.errors import InputError


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    found = {str(path.relative_to(folder)): path.read_text() for path in files}
    return {
        name: text for name, text in found.items() if not name.startswith((RECORD, ".partial-run"))
    }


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


OLD = {"a.csv": "old", "b.csv": "old", "images/v/1": "old"}
RESULTS = ("a.csv", "b.csv", "images/v")


def write_results(folder, files, results=RESULTS, **options):
    with OutputFolder(folder, results, True, **options).writing() as new:
        fill(new, files)


@pytest.fixture
def finished(tmp_path):
    write_results(tmp_path / "out", OLD)
    return tmp_path / "out"


def hidden(folder):
    return [path.name for path in folder.glob(".*")]


def test_new_results_replace_the_old_ones_and_nothing_else(finished):
    write_results(finished, {"images/w/1": "other"}, ["images/w"])
    fill(finished, own := {"notes": "mine", "images/v/notes": "mine", "plots.png": "mine"})
    write_results(finished, new := {"a.csv": "new", "images/v/2": "new"}, displaces=["plots.png"])
    assert contents(finished) == new | own | {"images/w/1": "other"}
    assert hidden(finished) == [RECORD]


def test_a_copied_folder_is_still_ours(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy", copy_function=shutil.copyfile)
    write_results(copy, {"a.csv": "new"})
    assert [path.name for path in copy.glob("[!.]*")] == ["a.csv"]


def test_an_edited_result_is_never_replaced_or_removed(finished):
    fill(finished, {"images/v/1": "odd"})
    with pytest.raises(InputError, match="images/v/1 was changed"):
        OutputFolder(finished, RESULTS, True)
    write_results(finished, {"a.csv": "new"}, ["a.csv"], displaces=RESULTS)
    assert contents(finished) == {"a.csv": "new", "images/v/1": "odd"}


@pytest.mark.parametrize("name", ["a.csv", "images/v"])
def test_a_result_that_was_archived_and_linked_to_stays(finished, tmp_path, name):
    archive = tmp_path / "archive"
    archive.mkdir()
    (finished / name).symlink_to((finished / name).rename(archive / "kept"))
    with pytest.raises(InputError, match="never replaced"):
        OutputFolder(finished, RESULTS, True)
    write_results(finished, {"b.csv": "new"}, ["b.csv"], displaces=RESULTS)
    assert list(contents(archive).values()) == ["old"]
    assert (finished / name).is_symlink()


def test_a_link_above_the_results_is_followed(finished, tmp_path):
    (finished / "images").symlink_to((finished / "images").rename(tmp_path / "disk"))
    write_results(finished, {"images/v/2": "new"})
    assert contents(tmp_path / "disk") == {"v/2": "new"}


def test_an_input_is_refused_only_if_it_would_be_replaced(finished):
    with pytest.raises(InputError, match="is an input"):
        OutputFolder(finished, ["a.csv"], True, [finished / "images/v"], RESULTS)
    fill(finished, {"bag/0.db3": "mine"})
    inputs = [finished, finished / "bag"]
    write_results(finished, {"a.csv": "new"}, inputs=inputs, displaces=["bag"])
    assert contents(finished) == {"a.csv": "new", "bag/0.db3": "mine"}


def test_a_file_that_appears_meanwhile_stays_and_so_do_both_runs(finished):
    def command():
        with OutputFolder(finished, RESULTS, True).writing() as new:
            fill(new, {"images/v/2": "new"})
            fill(finished, {"images/v/2": "mine"})

    with pytest.raises(InputError, match="images/v/2 is in the way") as raised:
        command()
    (aside,) = finished.glob("results-*")
    assert str(aside) in str(raised.value)
    assert contents(finished) == OLD | {"images/v/2": "mine", f"{aside.name}/images/v/2": "new"}


def test_two_commands_share_a_folder_but_not_their_results(finished):
    waiting = OutputFolder(finished, RESULTS, True)
    with OutputFolder(finished, RESULTS, True).writing() as new:
        fill(new, {"a.csv": "new"})
        with pytest.raises(InputError, match="Another command"), waiting.writing():
            pass
        write_results(finished, {"images/w/1": "other"}, ["images/w"])
    assert contents(finished) == {"a.csv": "new", "images/w/1": "other"}
    assert OutputFolder(finished, ["a.csv", "images/w"], True).old == ["a.csv", "images/w/1"]


@pytest.mark.parametrize("keep_unfinished", [False, True])
def test_an_interrupted_command_leaves_the_old_results(finished, tmp_path, keep_unfinished):
    def command(folder):
        with OutputFolder(folder, RESULTS, True).writing(keep_unfinished) as new:
            fill(new, {"a.csv": "part"})
            raise KeyboardInterrupt

    for folder in (finished, tmp_path / "first"):
        with pytest.raises(KeyboardInterrupt):
            command(folder)
    assert (contents(finished), hidden(finished)) == (OLD, [RECORD])
    assert contents(tmp_path / "first") == ({"a.csv": "part"} if keep_unfinished else {})
    assert (tmp_path / "first").exists() == keep_unfinished


def test_a_command_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), OutputFolder(tmp_path / "out", RESULTS, True).writing(True):
        raise InputError
    assert not list(tmp_path.iterdir())


def killed(folder, body):
    program = f"""
import os, pathlib, sys
from surgatt_ros.data.files.outputs import OutputFolder
output = OutputFolder(pathlib.Path(sys.argv[1]), {RESULTS}, True)
with output.writing() as new:
    {body}
"""
    ended = subprocess.run([sys.executable, "-c", program, folder], check=False)
    assert ended.returncode == -signal.SIGKILL


def test_a_killed_command_leaves_the_old_results_and_the_next_one_clears_up(finished):
    killed(finished, '(new / "a.csv").write_text("new"); os.kill(os.getpid(), 9)')
    assert contents(finished) == OLD
    OutputFolder(finished, ["other"], False)
    assert (contents(finished), hidden(finished)) == (OLD, [RECORD])


def test_a_kill_between_two_renames_is_made_good(finished):
    body = """(new / "a.csv").write_text("new"); (new / "b.csv").write_text("new")
    def kill(event, paths):
        if event == "os.rename" and "b.csv" in str(paths[0]): os.kill(os.getpid(), 9)
    sys.addaudithook(kill)"""
    killed(finished, body)
    assert contents(finished) == OLD | {"a.csv": "new"}
    assert OutputFolder(finished, RESULTS, True).old == ["a.csv", "b.csv"]
    assert contents(finished) == {"a.csv": "new", "b.csv": "new"}


def test_a_killed_recording_is_in_its_place_and_ours(tmp_path):
    body = """bag = output.in_place(["images/v/1", "images/v/2"]) / "images/v"
    bag.mkdir(parents=True); (bag / "1").write_text("part"); os.kill(os.getpid(), 9)"""
    killed(tmp_path, body)
    fill(tmp_path, {"images/v/notes": "mine"})
    with pytest.raises(InputError, match=r"already holds results \(images/v/1\)"):
        OutputFolder(tmp_path, RESULTS, False)
    write_results(tmp_path, {"a.csv": "new"})
    assert contents(tmp_path) == {"a.csv": "new", "images/v/notes": "mine"}


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1, "files": {"../a": "0"}}'])
def test_a_damaged_record_is_named(finished, text):
    (finished / RECORD).write_text(text)
    with pytest.raises(InputError, match=f"{RECORD} is damaged"):
        OutputFolder(finished, RESULTS, True)
