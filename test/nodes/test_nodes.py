"""Each node by itself, as a process."""

import itertools

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from probing import probing
from rendering import render
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Float64, Float64MultiArray, Header
from std_srvs.srv import Trigger
from surgatt_ros.msg import FovTarget, HolderCommand, IntentProbabilities, PrimaryIntention

from surgatt_ros.api import AttentionTracker
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import trocar_for
from surgatt_ros.data.files.resources import share
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_bytes, to_image_message
from surgatt_ros.nodes.driver.messages import to_message
from surgatt_ros.sim.lab import Lab


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        yield probe


def test_perception_and_intent_answer_an_image_and_survive_a_corrupt_one(probe):
    for node, own in (("perception", {}), ("intent", {"source": "image"})):
        probe.processes.start(node, own | {"image_transport": "compressed"}, ["-r", "image:=scope"])
    topics = {
        "attention/target": FovTarget,
        "attention/heatmap": Image,
        "intent/primary": PrimaryIntention,
        "/diagnostics": DiagnosticArray,
    }
    for topic, kind in topics.items():
        probe.listen(topic, kind)
    camera = probe.node.create_publisher(CompressedImage, "scope/compressed", 1)
    corrupt = CompressedImage(format="jpeg", data=b"junk")
    probe.next(
        "/diagnostics",
        lambda m: m.status[0].name == "perception" and "damaged" in m.status[0].message,
        lambda: camera.publish(corrupt),
    )

    image, header = render(), to_header(12.5, "scope")
    good = CompressedImage(
        header=header, format="png", data=to_bytes(cv2.imencode(".png", image)[1])
    )
    probe.until(lambda: all(probe.heard[topic] for topic in topics), lambda: camera.publish(good))
    target, heatmap, intention = (probe.heard[topic][0] for topic in list(topics)[:3])
    assert target.header == heatmap.header == intention.header == header
    expected = AttentionTracker().update(image, 0)
    assert (target.box_x, target.box_y, target.x) == pytest.approx(
        (*expected.box[:2], expected.x), abs=1e-3
    )
    assert (target.image_width, target.content_radius_x) == pytest.approx((320, 0.42), abs=0.01)
    assert (heatmap.encoding, max(heatmap.data)) == ("mono8", 255)
    assert (intention.label, intention.verb, intention.confidence) == ("unknown", "unknown", 0)


