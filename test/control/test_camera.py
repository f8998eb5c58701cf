"""The planner's camera: crops, measured intrinsics, and the hand-eye transform."""

import cv2
import numpy as np
import pinocchio as pin
import pytest

from surgatt_ros.control.camera import Camera, CameraSettings
from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.status import Now
from surgatt_ros.data.frames.framing import WHOLE
from surgatt_ros.data.observation import Observation
from surgatt_ros.errors import SettingError

POINT = np.array([0.02, -0.01, 0.06])
EYE = np.array([[500.0, 0, 470], [0, 500, 280], [0, 0, 1]])
BARREL = (-0.39, 0.17, 0.0, 0.0)
MEASURED = {
    "camera_size_px": (960, 540),
    "camera_intrinsics_px": (500, 500, 470, 280),
    "camera_distortion": BARREL,
}


def info(matrix, width):
    return Camera.from_info(matrix.ravel(), BARREL, "plumb_bob", (0, 0, width, 540))


def believed(place, aspect, camera=None, **settings):
    """Where in the tip's frame the planner puts a target, and how far off centre it finds it."""
    planner, now = Planner(PlannerSettings(robot="ecm", assistant=False, **settings)), Now(1.0, 1.0)
    planner.camera, robot = camera, planner.robot
    planner.on_joints(robot.joint_names, robot.home.tolist(), 1.0, now)
    planner.step(now)
    left, _, width, _ = planner.settings.crop
    centre = (left + width / 2, 0.5)
    planner.on_observation(
        Observation(1.0, True, 0.9, place, (*place, 0.1, 0.1), centre, aspect), now
    )
    tip, point = planner.scene.tip, planner.target_m
    return (point - tip.position) @ tip.rotation, abs(planner.scene.camera.project(point)[0])


@pytest.mark.parametrize(
    ("camera", "settings"),
    [
        (info(EYE + np.outer([960, 0, 0], [0, 0, 1]), 1920), {}),
        (info(EYE, 960), {}),
        (Camera.from_field_of_view(40, 32 / 9), MEASURED),
    ],
    ids=["camera_info of the pair", "camera_info of one eye", "measured"],
)
def test_one_eye_of_a_pair_steers_as_that_eye_alone(camera, settings):
    x, y = cv2.projectPoints(POINT[None], np.zeros(3), np.zeros(3), EYE, BARREL)[0].ravel()
    alone = believed((x / 960, y / 540), 16 / 9, info(EYE, 960))
    paired = believed(((960 + x) / 1920, y / 540), 32 / 9, camera, crop="right", **settings)
    assert paired[0] == pytest.approx(POINT, abs=1e-6)
    assert paired[1] == pytest.approx(alone[1])


def test_field_of_view_is_the_crops():
    point, _ = believed((0.5, 0.5), 32 / 9, crop="left", field_of_view_deg=90)
    assert point == pytest.approx([0.06, 0, 0.06])


def test_hand_eye_transform_places_the_target():
    angles, offset = (-0.5, 0.03, 0.2), (0.002, -0.001, 0.003)
    mount = {"camera_rpy_rad": angles, "camera_offset_m": offset, "scope_angle_deg": 10}
    point, error = believed((0.5, 0.5), 16 / 9, field_of_view_deg=70, **mount)
    assert point == pytest.approx(pin.rpy.rpyToMatrix(*angles)[:, 2] * 0.06 + offset)
    assert error == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"camera_intrinsics_px": (500, 500, 1, 1)}, "camera_size_px"),
        (MEASURED | {"camera_distortion": (0.1,)}, "4, 5, 8"),
        ({"camera_offset_m": (0, 0, 3)}, "camera_offset_m"),
        ({"crop": "middle"}, "left, right, top, bottom"),
        ({"format_version": 2}, "format_version is 2"),
        ({"mode": "auto"}, "mode is 'auto'"),
    ],
)
def test_wrong_parameter_is_named(values, cause):
    with pytest.raises(SettingError, match=cause):
        PlannerSettings.parse({"robot": "ecm", **values})


@pytest.mark.parametrize(
    ("centre_px", "size", "crop", "cause"),
    [
        ((1010, 500), (1920, 1080), WHOLE, ""),
        ((480, 540), (1920, 1080), "left", ""),
        ((960, 540), (1920, 1080), (0.4, 0.0, 0.6, 1.0), ""),
        ((320, 180), (2560, 1440), WHOLE, "principal point at 0.12"),
        ((640, 360), (1920, 1080), WHOLE, "principal point at 0.33"),
        ((960, 540), (1280, 720), WHOLE, "principal point at 0.75"),
        ((320, 240), (640, 480), WHOLE, "another shape"),
    ],
)
def test_camera_info_for_another_image_is_noticed(centre_px, size, crop, cause):
    k = (450, 0, centre_px[0], 0, 450, centre_px[1], 0, 0, 1)
    found = CameraSettings(crop=crop).misfit(Camera.from_info(k, (), "", (0, 0, *size)), 16 / 9)
    assert cause in found
    assert bool(found) == bool(cause)
