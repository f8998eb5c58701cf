import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from bagging import frames, message, ours, write_bag
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from probing import Probe, every_second, probing
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rendering import render
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Bool, Float64MultiArray
from surgatt_ros.msg import FovTarget, HolderCommand, PlannerStatus

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.files.resources import bundled_model
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.sources import open_source
from surgatt_ros.data.topics import VIRTUAL_SETPOINTS
from surgatt_ros.errors import InputError
from surgatt_ros.nodes import recorder
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.setups import replay_graph

MOVERS = {
    "planner/enable": Bool,
    "holder/command": HolderCommand,
    VIRTUAL_SETPOINTS: Float64MultiArray,
}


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


@pytest.fixture(scope="module")
def slow_replay(tmp_path_factory):
    """A bag that would drive an arm, replayed while a listener waits on the default domain."""
    folder = tmp_path_factory.mktemp("slow")
    records, camera = [], list(frames(render((0.7 - 0.005 * n, 0.4), seed=n) for n in range(40)))
    for number, frame in enumerate(camera):
        time_ns = frame[1]
        records += [
            frame,
            ("/planner/enable", time_ns, message("std_msgs/msg/Bool", data=number > 6)),
            ("/holder/command", time_ns, ours("HolderCommand", time_ns, planner_id="recorded")),
            (f"/{VIRTUAL_SETPOINTS}", time_ns, message("std_msgs/msg/Float64MultiArray")),
        ]
    bag, heard, graph = write_bag(folder / "input", records), [], set()
    with private_domain():
        os.environ["ROS_DOMAIN_ID"] = "0"
        with spinning(lambda: Node("listener")) as listener:
            for topic, kind in MOVERS.items():
                listener.create_subscription(kind, topic, heard.append, NEWEST)
            with replaying(
                bag, "--out", folder / "out", "--rate", 0.125, "--start", 0.2
            ) as process:
                while process.poll() is None:
                    graph |= set(listener.get_node_names())
                    time.sleep(0.1)
                assert process.returncode == 0, process.stderr.read()
            # A harmless node that does start on this domain must be seen, or the rest says nothing.
            with NodeProcesses(folder) as processes:
                processes.start("recorder", {"folder": str(folder)}, ["-r", "__node:=control"])
                Probe(listener, processes).until(lambda: "control" in listener.get_node_names())
    return SimpleNamespace(frames=camera, out=folder / "out", heard=heard, graph=graph)


def test_bag_of_commands_moves_no_arm_on_the_default_domain(slow_replay):
    assert slow_replay.heard == []
    assert not slow_replay.graph & {"player", "planner", "holder", "virtual_arm"}
    commands = list(BagReader(slow_replay.out / "bag").messages(["/holder/command"]))
    assert commands
    assert "recorded" not in {command.planner_id for _, _, command in commands}


def test_replay_writes_a_summary_an_overlay_and_a_bag_to_track(slow_replay, tmp_path, surgatt):
    summary = json.loads((slow_replay.out / "summary.json").read_text())
    assert (summary["format_version"], summary["frames_in"]) == (1, 35)
    counts = ("frames_processed", "intent_messages", "command_messages")
    assert min(summary[key] for key in counts) > 0
    assert 0 < summary["latency_ms"]["p50"] <= summary["latency_ms"]["p95"]
    assert (summary["rate_hz"], summary["timeouts"]) == (100, "default")
    assert summary["cpu_percent"].keys() == {
        "perception",
        "intent",
        "planner",
        "holder",
        "virtual_arm",
    }
    assert summary["backend"] in ("openvino", "torch-cuda")
    assert open_source(slow_replay.out / "overlay.mp4").count == 35
    assert "35 frames" in surgatt("track", slow_replay.out / "bag", "--out", tmp_path)


def test_nodes_run_on_the_slowed_clock(slow_replay):
    commands = BagReader(slow_replay.out / "bag").messages(["/holder/command"])
    stamps = [seconds(command.header.stamp) for _, _, command in commands]
    assert stamps[-1] - stamps[0] < 3  # The run took over 11 s.
    assert np.median(np.diff(stamps)) == pytest.approx(0.01, abs=0.004)


