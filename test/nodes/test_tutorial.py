"""The tutorial's rehearsal, from its second step: its own commands, and what it says they print."""

import math
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml
from probing import PATIENCE_S, probing
from reading import commands, unprinted
from surgatt_ros.msg import HolderStatus, PlannerStatus

from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.nodes.virtual.acting import act_from
from surgatt_ros.sim.lab import Lab

PAGE = "docs/tutorial.md"
PROGRAMS = {
    "surgatt": "surgatt_ros.cli.main",
    "joy_adapter_node": "surgatt_ros.nodes.joy_adapter",
}
SHORTER = {"scope": ["--views", "8"], "trocar": ["--duration", "6"]}


class Reader:
    """Runs the page's next command, which must hold the words that the test expects."""

    def __init__(self, probe, folder):
        self.probe, self.folder, self.started = probe, folder, []
        self.left = [words for words in commands(PAGE) if words[0] in PROGRAMS]

    def start(self, *expected):
        program, *words = self._next(expected)
        words = [word for word in words if word != "&"] + SHORTER.get(expected[-1], [])
        with (self.folder / f"printed{len(self.started)}.txt").open("w") as log:
            line = [sys.executable, "-u", "-m", PROGRAMS[program], *words]
            streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            self.started.append(subprocess.Popen(line, cwd=self.folder, bufsize=0, **streams))
        return self.started[-1]

    def finish(self, process, status=0):
        assert process.wait(PATIENCE_S) == status, self.printed(process)

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        self.finish(process)

    def act(self, *names):
        """From this process, which spares starting one for each."""
        for name in names:
            self._next(("act", name))
            act_from(self.probe.node, name)

    def printed(self, process):
        return Path(self.folder, f"printed{self.started.index(process)}.txt").read_text()

    def wait_for(self, process, pattern):
        def has_said():
            assert process.poll() is None, self.printed(process)
            return re.search(pattern, self.printed(process))

        return self.probe.until(has_said)[0]

    def _next(self, expected):
        words = self.left.pop(0)
        assert set(expected) <= set(words), words
        return words


@pytest.fixture
def reader(tmp_path):
    planner, holder = loose_timing(5.0)  # For a computer that runs other tests meanwhile.
    loose = {"planner": planner, "holder": holder}
    sections = {f"/**/{node}": {"ros__parameters": values} for node, values in loose.items()}
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(sections))
    with probing(tmp_path) as probe:
        yield (reader := Reader(probe, tmp_path))
        for process in reader.started:
            process.terminate()
            process.communicate()


def calibrate(reader):
    reader.finish(reader.start("doctor"), status=1)
    adapter, arm = reader.start("joy_adapter_node"), reader.start("calibrate", "arm")
    arm.stdin.write(reader.wait_for(arm, r"out \d{4}\n").encode())
    reader.wait_for(arm, "Press the pedal, and hold it.")
    reader.probe.until(lambda: reader.probe.node.count_subscribers(topics.JOY))
    reader.act("press")
    reader.finish(arm)
    reader.act("release")
    adapter.terminate()
    board = reader.start("calibrate", "board")
    reader.act("guide", "scope")
    reader.finish(reader.start("calibrate", "scope"))
    reader.finish(board)
    reader.act("trocar")
    reader.finish(reader.start("calibrate", "trocar"))
    reader.act("clear")


def start_nodes(reader, mode):
    nodes = reader.start("rehearse", mode)
    with urlopen(reader.wait_for(nodes, r"http://\S+/(?=\n)")) as page:
        assert b"STOP" in page.read()
    reader.probe.next(topics.HOLDER_STATUS, lambda m: m.command_age_s >= 0)
    reader.probe.next(topics.STATUS, lambda m: m.reason_code == Reason.PEDAL_RELEASED)
    return nodes


@pytest.mark.alone
def test_rehearsal_ends_in_a_tracking_arm(reader):
    probe, emulator = reader.probe, reader.start("emulate")
    reader.wait_for(emulator, "act clear")
    calibrate(reader)
    lab = read_parameters(
        [find_config("holder", "kuka_lbr"), reader.folder / "lab.yaml"], "planner"
    )
    assert list(lab["joint_lag_s"]) == pytest.approx([0.055] * 7, abs=0.015)
    assert math.dist(lab["trocar_m"], Lab("kuka_lbr").scene.trocar) < 1e-3

    probe.listen(topics.STATUS, PlannerStatus)
    probe.listen(topics.HOLDER_STATUS, HolderStatus)
    nodes = start_nodes(reader, "manual")
    reader.act("press")
    probe.next(topics.HOLDER_STATUS, lambda m: m.state == m.ACTIVE)
    for side in ("left", "right"):
        reader.act(side)
        probe.next(topics.STATUS, lambda m: m.state == m.JOG and m.pivot_rad > 0.01)
        probe.next(topics.STATUS, lambda m: m.state != m.JOG)
    reader.act("emergency_stop")
    probe.next(topics.HOLDER_STATUS, lambda m: m.state == m.FAULT)
    reader.act("clear")
    probe.next(topics.STATUS, lambda m: m.state == m.FAULT)
    reader.act("release")
    reader.interrupt(nodes)

    nodes = start_nodes(reader, "attention")
    probe.next(topics.STATUS, lambda m: m.has_target)
    reader.act("press")
    probe.next(topics.STATUS, lambda m: m.state == m.TRACKING and m.pivot_rad > 0.05)
    assert max(status.rcm_error_m for status in probe.heard[topics.STATUS]) < 1e-3
    reader.interrupt(nodes)
    reader.interrupt(emulator)
    assert reader.left == []
    assert unprinted(PAGE, "".join(map(reader.printed, reader.started))) == []


def test_rehearsal_keeps_off_a_real_arms_domain(refused, monkeypatch):
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    assert "keep it away from real arms" in refused("robot", "rehearse", "kuka_lbr")
