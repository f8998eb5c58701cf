"""The gamepad, shadow mode, the doctor and the calibrations, on live topics."""

import math
import subprocess
import sys
import time

import numpy as np
import pytest
from bagging import write_bag
from calibrating import camera_error_deg, tour
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from probing import probing
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rendering import render
from sensor_msgs.msg import CameraInfo, Image, JointState, Joy
from simulating import changed_scenario, play
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger
from surgatt_ros.msg import FovTarget, HolderCommand, Observation, PlannerStatus

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_parameters
from surgatt_ros.data.topics import VIRTUAL_SETPOINTS
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings

ECM, STATUS = Robot("ecm"), "planner/status"
ARM = {"robot": "ecm", "rate_hz": 50.0, "max_stamp_error_s": 5.0}
ARM |= {"joints_timeout_s": 1.0, "command_timeout_s": 1.0}
PLANNER = ARM | {f"{name}_timeout_s": 1.5 for name in ("pedal", "target", "holder")}


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        yield probe


def command(*arguments):
    """As a process, since this one has a ROS context already."""
    line = [sys.executable, "-m", "surgatt_ros.cli.main", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600)


class Console:
    """The control nodes on a virtual arm, with this process as the gamepad."""

    def __init__(self, probe, buttons=(), **planner):
        self.probe, self.joy = probe, None
        probe.processes.start("planner", PLANNER | planner)
        probe.processes.start("holder", ARM | {"output_topic": VIRTUAL_SETPOINTS})
        probe.processes.start(
            "joy_adapter", {"joy_timeout_s": 0.7, "pan_rad_s": 0.05, **dict(buttons)}
        )
        probe.processes.start("virtual_arm", {"robot": "ecm", "rate_hz": 50.0})
        for topic, kind in (
            (STATUS, PlannerStatus),
            ("joint_states", JointState),
            (VIRTUAL_SETPOINTS, Float64MultiArray),
            ("/diagnostics", DiagnosticArray),
        ):
            probe.listen(topic, kind)
        publisher = probe.node.create_publisher(Joy, "joy", 1)
        probe.node.create_timer(0.05, lambda: self.joy and publisher.publish(self.joy))
        for name in ("joy_adapter", "holder", "planner", "virtual_arm"):
            self.report(name)

    def report(self, name, text="", level=None):
        def fits(message):
            (status,) = message.status
            return status.name == name and text in status.message and level in (None, status.level)

        self.probe.next("/diagnostics", fits)

    def hold(self, pan):
        self.joy = Joy(axes=[0.0], buttons=[0])
        # Each must have seen the button up. The planner hears "released" of a silent gamepad too.
        self.report("joy_adapter", level=DiagnosticStatus.OK)
        self.probe.next(STATUS, lambda m: m.reason_code == Reason.PEDAL_RELEASED)
        self.joy = Joy(axes=[pan], buttons=[1])

    def turn(self):
        """Of the view, to the right of where it began."""
        joints = np.array(self.probe.heard["joint_states"][-1].position)
        return ECM.tip(joints).shaft @ ECM.tip(ECM.home).rotation[:, 0]


def test_gamepad_jogs_without_a_camera_and_its_death_releases_the_pedal(probe):
    console = Console(probe, mode="manual")
    console.report("joy_adapter", "Waiting for /joy")
    console.hold(pan=-1.0)
    probe.until(lambda: console.turn() > 0.02)
    held, console.joy = console.joy, None
    status = probe.next(STATUS, lambda m: m.state in (m.DISABLED, m.FAULT))
    assert status.reason_code == Reason.PEDAL_RELEASED
    time.sleep(1)
    sent, console.joy = len(probe.heard[VIRTUAL_SETPOINTS]), held
    console.report("joy_adapter", "Release the button")
    time.sleep(0.5)
    assert len(probe.heard[VIRTUAL_SETPOINTS]) == sent

    found = command("doctor", "--live", "--duration", 1.5)
    assert found.returncode == 0, found.stdout + found.stderr
    for finding in ("4 joints of ecm", "/virtual_arm/commands has a listener", "holder on "):
        assert finding in found.stdout


def test_services_and_buttons_store_a_view_and_recall_it_only_under_the_pedal(probe):
    bundled = {
        n: read_parameters([find_parameters("assistant")], n) for n in ("planner", "joy_adapter")
    }
    console = Console(probe, bundled["joy_adapter"], mode="manual", **bundled["planner"])

    def call(order):
        return probe.call(Trigger, f"planner/{order}", Trigger.Request())

    def push(pedal, order=None):
        buttons = [pedal, 0, 0, 0, 0]
        if order:
            buttons[bundled["joy_adapter"][f"{order}_button"]] = 1
        console.joy = Joy(axes=[0.0], buttons=buttons)

    def reason(code):
        probe.next(STATUS, lambda m: m.reason_code == code)

    assert "No view is stored" in call("recall_view").message
    assert call("store_view").success
    console.hold(pan=-1.0)
    probe.until(lambda: console.turn() > 0.02)
    push(0)
    reason(Reason.PEDAL_RELEASED)
    assert call("recall_view").success
    time.sleep(0.3)
    assert console.turn() > 0.02
    push(1)
    reason(Reason.HELD)
    assert abs(console.turn()) < 0.004
    push(1, "resume")
    reason(Reason.MANUAL)
    push(1, "hold")
    reason(Reason.HELD)


