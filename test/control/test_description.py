import numpy as np
import pytest
import yaml
from describing import changed_robot, parallelogram

from surgatt_ros.control.robot import Robot, topic_token
from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SettingError

ECM = (share() / "urdf/ecm.urdf").read_text()
XACRO = '<robot name="$(arg name)" xmlns:xacro="http://ros.org/wiki/xacro">{}</robot>'


def test_mimic_joints_keep_the_pivot_and_have_the_right_jacobian(tmp_path):
    robot = Robot(parallelogram(tmp_path))
    assert robot.max_speed.tolist() == [0.5] * 4
    for joints in np.random.default_rng(0).uniform([-20, -1, -1, 0], [20, 1, 1, 0.2], (10, 4)):
        tip = robot.tip(joints)
        assert (robot.lower < joints).all() and (joints < robot.upper).all()
        assert tip.position == pytest.approx(tip.shaft * joints[3], abs=1e-9)
        assert robot.from_chain(robot.in_chain(joints)) == pytest.approx(joints)
        moved = [robot.tip(joints + step).position - tip.position for step in np.eye(4) * 1e-7]
        assert pytest.approx(moved @ tip.rotation / 1e-7, abs=1e-5) == robot.jacobian(joints)[:3].T


def test_any_joints_name_makes_a_valid_topic():
    names = ["lbr_A1", "1 yaw", "arm::in-out", "left/2"]
    assert [topic_token(n) for n in names] == [
        "lbr_A1",
        "joint_1_yaw",
        "arm__in_out",
        "left/joint_2",
    ]


def test_xacro_finds_packages_that_are_not_built_and_takes_arguments(tmp_path):
    for folder, name in (("maker-main", "maker"), ("cell", "cell")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    (tmp_path / "maker-main/ecm.xacro").write_text(ECM.replace("0 0 0.3829", "0 0 $(arg length)"))
    (tmp_path / "cell/cell.xacro").write_text(
        XACRO.format('<xacro:include filename="$(find maker)/ecm.xacro"/>')
    )
    file = changed_robot(tmp_path, "ecm", urdf="cell/cell.xacro", xacro_arguments={"length": 0.4})
    assert np.linalg.norm(Robot(file).tip([0, 0, 0, 0]).position) == pytest.approx(0.4 - 0.3822)


def test_urs_own_calibration_moves_the_joints(tmp_path):
    rows = {
        "shoulder": (0, 0, 0.1625 + 0.001, 0, 0, 0),
        "upper_arm": (0, 0, 0, np.pi / 2, 0, 0),
        "forearm": (-0.425 - 0.002, 0, 0, 0, 0, 0),
        "wrist_1": (-0.3922, 0, 0.1333, 0, 0, 0),
        "wrist_2": (0, -0.0997, "-2e-11", np.pi / 2, 0, 0),
        "wrist_3": (0, 0.0996, 0, np.pi / 2, np.pi, np.pi),
    }
    keys = ("x", "y", "z", "roll", "pitch", "yaw")
    measured = {link: dict(zip(keys, row, strict=True)) for link, row in rows.items()}
    (tmp_path / "own.yaml").write_text(yaml.safe_dump({"kinematics": measured | {"hash": "c_1"}}))
    file = changed_robot(tmp_path, "ur5e", ur_calibration="own.yaml")
    own, nominal = (Robot(name).tip(np.zeros(6)) for name in (file, "ur5e"))
    assert own.position - nominal.position == pytest.approx([0.002, 0, 0.001], abs=1e-8)
    with pytest.raises(SettingError, match="is for one arm of Universal Robots"):
        Robot(changed_robot(tmp_path, "fr3", ur_calibration="own.yaml"))
    with pytest.raises(SettingError, match="Give the file that ur_calibration wrote"):
        Robot(changed_robot(tmp_path, "ur5e", ur_calibration="arm.yaml"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ECM.replace('lower="0" upper="0.255"', ""), "limits of insertion .* no room to move"),
        (ECM.replace('upper="0.255"', 'upper="0,255"'), "insertion: the upper of its limit is not"),
        (ECM.replace("0 0 0.3829", "0 0 ${length}"), "origin or axis is not three numbers"),
        (ECM.replace('"prismatic"', '"floating"'), "insertion: it must be revolute"),
        (ECM.replace('<axis xyz="0 0 1"/>', '<mimic joint="yaw"/>'), "mimics itself"),
        (ECM.replace('<axis xyz="0 0 1"/>', '<mimic joint="jaw"/>'), "'jaw', which is no joint"),
        (ECM.replace('parent link="ecm_mount"', 'parent link="ecm_roll"'), "its parent 'ecm_roll'"),
        (ECM[:900], "not a valid URDF: .*line"),
        (XACRO.format('<xacro:macro name="arm"/>'), "give the file that calls them"),
        (XACRO.format('<xacro:include filename="$(find absent)/a"/>'), "package absent is neither"),
    ],
    ids=lambda value: value[:12],
)
def test_unusable_description_names_its_cause(tmp_path, text, cause):
    (tmp_path / "arm.urdf").write_text(text)
    with pytest.raises(SettingError, match=cause):
        Robot(changed_robot(tmp_path, "ecm", urdf="arm.urdf"))
