import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from surgatt_ros.msg import HolderCommand

from surgatt_ros.data.bags import BagReader
from surgatt_ros.data.resources import bundled_model
from surgatt_ros.data.sources import open_source


@contextmanager
def replaying(*arguments):
    command = [sys.executable, "-m", "surgatt_ros.cli.main", "replay", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def replayed(source, out):
    with replaying(source, "--out", out) as process:
        printed, errors = process.communicate(timeout=400)
    assert process.returncode == 0, errors
    assert "Open loop" in printed
    return json.loads((out / "summary.json").read_text())


def test_video_runs_through_the_live_graph(video, tmp_path, surgatt):
    summary = replayed(video, tmp_path)
    assert (summary["format_version"], summary["frames_in"]) == (1, 50)
    assert (
        min(summary[key] for key in ("frames_processed", "intent_messages", "command_messages")) > 0
    )
    assert 0 < summary["latency_ms"]["p50"] <= summary["latency_ms"]["p95"]
    assert summary["backend"] in ("openvino", "torch-cuda")
    assert open_source(tmp_path / "overlay.mp4").count == 50
    with Reader(tmp_path / "bag") as bag:
        data = next(bag.messages([c for c in bag.connections if c.topic == "/holder/command"]))[2]
    assert len(deserialize_message(bytes(data), HolderCommand).joint_names) == 7
    assert "50 frames" in surgatt("track", tmp_path / "bag", "--out", tmp_path / "again")


def test_real_surgery_moves_the_virtual_arm_on_its_trocar(real_data, tmp_path):
    summary = replayed(real_data / "clips/VID26_693.mp4", tmp_path)
    assert summary["valid_fraction"] > 0.8
    assert summary["rcm_error_max_mm"] < 1
    statuses = BagReader(tmp_path / "bag").messages(["/planner/status"])
    assert max(status.pivot_rad for _, _, status in statuses) > 0.05


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_interruption_leaves_no_process(video, tmp_path, number):
    with replaying(video, "--out", tmp_path) as process:
        while not (tmp_path / "bag").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        children = psutil.Process(process.pid).children()
        time.sleep(0.5)
        process.send_signal(number)
        process.wait(timeout=60)
    assert len(children) == 5
    _, left = psutil.wait_procs(children, timeout=10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
    if number == signal.SIGINT:
        assert process.returncode == 130
        frames = json.loads((tmp_path / "summary.json").read_text())["frames_in"]
        assert len(list(BagReader(tmp_path / "bag").messages(["/image/compressed"]))) == frames


def test_node_that_cannot_start_gives_one_line_and_no_output(video, tmp_path):
    model = shutil.copytree(bundled_model("attention"), tmp_path / "model")
    (model / "weights.safetensors").write_bytes(b"cut short")
    with replaying(video, "--out", tmp_path / "out", "--model", model) as process:
        _, errors = process.communicate(timeout=200)
    assert process.returncode == 1
    assert len(errors.splitlines()) == 1
    assert "weights.safetensors is damaged" in errors
    assert not (tmp_path / "out").exists()