def test_offline_evaluation_matches_the_live_nodes(slow_replay, tmp_path, surgatt):
    """On the frames that perception took: a busy computer makes it drop some."""
    bag = BagReader(slow_replay.out / "bag")
    shown = {seconds(m.header.stamp): int(m.source) for _, _, m in bag.messages(["/replay/frame"])}
    live = [target for _, _, target in bag.messages(["/attention/target"])]
    taken = [shown[seconds(target.header.stamp)] for target in live]
    records = [frame for n, frame in enumerate(slow_replay.frames) if n < 5 or n in taken]
    surgatt(
        "eval",
        "bag",
        write_bag(tmp_path / "in", records),
        "--start",
        0.2,
        "--out",
        tmp_path / "out",
    )
    rows = read_table(tmp_path / "out" / "attention.csv", ["frame"]).rows
    assert len(rows) >= 5
    for row, target in zip(rows, live, strict=True):
        for name in ("x", "y", "box_x", "box_y", "valid"):
            assert getattr(target, name) == pytest.approx(row.number(name), abs=0.005)


def test_reference_reader_decodes_our_bag_from_its_own_schemas(slow_replay):
    with next((slow_replay.out / "bag").glob("*.mcap")).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        last = {
            channel.topic: (record.data, decoded)
            for _, channel, record, decoded in reader.iter_decoded_messages()
        }
    for topic, kind in recorder.OUTPUTS.items():
        if kind.__module__.startswith("surgatt_ros") and "shadow" not in topic:
            data, decoded = last[f"/{topic}"]
            expected = deserialize_message(data, kind)
            for name in kind.get_fields_and_field_types():
                if isinstance(value := getattr(expected, name), str | int | float):
                    assert getattr(decoded, name) == value
    assert len(last["/holder/command"][1].joint_names) == 7


