"""The event table of docs/safety.md, with real processes, in mid-motion."""

import itertools
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from probing import probing
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rendering import render
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Header
from surgatt_ros.msg import HolderCommand, HolderStatus, PlannerStatus

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.control.virtual_arm import trocar_for
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.nodes.virtual.virtual_arm import COMMAND_TOPIC

ROBOT = Robot("lbr_med7")
TROCAR = trocar_for(ROBOT, ROBOT.home)
PLANNER, HOLDER, JOINTS = "planner/status", "holder/status", "joint_states"
ARM = {
    "robot": "lbr_med7",
    "trocar_m": TROCAR.tolist(),
    "rate_hz": 50.0,
    "joints_timeout_s": 0.7,
    "command_timeout_s": 0.7,
    "max_stamp_error_s": 5.0,
}
# The image is drawn, so any best guess is made to count, and is never quite centred.
PARAMETERS = {
    "perception": {"valid_confidence": 0.0, "threads": 1},
    "planner": {
        **ARM,
        **dict.fromkeys(
            ("pedal_timeout_s", "target_timeout_s", "holder_timeout_s", "frozen_image_s"), 1.0
        ),
        "field_of_view_deg": 70.0,
        "min_confidence": 0.0,
        "start_error": 0.002,
        "stop_error": 0.001,
        "max_pivot_speed_rad_s": 0.08,
        "max_pivot_rad": 1.2,
    },
    "holder": {**ARM, "output_topic": COMMAND_TOPIC},
    "virtual_arm": {"rate_hz": 50.0},
    "intent": {},
}


class Graph:
    """Every node, with this process as the camera."""

    def __init__(self, probe):
        self.probe, self.running = probe, probe.processes.running
        for topic, kind in (
            (PLANNER, PlannerStatus),
            (HOLDER, HolderStatus),
            (JOINTS, JointState),
            ("/diagnostics", DiagnosticArray),
        ):
            probe.listen(topic, kind)
        self.camera, self._frames = "live", itertools.cycle([render(seed=n) for n in range(7)])
        self._images = probe.node.create_publisher(Image, "image", 1)
        probe.node.create_timer(0.1, self._show)

    def _show(self):
        image = {"black": np.zeros((180, 320, 3), np.uint8), "frozen": render()}.get(
            self.camera, next(self._frames)
        )
        stamp = (
            {}
            if self.camera == "unstamped"
            else {"stamp": self.probe.node.get_clock().now().to_msg()}
        )
        self._images.publish(to_image_message(image, Header(**stamp)))

    def start(self, name):
        if name == "pedal":
            self.running[name] = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("pedal.py")]
            )
        else:
            self.probe.processes.start(name, PARAMETERS[name])

    def end(self, name, number=signal.SIGKILL):
        process = self.running.pop(name)
        process.send_signal(number)
        process.wait()

    def status(self, topic, state, reason=None):
        return self.probe.next(
            topic, lambda m: m.state == state and reason in (None, m.reason_code)
        )

    def move(self):
        """From a fresh arm, press the pedal until the scope is moving."""
        self.camera = "live"
        if "virtual_arm" in self.running:
            self.end("virtual_arm", signal.SIGTERM)
        for name in {*PARAMETERS, "pedal"} - set(self.running):
            self.start(name)
        for name in ("pedal", "perception", "planner", "holder", "virtual_arm"):
            self.hear_from(name)
        self.probe.until(self.is_moving, self.press)

    def press(self):
        if self.probe.heard[PLANNER][-1].state in (PlannerStatus.DISABLED, PlannerStatus.FAULT):
            for number in (signal.SIGUSR1, signal.SIGUSR2):
                self.running["pedal"].send_signal(number)
                time.sleep(0.4)

    def hear_from(self, name):
        self.probe.next("/diagnostics", lambda message: message.status[0].name == name)

    def tips(self, since_s):
        recent = itertools.takewhile(
            lambda m: seconds(m.header.stamp) >= since_s, self.probe.heard[JOINTS][::-1]
        )
        return [ROBOT.tip(np.array(message.position)) for message in recent]

    def travel_m(self, last_s):
        positions = [tip.position for tip in self.tips(time.time() - last_s)]
        return np.linalg.norm(np.ptp(positions, axis=0)) if len(positions) > 1 else np.nan

    def is_moving(self):
        return (
            self.travel_m(0.3) > 1e-3
            and self.probe.heard[PLANNER][-1].state == PlannerStatus.TRACKING
        )

    def assert_at_rest(self, since_s):
        self.probe.until(lambda: self.travel_m(0.5) < 1e-6)
        assert max(tip.rcm_error(TROCAR) for tip in self.tips(since_s)) < 1e-3


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with probing(tmp_path_factory.mktemp("nodes")) as probe:
        yield Graph(probe)


@pytest.fixture
def graph(nodes):
    nodes.move()
    return nodes


