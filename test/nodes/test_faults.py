"""The event table of docs/safety.md, with real processes, in mid-motion."""

import os
from functools import partial

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from live_graph import HOLDER, JOINTS, PLANNER, ROBOT, Graph
from probing import probing
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from surgatt_ros.msg import FovTarget, HolderCommand, HolderStatus, Observation, PlannerStatus

from surgatt_ros.control.status import Reason
from surgatt_ros.data.topics import VIRTUAL_SETPOINTS
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.launch.processes import NodeProcesses


def says(diagnostics, node, **figures):
    (status,) = diagnostics.status
    return (
        status.name == node and {v.key: v.value for v in status.values}.items() >= figures.items()
    )


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with probing(folder := tmp_path_factory.mktemp("nodes")) as probe:
        yield Graph(probe, folder)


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
    start_s = graph.time_s
    if how == "kill":
        graph.kill(victim)
    else:
        graph.freeze(victim)
    try:
        assert graph.status(topic, state).reason_code == reason
        graph.assert_at_rest(start_s)
    finally:
        rested_s = graph.time_s
        if how == "kill":
            graph.start(victim)
        else:
            graph.thaw(victim)
    graph.hear_from_all()
    graph.wait(1.5)
    assert graph.travel_m(graph.time_s - rested_s) < 1e-6


def test_invalid_target_holds_then_resumes(graph):
    start_s, graph.camera = graph.time_s, "black"
    assert "black_frame" in graph.status(PLANNER, PlannerStatus.HOLD, Reason.TARGET_INVALID).reason
    graph.assert_at_rest(start_s)
    graph.camera = "live"
    graph.until(graph.is_moving)


def test_losing_intent_changes_nothing(graph):
    graph.kill("intent")
    graph.wait(1.5)
    assert graph.is_moving()


@pytest.mark.parametrize(
    ("camera", "reason"),
    [
        ("frozen", Reason.FROZEN_IMAGE),
        ("frozen with noise", Reason.FROZEN_IMAGE),
        ("unstamped", Reason.BAD_STAMP),
    ],
)
def test_bad_camera_is_a_fault_that_diagnostics_explain(graph, camera, reason):
    start_s, graph.camera = graph.time_s, camera
    assert graph.status(PLANNER, PlannerStatus.FAULT).reason_code == reason
    graph.assert_at_rest(start_s)
    report = graph.report("planner")
    assert (report.level, reason.sentence in report.message) == (DiagnosticStatus.ERROR, True)


@pytest.mark.parametrize(
    ("topic", "message", "reason"),
    [
        (JOINTS, JointState(name=ROBOT.joint_names, position=[np.nan] * 7), Reason.NON_FINITE),
        (JOINTS, JointState(name=ROBOT.joint_names[:1], position=[0.0]), Reason.UNKNOWN_JOINT),
        ("planner/enable", Bool(data=True), Reason.SECOND_PEDAL),
        ("holder/command", HolderCommand(planner_id="other"), Reason.SECOND_PLANNER),
        (HOLDER, HolderStatus(), Reason.SECOND_HOLDER),
        ("attention/target", None, Reason.SECOND_PERCEPTION),
    ],
)
def test_stray_publisher_is_a_fault(graph, topic, message, reason):
    start_s, probe = graph.time_s, graph.probe
    publisher = probe.node.create_publisher(type(message or FovTarget()), "/" + topic, 1)
    try:
        status = graph.next(
            PLANNER, lambda m: m.state == m.FAULT, lambda: message and publisher.publish(message)
        )
    finally:
        probe.node.destroy_publisher(publisher)
    assert reason.sentence in status.reason  # Its own finding, or the holder's.
    graph.assert_at_rest(start_s)


def test_silent_joints_are_a_fault(graph):
    start_s = graph.time_s
    graph.freeze("arm")
    try:
        status = graph.status(PLANNER, PlannerStatus.FAULT)
    finally:
        graph.thaw("arm")
    assert Reason.JOINTS_SILENT.sentence in status.reason
    assert graph.time_s - start_s < 0.085  # The timeout, and a cycle for each node to tell.
    graph.assert_at_rest(start_s)


