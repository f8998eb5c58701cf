import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Robot
from surgatt_ros.drawing import markers

ROTATION = Rotation.from_rotvec([2.0, -0.7, 0.4]).as_matrix()
SCOPE = markers.Scope(np.array([0.5, -0.1, 0.2]), ROTATION, np.array([0.45, -0.1, 0.28]))


def test_the_view_cone_has_the_cameras_angle_about_its_axis():
    camera = Camera.from_field_of_view(70, 1)
    rim = [camera.ray(*place) for place in markers.picture_rim((0.5, 0.5), (0.5, 0.5))]
    rays = markers.view_cone(SCOPE, np.array(rim)).points - SCOPE.position
    rays = rays[rays.any(axis=1)]
    angles = np.arccos(rays @ ROTATION[:, 2] / np.linalg.norm(rays, axis=1))
    assert angles == pytest.approx(math.radians(35))


def test_the_rim_is_closed_and_cut_off_by_the_image():
    rim = markers.picture_rim((0.4, 0.5), (0.3, 0.6))
    assert rim[0] == pytest.approx(rim[-1])
    assert [*rim.min(axis=0), *rim.max(axis=0)] == pytest.approx([0.1, 0, 0.7, 1])


def test_the_arrow_is_the_motion_of_the_middle_of_the_view():
    linear, angular, step_s = np.array([0.01, 0.0, -0.02]), np.array([0.1, -0.2, 0.05]), 1e-6
    turned = Rotation.from_rotvec(angular * step_s).as_matrix() @ ROTATION
    later = markers.Scope(SCOPE.position + linear * step_s, turned, SCOPE.trocar)
    start, end = (scope.place(np.zeros((1, 2)))[0] for scope in (SCOPE, later))
    tail, head = markers.command(SCOPE, linear, angular)[0].points
    assert tail == pytest.approx(start)
    assert head - tail == pytest.approx((end - start) / step_s * markers.LOOK_AHEAD_S, abs=1e-6)


@pytest.mark.parametrize("speed", [0.0, math.nan])
def test_no_arrow_without_motion(speed):
    assert markers.command(SCOPE, np.full(3, speed), np.zeros(3)) == []


@pytest.mark.parametrize("name", ["lbr_med7", "ecm"])
def test_the_arm_is_unbroken_from_the_base_to_the_tip(name):
    robot = Robot(name)
    ends = markers.arm(robot.skeleton(robot.home))[0].points
    assert not ends[0].any()
    assert (ends[1:-1:2] == ends[2::2]).all()
    assert ends[-1] == pytest.approx(robot.tip(robot.home).position)


def test_a_fault_is_red_and_says_why():
    state, intention = markers.captions(SCOPE, "FAULT", "The pedal is silent.", ["clip_duct"])
    assert (state.text, state.colour) == ("FAULT\nThe pedal is silent.", markers.RED)
    assert intention.text == "clip duct"
    assert intention.points[0, 2] > state.points[0, 2] > SCOPE.trocar[2]