def test_intent_takes_external_probabilities_by_name_and_resets(probe, tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> 'cut_duct' 'clip_duct' [1.0]\n")
    probe.processes.start(
        "intent", {"grammar": str(tmp_path / "g.pcfg"), "source": "external", "exact": True}
    )
    probe.listen("intent/primary", PrimaryIntention)
    probe.listen("/diagnostics", DiagnosticArray)
    publisher = probe.node.create_publisher(IntentProbabilities, "intent/external_probabilities", 1)

    def send(*labels):
        return lambda: publisher.publish(
            IntentProbabilities(labels=labels, probabilities=[1.0, 9.0])
        )

    probe.next(
        "/diagnostics",
        lambda m: "unknown to the grammar: sew" in m.status[0].message,
        send("sew", "clip_duct"),
    )
    probe.next("intent/primary", lambda m: m.label == "clip_duct", send("cut_duct", "clip_duct"))
    assert probe.call(Trigger, "intent/reset", Trigger.Request()).success
    first = probe.next("intent/primary", meanwhile=send("cut_duct", "clip_duct"))
    assert (first.label, first.raw_label, first.next_label) == (
        "cut_duct",
        "clip_duct",
        "clip_duct",
    )


def test_planner_runs_on_simulated_time(probe):
    probe.processes.start("planner", {"robot": "ecm", "use_sim_time": True})
    probe.listen("holder/command", HolderCommand)
    clock, times = probe.node.create_publisher(Clock, "/clock", 1), itertools.count(5.0, 0.01)
    probe.until(
        lambda: len(probe.heard["holder/command"]) > 20,
        lambda: clock.publish(Clock(clock=to_header(next(times)).stamp)),
    )
    stamps = [seconds(command.header.stamp) for command in probe.heard["holder/command"]]
    assert 5 < stamps[-1] < next(times)
    assert np.median(np.diff(stamps)) == pytest.approx(0.01, abs=0.005)


def test_node_without_images_says_what_it_waits_for(probe):
    probe.processes.start("perception", {})
    probe.listen("/diagnostics", DiagnosticArray)
    probe.next("/diagnostics", lambda m: "on /image. Nothing publishes it" in m.status[0].message)
    probe.listen("attention/target", FovTarget)
    camera = probe.node.create_publisher(Image, "image", 1)
    black = to_image_message(np.zeros((48, 64, 3), np.uint8), Header())
    assert (
        probe.next("attention/target", meanwhile=lambda: camera.publish(black)).reason
        == "black_frame"
    )


@pytest.mark.parametrize(
    ("preset", "robot", "inputs", "topic", "kind"),
    [
        (
            "ros2_control_position",
            "lbr_med7",
            ["joint_states"],
            "/forward_position_controller/commands",
            Float64MultiArray,
        ),
        (
            "ros2_control_velocity",
            "lbr_med7",
            ["joint_states"],
            "/forward_velocity_controller/commands",
            Float64MultiArray,
        ),
        (
            "kuka_lbr",
            "lbr_med7",
            ["/lbr/joint_states"],
            "/lbr/forward_position_controller/commands",
            Float64MultiArray,
        ),
        ("dvrk_ecm", "ecm", ["/ECM/measured_js", "/ECM/setpoint_js"], "/ECM/servo_jp", JointState),
        ("gazebo", "ecm", ["joint_states"], "holder/joints/insertion", Float64),
    ],
)
def test_holder_preset_drives_its_arm(probe, preset, robot, inputs, topic, kind):
    arm = Robot(robot)
    parameters = {
        "robot": robot,
        "trocar_m": trocar_for(arm, arm.home).tolist(),
        "allow_unguarded_velocity": True,
        "joints_timeout_s": 2.0,
        "command_timeout_s": 2.0,
        "pedal_timeout_s": 2.0,
        "max_stamp_error_s": 5.0,
    }
    probe.processes.start(
        "holder", parameters, ["--params-file", str(share() / f"config/holders/{preset}.yaml")]
    )
    probe.listen(topic, kind)
    joints = [probe.node.create_publisher(JointState, name, 1) for name in inputs]
    commands = probe.node.create_publisher(HolderCommand, "holder/command", 1)
    pedal = probe.node.create_publisher(Bool, "planner/enable", 1)
    reports = Lab(preset).driver.reports() if preset in ("kuka_lbr", "dvrk_ecm") else {}
    states = {name: to_message(report.type, report.fields) for name, report in reports.items()}
    tellers = {name: probe.node.create_publisher(type(m), name, 1) for name, m in states.items()}
    names, velocities, presses = (
        arm.joint_names[::-1],
        np.eye(len(arm.home))[2] * 1e-3,
        iter(range(10**6)),
    )

    def drive():
        header = Header(stamp=probe.node.get_clock().now().to_msg())
        activation, step = divmod(next(presses), 10)
        pedal.publish(Bool(data=step >= 2))
        for name, teller in tellers.items():
            teller.publish(states[name])
        for publisher in joints:
            publisher.publish(
                JointState(header=header, name=names, position=arm.home[::-1].tolist())
            )
        commands.publish(
            HolderCommand(
                header=header,
                planner_id="test",
                activation=activation,
                released=step < 3,
                joint_names=names,
                joint_velocities=velocities[::-1].tolist(),
            )
        )

    start = 0 * arm.home if "velocity" in preset else arm.home

    def moved(message):
        values = message.position if kind is JointState else message.data
        return (
            (velocities > 0) * (values - start[2]) if kind is Float64 else np.array(values) - start
        )

    change = moved(probe.next(topic, lambda message: moved(message).any(), drive))
    assert np.sign(change).tolist() == np.sign(velocities).tolist()


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [
        ("planner", {}, "Parameter robot is not set"),
        ("planner", {"robot": "lbr_med7"}, "Parameter trocar_m is not set"),
        ("planner", {"robot": "ecm", "profiles.cut.sped": 0.5}, "profiles.cut.sped is unknown"),
        ("holder", {"robot": "ecm", "output": "velocity"}, "allow_unguarded_velocity must be true"),
        ("perception", {"model": "nowhere"}, "nowhere is not a model folder"),
        ("perception", {"valid_confidence": 7}, "Parameter valid_confidence is 7"),
    ],
)
def test_wrong_parameter_stops_start_up_by_name(probe, tmp_path, node, parameters, cause):
    probe.processes.start(node, parameters)
    with pytest.raises(SurgattError, match=cause):
        probe.until(lambda: False)
    assert "Traceback" not in (tmp_path / f"{node}.log").read_text()