def test_arm_that_does_not_follow_is_a_fault(graph):
    graph.is_blocked = True
    assert Reason.FOLLOWING_ERROR.sentence in graph.status(PLANNER, PlannerStatus.FAULT).reason
    assert graph.probe.heard[HOLDER][-1].reason_code == Reason.FOLLOWING_ERROR


def test_no_message_ends_a_node(graph):
    target = FovTarget(header=to_header(graph.time_s), valid=True, confidence=1.0)
    target.box_width, target.box_height = -0.1, 0.1
    for topic, message in (
        ("attention/target", target),
        ("attention/observation", Observation(header=target.header, target=target, types=["a"])),
        ("holder/command", HolderCommand(joint_names=["a"], joint_velocities=[1.0, 2.0])),
        (JOINTS, JointState(name=ROBOT.joint_names, position=[1e300] * 7)),
    ):
        publisher = graph.probe.node.create_publisher(type(message), topic, 1)
        graph.probe.until(publisher.get_subscription_count)
        graph.wait(0.25, partial(publisher.publish, message))
        graph.probe.node.destroy_publisher(publisher)
    graph.move()


def test_no_message_ends_a_node_that_stands_in_for_the_arm(nodes, tmp_path):
    probe, short = nodes.probe, Float64MultiArray(data=[0.1])
    setpoints = probe.node.create_publisher(Float64MultiArray, f"/spare/{VIRTUAL_SETPOINTS}", 1)
    with NodeProcesses(tmp_path) as processes:
        processes.start("virtual_arm", {}, ["-r", "__ns:=/spare"])
        probe.next(
            "/diagnostics",
            lambda m: "A setpoint was dropped" in m.status[0].message,
            partial(setpoints.publish, short),
        )
        processes.check()


def test_limits_change_only_while_disabled_and_reach_the_holder(graph):
    def change(name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return graph.probe.call(SetParameters, "planner/set_parameters", request).results[0]

    assert "while the planner is enabled" in change("max_tip_speed_m_s", 0.02).reason
    graph.release()
    assert "max_tip_speed_m_s is 9.0" in change("max_tip_speed_m_s", 9.0).reason
    assert not change("trocar_m", [0.0, 0.0, 0.0]).successful
    assert change("max_tip_speed_m_s", 0.005).successful
    graph.probe.next("/diagnostics", lambda m: says(m, "holder", max_tip_speed_m_s="0.005"))
    graph.press_until(lambda: graph.travel_m(0.3) > 1e-3)
    graph.wait(1.3)
    assert 0.003 < graph.travel_m(1.0) < 0.006
    graph.release()
    assert change("max_tip_speed_m_s", 0.03).successful
    graph.probe.next("/diagnostics", lambda m: says(m, "holder", max_tip_speed_m_s="0.03"))


def test_planners_section_of_a_shared_file_reaches_the_holder_and_perception(nodes, tmp_path):
    (lab := tmp_path / "lab.yaml").write_text(
        "/**/planner:\n"
        "  ros__parameters: {mode: top1, max_pivot_rad: 0.3, max_tip_speed_m_s: 0.05}\n"
        "/**/holder: {ros__parameters: {robot: ecm, max_tip_speed_m_s: 0.02}}\n"
    )
    probe = nodes.probe
    with NodeProcesses(tmp_path) as processes:
        for name in ("holder", "perception"):
            processes.start(name, {}, ["--params-file", str(lab), "-r", "__ns:=/other"])
        limits = {"max_pivot_rad": "0.3", "max_tip_speed_m_s": "0.02"}
        probe.next("/diagnostics", lambda m: says(m, "other/holder", **limits))
        probe.next("/diagnostics", lambda m: says(m, "other/perception", selection="top1"))
        is_real_time = os.sched_getscheduler(processes.running["holder"].pid) == os.SCHED_FIFO
    assert (tmp_path / "holder.log").read_text().count("was refused") == (not is_real_time)
