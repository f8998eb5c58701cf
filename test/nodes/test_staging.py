"""What the graphs' nodes are given. This much needs no `launch`."""

import socket
from argparse import Namespace

import pytest
import yaml

from surgatt_ros.data.files.parameters import Parameters, read_parameters
from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SettingError, SurgattError
from surgatt_ros.nodes.holder import HolderNodeSettings
from surgatt_ros.nodes.launch import domains
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.graph import CONTROL, VISION, standard_graph
from surgatt_ros.nodes.launch.setups import rehearsal_graph
from surgatt_ros.nodes.launch.staging import stage
from surgatt_ros.nodes.planner import PlannerNodeSettings
from surgatt_ros.settings import nest


def staged(job, folder):
    own = folder / "own.yaml"
    own.write_text("planner: {ros__parameters: {mode: shadow, min_confidence: 0.25}}")
    files = [share() / "config/holders/kuka_lbr.yaml", own]
    stage(
        Namespace(
            namespace="",
            job=job,
            folder=folder,
            params=files,
            robot="lbr_med7",
            scenario="step",
            seed=1,
        )
    )
    return [
        kind.parse(nest(read_parameters([folder / "parameters" / f"{node}.yaml"], node)))
        for node, kind in (("planner", PlannerNodeSettings), ("holder", HolderNodeSettings))
    ]


@pytest.mark.parametrize("job", ["replay", "simulator"])
def test_a_labs_file_tunes_the_planner_but_wires_nothing_to_its_arm(job, tmp_path):
    planner, holder = staged(job, tmp_path)
    assert (planner.mode, planner.min_confidence) == ("shadow", 0.25)
    assert planner.trocar_m == holder.trocar_m is not None
    assert planner.joint_states_topic == holder.joint_states_topic == "joint_states"
    assert not holder.output_topic.startswith("/")


def test_the_player_reads_frames_with_perceptions_significant_bits(tmp_path):
    (own := tmp_path / "own.yaml").write_text(
        "perception: {ros__parameters: {significant_bits: 12}}\n"
        "player: {ros__parameters: {start: 2.0}}"
    )
    stage(Namespace(namespace="", job="replay", folder=tmp_path, params=[own], robot="lbr_med7"))
    given = read_parameters([tmp_path / "parameters/player.yaml"], "player")
    assert given == {"significant_bits": 12, "start": 2.0}


def test_the_bridge_takes_each_of_the_holders_topics_to_gazebo(tmp_path):
    _, holder = staged("ros_gz", tmp_path)
    bridges = yaml.safe_load((tmp_path / "bridge.yaml").read_text())
    inward = {b["ros_topic_name"] for b in bridges if b["direction"] == "ROS_TO_GZ"}
    assert holder.output == "per_joint"
    assert {f"{holder.output_topic}/lbr_A{number}" for number in range(1, 8)} <= inward
    assert (tmp_path / "world.sdf").is_file()


def test_the_simulated_scope_is_angled_as_the_planner_is_told(tmp_path):
    (own := tmp_path / "own.yaml").write_text("planner: {ros__parameters: {scope_angle_deg: 30.0}}")
    chosen = {"robot": "ecm", "scenario": "step", "seed": 0}
    stage(Namespace(namespace="", job="simulator", folder=tmp_path, params=[own], **chosen))
    given = read_parameters([tmp_path / "parameters/simulator.yaml"], "simulator")
    assert given["scope_angle_deg"] == 30


def test_launch_arguments_reach_the_nodes_that_they_concern():
    asked = {"mode": "top1", "image_transport": "compressed", "view": True, "record": True}
    graph = standard_graph(VISION + CONTROL, image="/scope/raw", **asked)
    assert graph.nodes == {
        "perception": {"image_transport": "compressed", "selection": "top1"},
        "intent": {"image_transport": "compressed"},
        "planner": {"mode": "top1"},
        "holder": {},
        "console": {"image_transport": "compressed"},
        "recorder": {},
    }
    assert graph.remappings == [("image", "/scope/raw"), ("camera_info", "/scope/camera_info")]
    assert standard_graph(CONTROL, record=True).nodes["recorder"] == {"images": False}
    with pytest.raises(SettingError, match="give manual"):
        standard_graph(CONTROL, mode="auto")


def test_a_rehearsals_timeouts_are_loose_only_where_no_file_gives_one(tmp_path):
    (own := tmp_path / "own.yaml").write_text(
        "planner: {ros__parameters: {mode: shadow, pedal_timeout_s: 0.3}}"
    )
    planner = rehearsal_graph(Parameters([own]), "manual", loose=True).nodes["planner"]
    assert planner.items() >= {"mode": "manual", "pedal_timeout_s": 0.3, "rate_hz": 50}.items()


def test_a_private_domain_is_one_on_which_no_participant_is_left(monkeypatch):
    with private_domain() as domain, socket.socket(type=socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7400 + 250 * domain + 10 + 2 * 40))
        participant = participant.dup()  # It outlives the claim, as an orphan would.
    monkeypatch.setattr(domains, "_DOMAINS", [domain])
    with participant, pytest.raises(SurgattError, match="in use"), private_domain():
        pass