def test_shadow_publishes_its_plan_and_commands_nothing(probe):
    targets = probe.node.create_publisher(FovTarget, "attention/target", 1)
    place = {"valid": True, "confidence": 1.0, "box_x": 0.9, "box_y": 0.5}
    probe.node.create_timer(
        0.05, lambda: targets.publish(FovTarget(header=to_header(time.time()), **place))
    )
    probe.listen("planner/shadow_command", HolderCommand)
    console = Console(probe, mode="shadow")
    console.report("planner", "set field_of_view_deg")
    infos = probe.node.create_publisher(CameraInfo, "camera_info", 1)
    info = CameraInfo(width=640, height=360, k=[450.0, 0, 320, 0, 450, 180, 0, 0, 1])
    console.hold(pan=0.0)
    probe.next(
        "planner/shadow_command", lambda m: any(m.joint_velocities), lambda: infos.publish(info)
    )
    time.sleep(0.5)
    assert (probe.heard[VIRTUAL_SETPOINTS], console.turn()) == ([], pytest.approx(0, abs=4e-4))


def test_doctor_names_each_fault_and_its_remedy(probe):
    node = probe.node
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    joints = node.create_publisher(JointState, "lab/joint_states", 1)
    images = node.create_publisher(Image, "scope", qos_profile_sensor_data)
    infos = node.create_publisher(CameraInfo, "camera_info", 1)
    pedals = [node.create_publisher(Bool, "lab/planner/enable", qos) for qos in (1, latched)]
    observations = node.create_publisher(Observation, "lab/attention/observation", 1)
    reports = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
    node.create_subscription(Image, "scope", lambda _: None, 1)

    def publish():
        joints.publish(JointState(header=to_header(time.time() - 3), name=["j1"], position=[0.0]))
        images.publish(to_image_message(render(), to_header(0)))
        infos.publish(CameraInfo())
        observations.publish(Observation())
        pedals[0].publish(Bool())
        status = DiagnosticStatus(name="lab/intent", hardware_id="far")
        reports.publish(DiagnosticArray(header=to_header(time.time() + 2), status=[status]))

    node.create_timer(0.1, publish)
    options = ("--namespace", "lab", "--robot", "ecm", "--image", "/scope", "--duration", 1.5)
    found = command("doctor", "--live", *options)
    assert found.stderr.strip().endswith(
        "joints, image, camera model, targets, pedal, QoS, clocks."
    )
    for finding, remedy in (
        ("joints_timeout_s is 0.05", "Raise the driver's rate"),
        ("s old", "Synchronise"),
        ("lacks yaw, and has j1", "robot file"),
        ("Nothing listens on /lab/forward_position_controller/commands", "output_topic"),
        ("stamps on /scope are zero", "stamp_on_receipt"),
        ("/camera_info is uncalibrated", "field_of_view_deg"),
        ("stamps on /lab/attention/observation are zero", "stamp_on_receipt"),
        ("several publishers", "Stop all but one"),
        ("latches /lab/planner/enable", "volatile"),
        ("probe cannot hear probe on /scope", "best-effort"),
        ("ms ahead of this one", "chrony"),
    ):
        assert any(finding in line and remedy in line for line in found.stdout.splitlines()), (
            finding
        )


def test_calibration_lets_the_misplaced_loop_pass(probe, surgatt, tmp_path):
    lab, rig = tmp_path / "lab.yaml", CalibrationRig(CalibrationRigSettings(activity="scope"))
    probe.processes.start("bench", {})
    probe.listen("joint_states", JointState)
    probe.next("joint_states")
    done = command("calibrate", "trocar", "--robot", "lbr_med7", "--duration", 8, "--out", lab)
    assert done.returncode == 0, done.stderr
    probe.processes.running["bench"].terminate()
    probe.processes.running.pop("bench").wait()
    surgatt("calibrate", "scope", write_bag(tmp_path / "bag", tour(rig, 10)), "--out", lab)
    planner = read_parameters([lab], "planner")
    assert math.dist(planner["trocar_m"], rig.trocar) < 1e-3
    assert camera_error_deg(planner, rig) < 0.5

    for node in ("planner", "holder"):  # ROS itself reads the file.
        probe.processes.start(node, {}, ["--params-file", str(lab)])
    probe.listen(STATUS, PlannerStatus)
    probe.listen("/diagnostics", DiagnosticArray)
    assert probe.next(STATUS).trocar.x == planner["trocar_m"][0]
    probe.next(
        "/diagnostics",
        lambda m: (
            m.status[0].name == "holder"
            and "Nothing publishes /joint_states" in m.status[0].message
        ),
    )
    for process in probe.processes.running.values():
        process.terminate()

    scenario = changed_scenario(tmp_path, "misplaced", duration_s=7)
    episode, _ = play(scenario, planner | {"assistant": False}, read_parameters([lab], "holder"))
    summary = episode.summary()
    assert summary["rcm_error_max_mm"] < 1
    assert summary["target_in_view_fraction"] == 1 > summary["fixed_camera_in_view_fraction"]
    assert (summary["limit_violations"], summary["faults"]) == (0, {})


def test_live_calibration_says_what_it_waits_for(probe, tmp_path):
    probe.node.create_publisher(JointState, "arm/measured", 1)
    done = command("calibrate", "trocar", "--robot", "lbr_med7", "--out", tmp_path / "lab.yaml")
    assert "Set joint_states_topic to one of /arm/measured" in done.stderr