def test_nodes_follow_a_bag_that_is_played_as_it_is_in_a_loop(slow_replay, tmp_path):
    """What `ros2 bag play --clock --loop` sends: the stored bytes, and a clock that jumps back."""
    kinds = {
        "/image/compressed": CompressedImage,
        "/joint_states": JointState,
        "/planner/enable": Bool,
    }
    with next((slow_replay.out / "bag").glob("*.mcap")).open("rb") as file:
        records = [(c.topic, m) for _, c, m in make_reader(file).iter_messages(kinds)]
    with probing(tmp_path) as probe:
        simulated = {"use_sim_time": True}
        probe.processes.start("perception", simulated | {"image_transport": "compressed"})
        probe.processes.start(
            "planner", simulated | replay_graph("lbr_med7", {}, loose=True).nodes["planner"]
        )
        probe.listen("/attention/target", FovTarget)
        probe.listen("/planner/status", PlannerStatus)
        statuses = probe.heard["/planner/status"]
        publishers = {t: probe.node.create_publisher(kind, t, 10) for t, kind in kinds.items()}
        clock = probe.node.create_publisher(Clock, "/clock", 10)
        probe.until(lambda: all(p.get_subscription_count() for p in publishers.values()))
        # A clock that stood still would bring one status, which may come before discovery ends.
        earlier_ns = iter(range(records[0][1].log_time - 10**12, records[0][1].log_time, 5 * 10**7))
        probe.until(
            lambda: statuses,
            lambda: clock.publish(Clock(clock=Time(nanoseconds=next(earlier_ns)).to_msg())),
        )

        def set_clock(time_ns):
            """It waits for the planner, to which a clock that ran far ahead would be a stall."""
            tick = partial(clock.publish, Clock(clock=Time(nanoseconds=time_ns).to_msg()))
            tick()
            probe.until(
                lambda: statuses and seconds(statuses[-1].header.stamp) > time_ns / 1e9 - 0.3, tick
            )

        def is_armed_in_a_lap():
            for before_ms in range(500, 0, -20):  # After a jump, the planner needs a new press.
                set_clock(records[0][1].log_time - before_ms * 10**6)
                publishers["/planner/enable"].publish(Bool(data=False))
                time.sleep(0.02)
            first = len(statuses)
            for (topic, record), (_, following) in pairwise(records):
                set_clock(record.log_time)
                publish = partial(publishers[topic].publish, record.data)
                if kinds[topic] is CompressedImage:
                    # The press was recorded just after the first target. Before it, it is a fault.
                    probe.next("/attention/target", meanwhile=every_second(publish))
                else:
                    publish()
                time.sleep((following.log_time - record.log_time) / 1e9)
            early_s = records[len(records) // 2][1].log_time / 1e9
            return any(
                status.state in (status.HOLD, status.TRACKING)
                for status in statuses[first:]
                if seconds(status.header.stamp) < early_s
            )

        probe.until(is_armed_in_a_lap)
        probe.until(is_armed_in_a_lap)
    stamps = [seconds(target.header.stamp) for target in probe.heard["/attention/target"]]
    assert min(np.diff(stamps)) < 0
    assert max(stamps) <= records[-1][1].log_time / 1e9


@pytest.mark.alone
def test_real_surgery_moves_the_virtual_arm_on_its_trocar(real_data, tmp_path):
    """In this passage the work moves far, and the human assistant follows it too."""
    passage = real_data / "clips/VID43_216.mp4", "--start", 12, "--duration", 6
    with replaying(*passage, "--out", tmp_path, "--loose-timeouts") as process:
        printed, errors = process.communicate(timeout=400)
    assert process.returncode == 0, errors
    assert "Open loop" in printed
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["frames_in"], summary["valid_fraction"] > 0.8) == (150, True)
    assert (summary["rcm_error_max_mm"] < 1, summary["timeouts"]) == (True, "loose")
    assert 0.2 < summary["moving_fraction"] < 1
    assert 0 < summary["setpoint_latency_ms"]["p50"] <= summary["setpoint_latency_ms"]["p95"]
    statuses = BagReader(tmp_path / "bag").messages(["/planner/status"])
    assert max(status.pivot_rad for _, _, status in statuses) > 0.05


def test_loop_runs_until_ctrl_c_and_keeps_the_pictures_of_one_lap(video, tmp_path):
    with replaying(video, "--out", tmp_path, "--loop", "--duration", 0.4) as process:
        while frames_so_far(tmp_path / "bag") < 25:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 0
    shown = [m for _, _, m in BagReader(tmp_path / "bag").messages(["/replay/frame"])]
    assert [int(frame.source) for frame in shown] == [n % 10 for n in range(len(shown))]
    assert min(np.diff([seconds(frame.header.stamp) for frame in shown])) > 0.039
    assert open_source(tmp_path / "overlay.mp4").count == 10


def frames_so_far(bag):
    with suppress(InputError):
        return BagReader(bag).counts.get("/replay/frame", 0)
    return 0


def test_player_node_plays_and_ends_but_presses_no_pedal_without_the_virtual_arm(video, tmp_path):
    with probing(tmp_path) as probe:
        probe.listen("/planner/enable", Bool)
        probe.listen("/attention/target", FovTarget)
        probe.listen("/clock", Clock)
        probe.processes.start("perception", {})
        probe.processes.start("player", {"input": str(video), "duration": 1})
        assert probe.processes.running["player"].wait(timeout=200) == 0
    assert all(map(probe.heard.get, ("/attention/target", "/clock", "/planner/enable")))
    assert not any(pedal.data for pedal in probe.heard["/planner/enable"])


def test_player_node_refuses_the_default_domain():
    environment = os.environ | {"ROS_DOMAIN_ID": "0", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    command = [sys.executable, "-m", "surgatt_ros.nodes.player"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "must not reach a real arm" in ended.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_interruption_leaves_no_process(video, tmp_path, number):
    with replaying(video, "--out", tmp_path, "--rate", 0.1) as process:  # It must not end first.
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
