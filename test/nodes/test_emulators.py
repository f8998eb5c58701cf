"""The real nodes with the shipped presets, on the emulators' topics."""

import math
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from probing import probing
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, Int32
from surgatt_ros.msg import HolderStatus, PlannerStatus

from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.doctor.arm import ArmWatch
from surgatt_ros.nodes.driver.messages import to_message
from surgatt_ros.nodes.driver.state import ArmState
from surgatt_ros.nodes.holder import HolderNodeSettings
from surgatt_ros.nodes.virtual.acting import act_from
from surgatt_ros.settings import nest
from surgatt_ros.sim.lab import Lab

_, LOOSE = loose_timing(5.0)


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        yield probe


def settings_of(preset):
    return HolderNodeSettings.parse(
        nest(read_parameters([find_config("holder", preset)], "holder"))
    )


@pytest.mark.parametrize(
    ("preset", "stop", "reason"),
    [
        ("dvrk_ecm", "guide", Reason.HAND_GUIDED),
        ("ur", "safeguard_stop", Reason.PROTECTIVE_STOP),
        ("franka_fr3", "guiding_mode", Reason.HAND_GUIDED),
    ],
)
def test_preset_jogs_its_driver_and_yields_to_its_stop(probe, preset, stop, reason):
    lab, node, pressed = Lab(preset), probe.node, False
    robot, arm = lab.scene.robot, LOOSE | {"trocar_m": lab.scene.trocar.tolist()}
    arm["joint_lag_s"] = [lab.driver.lag_s] * len(robot.home)
    own = {"planner": {"mode": "manual", "holder_timeout_s": 5.0}, "holder": {}}
    probe.processes.start("lab", {"holder": preset})
    for name, more in own.items():
        probe.processes.start(
            name, read_parameters([find_config("holder", preset)], name) | arm | more
        )
    probe.listen("holder/status", HolderStatus)
    probe.listen("planner/status", PlannerStatus)
    pedal = node.create_publisher(Bool, "planner/enable", 1)
    jogs = node.create_publisher(TwistStamped, "planner/jog", 1)

    def hand():
        jog = TwistStamped(header=to_header(time.time()))
        jog.twist.angular.y = 0.03
        pedal.publish(Bool(data=pressed))
        jogs.publish(jog)

    def place():
        position = probe.next("planner/status").camera.position
        return position.x, position.y, position.z

    node.create_timer(0.05, hand)
    probe.listen("/diagnostics", DiagnosticArray)
    probe.next("/diagnostics", lambda m: (m.status[0].name, m.status[0].message) == ("holder", ""))
    probe.next("planner/status", lambda m: m.reason_code == Reason.PEDAL_RELEASED)
    start, pressed = place(), True
    probe.until(lambda: math.dist(place(), start) > 0.002)
    act_from(node, stop)
    probe.next("holder/status", lambda m: (m.state, m.reason_code) == (m.FAULT, reason))
    probe.next("planner/status", lambda m: m.state == m.FAULT)
    time.sleep(0.2)
    stopped = place()
    act_from(node, "clear")
    time.sleep(0.5)
    assert math.dist(place(), stopped) < 1e-4


def test_doctor_notices_an_echo_and_an_inactive_controller(probe):
    probe.processes.start("lab", {"holder": "kuka_lbr", "open_loop": True})
    probe.listen("/lbr/joint_states", JointState)
    probe.next("/lbr/joint_states")
    with pytest.raises(SettingError, match="The arm is stiff"):
        act_from(probe.node, "trocar")
    settings, robot = settings_of("kuka_lbr"), Robot("lbr_med7")
    commands = probe.node.create_publisher(Float64MultiArray, settings.output_topic, 1)

    def jog_and_pause():
        goal = start + 0.01 * (int(time.time() / 0.8) % 2)
        commands.publish(Float64MultiArray(data=goal.tolist()))

    start = np.array(probe.next("/lbr/joint_states").position)
    probe.node.create_timer(0.05, jog_and_pause)
    probe.until(lambda: ArmWatch(probe.node, settings, robot).echoes_commands())
    act_from(probe.node, "deactivate")
    watch = ArmWatch(probe.node, settings, robot)
    probe.until(lambda: watch.state.cause.reason is Reason.CONTROLLER_INACTIVE)
    assert (watch.ignores_commands(), watch.is_too_still()) == (True, True)


def test_state_of_a_type_that_cannot_be_read_stops_the_arm(probe):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.processes.start("lab", {"holder": "dvrk_ecm"})
    signal = {"topic": "/ECM/operating_state", "type": "std_msgs/msg/Int32", "field": "data"}
    running = {"topic": "running", "type": "std_msgs/msg/Int32", "field": "data", "ready": [1]}
    signals = {"wrong": signal | {"latched": True}, "stream": running}
    state = ArmState(probe.node, HolderNodeSettings(robot="ecm", arm_state=signals))
    probe.until(lambda: "has the type std_msgs/msg/String" in str(state.cause), state.survey)
    stream = probe.node.create_publisher(Int32, "running", latched)
    probe.until(
        lambda: state.cause.reason is Reason.ARM_DISABLED,
        lambda: (stream.publish(Int32(data=0)), state.update(time.monotonic())),
    )


@pytest.mark.parametrize("preset", ["kuka_lbr", "ur", "franka_fr3", "dvrk_ecm"])
def test_arm_is_ready_only_while_something_gives_its_state(probe, preset):
    state = ArmState(probe.node, settings_of(preset))
    state.survey()
    assert state.cause.reason is Reason.ARM_STATE_UNKNOWN
    assert "Nothing has come on /" in state.cause.detail
    reports = Lab(preset).driver.reports()
    messages = {name: to_message(report.type, report.fields) for name, report in reports.items()}
    tellers = {name: probe.node.create_publisher(type(m), name, 1) for name, m in messages.items()}

    def listen():
        for name, teller in tellers.items():
            teller.publish(messages[name])
        state.update(time.monotonic())
        state.survey()

    probe.until(lambda: not state.cause, listen)
    while tellers:
        probe.node.destroy_publisher(tellers.popitem()[1])
    probe.until(lambda: "Nothing has come on /" in state.cause.detail, listen)


def test_emulator_fills_a_type_that_is_installed():
    fields = {"header": {"frame_id": "a"}, "status": [{"name": "b"}]}
    message = to_message("diagnostic_msgs/msg/DiagnosticArray", fields)
    assert (message.header.frame_id, message.status[0].name) == ("a", "b")
