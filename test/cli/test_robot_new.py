import measures
import numpy as np
import pytest
from describing import parallelogram
from rig import Rig

from surgatt_ros.calibration.placement import assess
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.resources import share

UR5E = share() / "urdf/ur5e.urdf"


@pytest.mark.slow
def test_planner_reaches_the_rim_of_the_cone_from_the_suggested_home(surgatt, tmp_path):
    out = tmp_path / "arm.yaml"
    surgatt("robot", "new", UR5E, "--tip", "tool0", "--scope-length-m", 0.3, "--out", out)
    for turn in ([0.2, 0.2, 0], [-0.2, -0.2, 0]):
        rig = Rig(str(out), mode="manual")
        rig.press()
        for _ in range(29):
            rig.planner.on_jog(np.array(turn), 0.0, rig.time_s, rig.now)
            rig.run(0.1)
        assert np.arccos(rig.trace.tips[0].shaft @ rig.trace.tips[-1].shaft) > 0.57
        assert measures.violations(rig) == []
    assert rig.trace.tips[0].rotation[2] == pytest.approx([0, -0.707, -0.707], abs=0.01)


def test_mechanical_pivot_is_found_and_the_folder_can_move(surgatt, tmp_path):
    (first := tmp_path / "first").mkdir()
    parallelogram(first)
    options = ("--tip", "e", "--axis=-z", "--scope-length-m", 0.25, "--out", first / "new.yaml")
    surgatt("robot", "new", first / "arm.urdf", *options)
    robot = Robot(str(first.rename(tmp_path / "second") / "new.yaml"))
    assert robot.mechanical_rcm == (0, 0, 0)
    assert robot.tip(robot.home).insertion(np.zeros(3)) == pytest.approx(0.09, abs=2e-4)


@pytest.mark.parametrize(
    ("urdf", "tip", "cause"),
    [
        ("ur5e", "flange", "which ends in tool0"),
        ("ur5e", "forearm_link", "Only 3 joints"),
        ("fr3", "fr3_link4", "An arm needs six joints"),
    ],
)
def test_unfit_tip_loses_nothing(surgatt, tmp_path, urdf, tip, cause):
    (out := tmp_path / "arm.yaml").write_text("earlier")
    options = ("--tip", tip, "--scope-length-m", 0.3, "--out", out, "--overwrite")
    with pytest.raises(SystemExit, match=cause):
        surgatt("robot", "new", share() / f"urdf/{urdf}.urdf", *options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["ur5e", "ur3e", "fr3", "ecm", "ecm_si"])
def test_bundled_home_leaves_the_whole_cone_in_reach(name):
    robot = Robot(name)
    assert assess(robot, robot.home).reached == 1
