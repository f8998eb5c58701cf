"""A killed command leaves no frame in the temporary folder."""

import signal
import tempfile

import pytest
from bagging import frames, write_bag
from ordeals import endure
from rendering import render

from surgatt_ros.data.bags.sqlite import SqliteStorage
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.sim.scene.meshes import Part


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_label_keeps_its_frames_in_out_until_the_next_command(video, tmp_path, number):
    command = ("label", video, "--out", tmp_path / "data")
    assert endure(command, tmp_path, stop=number) == -number
    assert {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.jpg")} == {"data"}
    assert endure(command, tmp_path) == 0
    assert not list(tmp_path.rglob("*.jpg"))


def test_the_unpacked_copy_of_a_bag_has_no_name(tmp_path, monkeypatch):
    bag = write_bag(tmp_path / "bag", frames([render()] * 3), "sqlite3", "file")
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    storage = SqliteStorage(next(bag.glob("*.zstd")), pytest.fail)
    seen = [list(tmp_path.glob("tmp*/*")) for _ in storage.records()]
    assert seen == [[]] * 3


def test_sim_hands_its_texture_to_the_engine_inside_out(surgatt, tmp_path, monkeypatch):
    pytest.importorskip("rclpy")
    write_image(tmp_path / "frame.png", render())

    def write(_, folder):
        assert folder.is_relative_to(tmp_path / "out")
        raise KeyboardInterrupt

    monkeypatch.setattr(Part, "write", write)
    with pytest.raises(SystemExit, match="130"):
        surgatt("sim", "--texture", tmp_path / "frame.png", "--out", tmp_path / "out")
