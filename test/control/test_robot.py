import cv2
import numpy as np
import pinocchio as pin
import pytest

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Robot, bundled_robots
from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SettingError


@pytest.mark.parametrize("name", bundled_robots())
def test_jacobian_by_finite_differences(name):
    robot = Robot(name)
    joints = robot.home + np.random.default_rng(0).uniform(0, 0.1, len(robot.home))
    tip = robot.tip(joints)
    for column, step in zip(robot.jacobian(joints).T, np.eye(len(joints)) * 1e-7, strict=True):
        moved = robot.tip(joints + step)
        twist = [
            *(moved.position - tip.position) @ tip.rotation,
            *pin.log3(tip.rotation.T @ moved.rotation),
        ]
        assert column == pytest.approx(np.array(twist) / 1e-7, abs=1e-5)


def test_lbr_matches_its_data_sheet():
    robot = Robot("lbr_med7")
    makers = np.degrees([limits[1] for limits in robot.chain.drivers.values()])
    assert makers == pytest.approx([170, 120, 170, 120, 170, 120, 175], abs=1e-3)
    for limits in (robot.upper, -robot.lower):  # The driver takes no command beyond its own.
        assert makers - 1 - np.degrees(limits) == pytest.approx(0.003, abs=0.003)
    assert robot.tip(np.zeros(7)).position == pytest.approx([0, 0, 1.266 + 0.35])
    bent = robot.tip(np.radians([0, 0, 0, -90, 0, 0, 0])).position
    assert bent == pytest.approx([0.4 + 0.126 + 0.35, 0, 0.74], abs=1e-6)


def test_base_frame_is_the_urdfs_root_link():
    assert [Robot(name).base_frame for name in ("lbr_med7", "ecm")] == ["lbr_link_0", "ecm_mount"]


def standard_dh(joints, d, a, alpha):
    pose = pin.SE3(pin.rpy.rpyToMatrix(0, 0, np.pi), np.zeros(3))  # ROS's base faces the other way.
    for row in zip(joints, d, a, alpha, strict=True):
        pose *= pin.SE3(pin.rpy.rpyToMatrix(0, 0, row[0]), np.array([0, 0, row[1]], float))
        pose *= pin.SE3(pin.rpy.rpyToMatrix(row[3], 0, 0), np.array([row[2], 0, 0], float))
    return pose


def modified_dh(joints, d, a, alpha):
    pose = pin.SE3.Identity()
    for row in zip([*joints, 0.0], d, a, alpha, strict=True):
        pose *= pin.SE3(pin.rpy.rpyToMatrix(row[3], 0, 0), np.array([row[2], 0, 0], float))
        pose *= pin.SE3(pin.rpy.rpyToMatrix(0, 0, row[0]), np.array([0, 0, row[1]], float))
    return pose


UR_TWISTS = np.radians([90, 0, 0, 90, -90, 0])
TABLES = {
    "ur5e": (
        standard_dh,
        [0.1625, 0, 0, 0.1333, 0.0997, 0.0996],
        [0, -0.425, -0.3922, 0, 0, 0],
        UR_TWISTS,
    ),
    "ur3e": (
        standard_dh,
        [0.15185, 0, 0, 0.13105, 0.08535, 0.0921],
        [0, -0.24355, -0.2132, 0, 0, 0],
        UR_TWISTS,
    ),
    "fr3": (
        modified_dh,
        [0.333, 0, 0.316, 0, 0.384, 0, 0, 0.107],
        [0, 0, 0, 0.0825, -0.0825, 0, 0.088, 0],
        np.radians([0, -90, 90, 90, -90, 90, 90, 0]),
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_arm_matches_its_makers_dh_table(name):
    robot, (forward, *table) = Robot(name), TABLES[name]
    for joints in np.random.default_rng(0).uniform(robot.lower, robot.upper, (50, len(robot.home))):
        flange, tip = forward(joints, *table), robot.tip(joints)
        assert tip.position == pytest.approx(flange.act(np.array([0, 0, 0.35])), abs=1e-7)
        assert tip.rotation == pytest.approx(flange.rotation, abs=1e-7)


def test_ecm_variants():
    classic, old, si = Robot("ecm"), Robot("ecm_dvrk22"), Robot("ecm_si")
    assert old.joint_names == ["outer_yaw", "outer_pitch", "insertion", "outer_roll"]
    joints = np.array([0.1, 0.2, 0.1, 0.4])
    assert old.tip(joints).position == pytest.approx(classic.tip(joints).position)
    assert si.upper[1] == 1.04
    assert [np.degrees(np.arccos(-r.tip(r.home).shaft[2])) for r in (classic, si)] == pytest.approx(
        [45, 70]
    )


@pytest.mark.parametrize("name", ["ecm", "ecm_si"])
def test_ecm_pivots_about_its_origin(name):
    robot = Robot(name)
    for joints in np.random.default_rng(0).uniform(robot.lower, robot.upper, (20, 4)):
        tip = robot.tip(joints)
        assert tip.position == pytest.approx(tip.shaft * (joints[2] + 0.0007), abs=1e-8)


def robot_file(tmp_path, old, new):
    text = (share() / "config/robots/lbr_med7.yaml").read_text()
    (tmp_path / "arm.yaml").write_text(text.replace("../..", str(share())).replace(old, new))
    return str(tmp_path / "arm.yaml")


def test_another_arm_needs_only_a_yaml_file(tmp_path):
    robot = Robot(robot_file(tmp_path, "scope_tip", "lbr_link_7\ntip_offset_m: [0, 0, 0.2]"))
    assert robot.tip(np.zeros(7)).position[2] == pytest.approx(1.231 + 0.2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("scope_tip", "nose", "tip_frame nose"),
        ("lbr_A7", "wrist", "joints must be those"),
        ("max_speed: 1.0", "max_speed: -1", "joints.lbr_A7.max_speed is -1"),
        ("joints:", "joints: [", "not YAML"),
        ("max_speed: 1.0", "max_speed: 0.1, max_speed: 1.0", "max_speed is there twice"),
        ("lbr_med7.urdf", "../package.xml", "not a valid URDF"),
    ],
)
def test_wrong_robot_file(tmp_path, old, new, cause):
    with pytest.raises(SettingError, match=cause):
        Robot(robot_file(tmp_path, old, new))


def test_undistortion_inverts_a_storz_scope():
    k, d = np.array([[690.0, 0, 515], [0, 690, 551], [0, 0, 1]]), [-0.39, 0.1, 0, 0, 0]
    pixel = cv2.projectPoints(np.array([[0.6, -0.4, 1]]), np.zeros(3), np.zeros(3), k, np.array(d))[
        0
    ].ravel()
    whole = Camera.from_info(k.ravel(), d, "plumb_bob", (0, 0, 1080, 1080))
    assert whole.ray(*pixel / 1080) == pytest.approx([0.6, -0.4], abs=1e-4)
    cropped = Camera.from_info(k.ravel(), d, "plumb_bob", (100, 200, 900, 800))
    assert cropped.ray(*(pixel - (100, 200)) / (900, 800)) == pytest.approx([0.6, -0.4], abs=1e-4)
    assert Camera.from_info([0.0] * 9, [], "", (0, 0, 640, 480)) is None