@pytest.mark.parametrize("how", ["freeze", "kill"])
@pytest.mark.parametrize(
    ("victim", "topic", "state", "reason"),
    [
        ("perception", PLANNER, PlannerStatus.FAULT, Reason.TARGET_SILENT),
        ("pedal", PLANNER, PlannerStatus.FAULT, Reason.PEDAL_SILENT),
        ("planner", HOLDER, HolderStatus.FAULT, Reason.COMMAND_SILENT),
        ("holder", PLANNER, PlannerStatus.FAULT, Reason.HOLDER_SILENT),
    ],
)
def test_losing_a_process_stops_the_arm_for_good(graph, victim, topic, state, reason, how):
    start_s = time.time()
    if how == "kill":
        graph.end(victim)
    else:
        graph.running[victim].send_signal(signal.SIGSTOP)
    try:
        assert graph.status(topic, state).reason_code == reason
        graph.assert_at_rest(start_s)
    finally:
        rested_s = time.time()
        if how == "kill":
            graph.start(victim)
        else:
            graph.running[victim].send_signal(signal.SIGCONT)
    graph.hear_from(victim)
    time.sleep(1.5)
    assert graph.travel_m(time.time() - rested_s) < 1e-6


def test_invalid_target_holds_then_resumes(graph):
    start_s, graph.camera = time.time(), "black"
    assert "black_frame" in graph.status(PLANNER, PlannerStatus.HOLD, Reason.TARGET_INVALID).reason
    graph.assert_at_rest(start_s)
    graph.camera = "live"
    graph.probe.until(graph.is_moving)


def test_losing_intent_changes_nothing(graph):
    graph.end("intent")
    time.sleep(1.5)
    assert graph.is_moving()


@pytest.mark.parametrize(
    ("camera", "reason"), [("frozen", Reason.FROZEN_IMAGE), ("unstamped", Reason.BAD_STAMP)]
)
def test_bad_camera_is_a_fault_that_diagnostics_explain(graph, camera, reason):
    start_s, graph.camera = time.time(), camera
    assert graph.status(PLANNER, PlannerStatus.FAULT).reason_code == reason
    graph.assert_at_rest(start_s)
    (report,) = graph.probe.next("/diagnostics", lambda m: m.status[0].name == "planner").status
    assert (report.level, reason.sentence in report.message) == (DiagnosticStatus.ERROR, True)


@pytest.mark.parametrize(
    ("topic", "message", "reason"),
    [
        (JOINTS, JointState(name=ROBOT.joint_names, position=[np.nan] * 7), Reason.NON_FINITE),
        (JOINTS, JointState(name=["elbow"], position=[0.0]), Reason.UNKNOWN_JOINT),
        ("planner/enable", Bool(data=True), Reason.SECOND_PEDAL),
        ("holder/command", HolderCommand(planner_id="other"), Reason.SECOND_PLANNER),
    ],
)
def test_stray_publisher_is_a_fault(graph, topic, message, reason):
    start_s, probe = time.time(), graph.probe
    publisher = probe.node.create_publisher(type(message), "/" + topic, 1)
    try:
        status = probe.next(
            PLANNER, lambda m: m.state == m.FAULT, lambda: publisher.publish(message)
        )
    finally:
        probe.node.destroy_publisher(publisher)
    assert reason.sentence in status.reason  # Its own finding, or the holder's.
    graph.assert_at_rest(time.time() - 0.1 if topic == JOINTS else start_s)


def test_silent_joints_are_a_fault(graph):
    graph.running["virtual_arm"].send_signal(signal.SIGSTOP)
    try:
        status = graph.status(PLANNER, PlannerStatus.FAULT)
    finally:
        graph.running["virtual_arm"].send_signal(signal.SIGCONT)
    assert Reason.JOINTS_SILENT.sentence in status.reason
    graph.assert_at_rest(time.time())


def test_arm_that_does_not_follow_is_a_fault(graph):
    graph.end("virtual_arm", signal.SIGTERM)
    graph.probe.processes.start(
        "virtual_arm", PARAMETERS["virtual_arm"], ["-r", f"{COMMAND_TOPIC}:=nowhere"]
    )
    graph.hear_from("virtual_arm")
    graph.status(PLANNER, PlannerStatus.FAULT)
    graph.probe.next(HOLDER, lambda m: m.reason_code == Reason.FOLLOWING_ERROR, graph.press)
    graph.status(PLANNER, PlannerStatus.FAULT, Reason.HOLDER_FAULT)


def test_limits_change_only_while_disabled(graph):
    def change(name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return graph.probe.call(SetParameters, "planner/set_parameters", request).results[0]

    assert "while the planner is enabled" in change("max_tip_speed_m_s", 0.02).reason
    graph.running["pedal"].send_signal(signal.SIGUSR1)
    graph.status(HOLDER, HolderStatus.IDLE)
    assert "max_tip_speed_m_s is 9.0" in change("max_tip_speed_m_s", 9.0).reason
    assert not change("trocar_m", [0.0, 0.0, 0.0]).successful
    assert change("max_tip_speed_m_s", 0.005).successful
    graph.probe.until(graph.is_moving, graph.press)
    time.sleep(1)
    assert graph.travel_m(1.0) < 0.006
