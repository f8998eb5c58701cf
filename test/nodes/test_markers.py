"""The markers of a real planner's messages. This much of viz needs no full ROS 2."""

import math

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from surgatt_ros.msg import FovTarget, PrimaryIntention
from visualization_msgs.msg import Marker

from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.status import Now
from surgatt_ros.data import topics
from surgatt_ros.data.files.resources import share
from surgatt_ros.nodes.common import conversions
from surgatt_ros.nodes.common.markers import to_markers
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


def test_a_status_alone_shows_the_state_and_the_trocar(latest, planner):
    assert drawn({topics.STATUS: latest[topics.STATUS]}, planner).keys() == {"state", "trocar"}


@pytest.mark.parametrize("positions", [[0.0], [math.nan] * 4])
def test_useless_joints_leave_out_the_arm(latest, planner, positions):
    latest[topics.JOINTS].position = positions
    assert "arm" not in drawn(latest, planner)
