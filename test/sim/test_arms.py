import numpy as np
import pytest
from describing import parallelogram
from simulating import ENGINES, require

from surgatt_ros.control.robot import Robot
from surgatt_ros.errors import SettingError
from surgatt_ros.sim.engines.gazebo_engine import write_world
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene
from surgatt_ros.sim.simulation import open_engine


@pytest.mark.slow
@pytest.mark.parametrize("name", ENGINES)
def test_engine_moves_a_makers_description_as_the_kinematics_do(name, tmp_path):
    require(name)
    robot = Robot(parallelogram(tmp_path))
    scene, goal = Scene(robot, Scenario.load("step"), 0), np.array([4.0, 0.2, -0.3, 0.1])
    engine = open_engine(name, scene)
    try:
        state = engine.advance(np.append(goal, scene.tool_setpoints(0.0)), 120)
    finally:
        engine.close()
    assert state.joints == pytest.approx(goal, abs=1e-5)
    assert state.camera.translation == pytest.approx(robot.tip(goal).position, abs=1e-5)
    assert state.camera.rotation == pytest.approx(robot.tip(goal).rotation, abs=1e-4)


def test_ros_gz_reports_the_drivers_names_and_refuses_mimic_joints(tmp_path):
    write_world(Scene(Robot("ecm_dvrk22"), Scenario.load("step"), 0), tmp_path)
    assert '<joint name="outer_pitch"' in (tmp_path / "arm.urdf").read_text()
    assert "holder/joints/outer_pitch" in (tmp_path / "bridge.yaml").read_text()
    with pytest.raises(SettingError, match="ros_gz:=false"):
        write_world(Scene(Robot(parallelogram(tmp_path)), Scenario.load("step"), 0), tmp_path)
