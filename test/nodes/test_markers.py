"""The markers of a real planner's messages. This much of viz needs no full ROS 2."""

import math

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import JointState
from surgatt_ros.msg import FovTarget, PrimaryIntention, Scene, SceneInstrument
from visualization_msgs.msg import Marker

from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.status import Now
from surgatt_ros.data import topics
from surgatt_ros.data.files.resources import share
from surgatt_ros.nodes.common import conversions
from surgatt_ros.nodes.common.markers import to_markers
from surgatt_ros.nodes.common.scenes import to_cloud
from surgatt_ros.nodes.console.scene_map import scene_map
from surgatt_ros.nodes.planner import _to_status


@pytest.fixture
def planner():
    return Planner(PlannerSettings(robot="ecm", field_of_view_deg=70))


@pytest.fixture
def latest(planner):
    now, robot = Now(100.0, 100.0), planner.robot
    joints = JointState(name=robot.joint_names, position=robot.home.tolist())
    planner.on_joints(joints.name, joints.position, now.stamp_s, now)
    plan = planner.step(now)
    status = _to_status(planner, plan)
    status.has_target, status.target.z = True, -0.15
    command = conversions.CommandWriter(robot.base_frame)(plan, Time())
    command.twist.angular.x = 0.1
    circle = {"content_x": 0.5, "content_y": 0.5, "content_radius_x": 0.5, "content_radius_y": 0.5}
    return {
        topics.STATUS: status,
        topics.COMMAND: command,
        topics.JOINTS: joints,
        topics.TARGET: FovTarget(image_width=500, image_height=500, **circle),
        topics.INTENT: PrimaryIntention(label="dissect_cystic_duct"),
        topics.SCENE: Scene(
            instruments=[
                SceneInstrument(hand="left", in_view=True, has_port=True, port=Point(x=0.1)),
                SceneInstrument(tip=Point(z=-0.15)),
            ],
            tissue=[0.0, 0.0, -0.16, math.nan, 0.0, 0.0, 0.0, 0.1, -0.16],
            pivot_axis=Vector3(z=-1.0),
            max_pivot_rad=0.5,
        ),
    }


def drawn(latest, planner):
    clear, *markers = to_markers(latest, planner.robot, planner.settings).markers
    assert clear.action == Marker.DELETEALL
    assert {marker.header.frame_id for marker in markers} == {planner.robot.base_frame}
    return {marker.ns: marker for marker in markers}


def test_the_markers_are_those_of_the_rviz_layout(latest, planner):
    layout = yaml.safe_load((share() / "config/surgatt.rviz").read_text())
    (listed,) = (d for d in layout["Visualization Manager"]["Displays"] if "Namespaces" in d)
    markers = drawn(latest, planner)
    assert markers.keys() == listed["Namespaces"].keys()
    assert markers["state"].text.startswith("DISABLED")
    assert 0 < markers["state"].scale.x < markers["state"].scale.z  # A space, and a letter.


def test_the_cone_opens_along_the_shaft(latest, planner):
    tip = planner.robot.tip(planner.robot.home)
    rays = np.array([[p.x, p.y, p.z] for p in drawn(latest, planner)["view"].points]) - tip.position
    lengths = np.linalg.norm(rays, axis=1)
    cosines = (rays @ tip.shaft)[lengths > 1e-6] / lengths[lengths > 1e-6]
    assert cosines == pytest.approx(math.cos(math.radians(35)))


def test_the_pivot_cone_opens_from_the_trocar(latest, planner):
    points = drawn(latest, planner)["pivot_cone"].points
    rays = np.array([[p.x, p.y, p.z] for p in points]) - planner.trocar
    rays = rays[np.linalg.norm(rays, axis=1) > 1e-6]
    assert -rays[:, 2] / np.linalg.norm(rays, axis=1) == pytest.approx(math.cos(0.5))


def test_the_cloud_has_the_finite_points_of_the_tissue(latest):
    cloud = to_cloud(latest[topics.SCENE])
    points = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 3)
    assert points == pytest.approx(np.array([[0, 0, -0.16], [0, 0.1, -0.16]]))
    assert (cloud.row_step, [field.offset for field in cloud.fields]) == (24, [0, 4, 8])


def test_the_live_view_s_map_looks_along_the_scope(latest, planner):
    tip = planner.robot.tip(planner.robot.home)
    latest[topics.SCENE].tissue = (tip.position + tip.rotation @ (0.02, 0, 0.06)).tolist()
    shown = scene_map(latest[topics.STATUS], latest[topics.SCENE])
    inserted_mm = round(tip.insertion(planner.trocar) * 1e3)
    assert (shown["lens"], shown["tissue"]) == ([0, inserted_mm], [[20, inserted_mm + 60]])
    looks = [(one["hand"], one["look"]) for one in shown["instruments"]]
    assert looks == [("L", ""), ("", " unseen")]


def test_a_status_alone_shows_the_state_and_the_trocar(latest, planner):
    assert drawn({topics.STATUS: latest[topics.STATUS]}, planner).keys() == {"state", "trocar"}


@pytest.mark.parametrize("positions", [[0.0], [math.nan] * 4])
def test_useless_joints_leave_out_the_arm(latest, planner, positions):
    latest[topics.JOINTS].position = positions
    assert "arm" not in drawn(latest, planner)
