"""The scene, its scenarios and its measures, without ROS."""

from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
import yaml
from rendering import render
from simulating import ENGINES, changed_scenario, require

from surgatt_ros.control.planning.planner import PlannerSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.resources import bundled_configs
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.errors import SurgattError
from surgatt_ros.sim.engines.gazebo_engine import write_world
from surgatt_ros.sim.outcome import Outcome
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene, State
from surgatt_ros.sim.simulation import open_engine


@pytest.fixture(scope="module")
def scene():
    return Scene(Robot("lbr_med7"), Scenario.load("misplaced"), 0)


@pytest.mark.parametrize("name", bundled_configs("scenario"))
def test_bundled_scenario_starts_with_the_work_in_the_middle(name):
    (first, *_), _ = Scenario.load(name).routes.values()
    assert (first.right_mm, first.down_mm, first.withdrawn_mm) == (0, 0, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hook": [{"time_s": 2}, {"time_s": 1}]}, "later than the one before"),
        ({"hook": [{"time_s": 0, "right_mm": 500}]}, "hook.0.right_mm is 500"),
        ({"duration": 3}, "Is it duration_s"),
        ({"step_s": 9}, "before the end"),
        ({"camera_off_s": [[3, 2]]}, "end after it starts"),
    ],
)
def test_bad_scenario_names_its_cause(tmp_path, changes, cause):
    with pytest.raises(SurgattError, match=cause):
        Scenario.load(str(changed_scenario(tmp_path, "step", **changes)))


def test_seed_fixes_the_scene_and_a_frame_colours_it(scene):
    same, other = (Scene(scene.robot, scene.scenario, seed) for seed in (0, 1))
    assert np.array_equal(same.site.parts[0].texture, scene.site.parts[0].texture)
    assert np.array_equal(same.tool_setpoints(7), scene.tool_setpoints(7))
    assert not np.allclose(other.tool_setpoints(7), scene.tool_setpoints(7))
    blue = Scene(scene.robot, scene.scenario, 0, render(None)[..., ::-1].copy())
    assert blue.site.parts[0].texture.mean((0, 1)).argmax() == 0


@pytest.mark.parametrize("name", ENGINES)
def test_engine_agrees_with_the_kinematics_and_shows_the_hook_where_it_is(scene, name):
    require(name)
    setpoints = scene.first_setpoints()
    setpoints[:7] += np.linspace(-0.01, 0.01, 7)
    with closing(open_engine(name, scene)) as engine:
        state = engine.advance(setpoints, 96)
        shown = engine.render("scope")
        setpoints[9] = 0.005  # The hook goes back into its port.
        engine.advance(setpoints, 96)
        without = engine.render("scope")
    tip = scene.robot.tip(setpoints[:7])
    expected = pin.SE3(tip.rotation, tip.position) * scene.mount
    assert state.camera.homogeneous == pytest.approx(expected.homogeneous, abs=1e-5)
    place = optics.project(state.camera.actInv(state.tips[0])) * optics.WIDTH
    column, row = (place + np.array(optics.SIZE) / 2).astype(int)
    changed = np.abs(shown.astype(int) - without).max(2) > 12
    assert changed[row - 3 : row + 4, column - 3 : column + 4].mean() > 0.8
    assert not changed[:, : column - 70].any()  # It comes from the right, and ends there.


def test_outcome_measures_the_true_poses(scene):
    tip = scene.robot.tip(scene.start)

    def state(shift_m, right_m):
        camera = pin.SE3(tip.rotation, tip.position + shift_m * tip.rotation[:, 0]) * scene.mount
        return State(scene.start, camera, np.array([camera.act(np.array([right_m, 0, 0.06]))] * 2))

    states = [state(0, 0)] * 5 + [state(0, 0.03)] * 3 + [state(0.002, 0.05)] * 2
    summary = Outcome(scene, states, PlannerSettings(robot="lbr_med7")).summary()
    assert (summary["target_in_view_fraction"], summary["target_centred_fraction"]) == (0.8, 0.5)
    assert summary["rcm_error_max_mm"] == summary["scope_path_mm"] == pytest.approx(2)
    assert summary["limits_violated"] == {"tip speed": 1, "tip acceleration": 2}


def test_bridge_file_carries_every_topic_of_the_world(scene, tmp_path):
    write_world(scene, tmp_path)
    documents = (ElementTree.parse(tmp_path / name) for name in ("world.sdf", "arm.urdf"))
    in_world = {topic.text for document in documents for topic in document.iter("topic")}
    bridged = {e["gz_topic_name"] for e in yaml.safe_load((tmp_path / "bridge.yaml").read_text())}
    assert in_world ^ bridged == {"/surgatt/outside/image", "/clock"}


def test_rendered_data_set_boxes_the_hooks_white_cone(surgatt, tmp_path):
    surgatt("data", "render", "--scenes", 1, "--frames", 10, "--out", tmp_path)
    frames, tools = read_split(tmp_path, "train"), read_tools(tmp_path / "tools.csv")
    assert 0 < sum(bool(frame.box) for frame in frames) < len(frames) == 10
    for frame in filter(lambda frame: frame.box, frames):
        assert tools[frame.image.resolve()][0].box == pytest.approx(frame.box, abs=1e-3)
        left, top, right, bottom = (np.array(frame.box.corners) * (optics.SIZE * 2)).astype(int)
        green = read_image(frame.image)[..., 1]
        assert np.percentile(green[top:bottom, left:right], 90) > 1.3 * np.median(green)
