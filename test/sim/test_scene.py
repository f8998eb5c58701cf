"""The scene, its scenarios and its measures, without ROS."""

from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
import yaml
from rendering import render
from simulating import ENGINES, changed_scenario, require

from surgatt_ros.control.robot import Robot
from surgatt_ros.data.files.resources import bundled_configs
from surgatt_ros.data.labels.attention import read_split, read_tools
from surgatt_ros.errors import SurgattError
from surgatt_ros.sim.engines.gazebo_engine import write_world
from surgatt_ros.sim.scene import optics, truth
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene
from surgatt_ros.sim.simulation import open_engine


@pytest.fixture(scope="module")
def scene():
    return Scene(Robot("lbr_med7"), Scenario.load("misplaced"), 0)


@pytest.mark.parametrize("name", bundled_configs("scenario"))
def test_bundled_scenario_starts_with_the_work_in_view(name):
    (first, *_), _ = Scenario.load(name).routes.values()
    assert (abs(first.right_mm) < 35, abs(first.down_mm) < 20, first.withdrawn_mm) == (1, 1, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hook": [{"time_s": 2}, {"time_s": 1}]}, "later than the one before"),
        ({"hook": [{"time_s": 0, "right_mm": 500}]}, "hook.0.right_mm is 500"),
        ({"duration": 3}, "Is it duration_s"),
        ({"hook": None}, "either hook or right_grasper"),
        ({"turns": [{"time_s": 0, "working": "right_grasper"}]}, "has no waypoints"),
        ({"step_s": 9}, "before the end"),
        ({"camera_off_s": [[3, 2]]}, "end after it starts"),
        ({"pedal_up_s": [[3, 3]]}, "pedal_up_s must end after"),
        ({"jogs": [{"time_s": t, "duration_s": 2} for t in (0, 1)]}, "before the next starts"),
        ({"commands": [{"time_s": 1, "order": "go"}]}, "store_view"),
        ({"relief": [{"right_mm": 0, "distance_mm": 50}] * 2}, "greater than the one before"),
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


def test_bridge_file_carries_every_topic_of_the_world(scene, tmp_path):
    write_world(scene, tmp_path)
    documents = (ElementTree.parse(tmp_path / name) for name in ("world.sdf", "arm.urdf"))
    in_world = {topic.text for document in documents for topic in document.iter("topic")}
    bridged = {e["gz_topic_name"] for e in yaml.safe_load((tmp_path / "bridge.yaml").read_text())}
    assert in_world ^ bridged == {"/surgatt/outside/image", "/clock"}


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.slow
def test_labels_match_the_pixels_of_a_trainers_graspers(name):
    require(name)
    scene = Scene(Robot("ecm"), Scenario.load("box_trainer"), 3)
    with closing(open_engine(name, scene)) as engine:
        setpoints = scene.first_setpoints()
        setpoints[10] = 0.005  # The left grasper goes back into its port.
        (_, tool), gone = truth.sightings(scene, engine.advance(setpoints, 48))
        shown = engine.render("scope")
        setpoints[6] = 0.005
        engine.advance(setpoints, 48)
        changed = np.abs(shown.astype(int) - engine.render("scope")).max(2) > 0
    assert (tool.name, gone.tool) == ("grasper", None)
    pixels = np.argwhere(changed)[:, ::-1] + 0.5 - np.multiply(tool.tip, optics.SIZE)
    along, across = pixels @ tool.shaft, pixels @ (-tool.shaft[1], tool.shaft[0])
    assert abs(along.min()) < tool.shaft_width * optics.WIDTH / 4  # The jaws have a thickness.
    assert along.max() > 200
    grasper = scene.instruments[0]
    end_mm = 7 - 1000 * grasper.parts[0].points[..., 2].max()
    collar_px = 0.85 * end_mm / 5 * tool.shaft_width * optics.WIDTH  # It is foreshortened.
    width_px = np.ptp(across[np.abs(along - collar_px) < 2])
    assert width_px == pytest.approx(tool.shaft_width * optics.WIDTH, rel=0.1)


def test_only_the_working_grasper_moves():
    scene = Scene(Robot("ecm"), Scenario.load("box_trainer"), 0)
    for start_s, working in ((0, 0), (9.3, 1), (18.3, 0)):
        joints = np.array([scene.tool_setpoints(start_s + s) for s in np.arange(0, 0.7, 0.05)])
        travel = np.ptp(joints, axis=0).reshape(2, 4).sum(1)
        assert scene.scenario.working_at(start_s) == working
        assert travel[working] > 10 * travel[1 - working]


def test_rendered_data_set_has_tissue_and_a_trainer_with_full_labels(surgatt, tmp_path):
    surgatt("data", "render", "--scenes", 2, "--frames", 6, "--out", tmp_path)
    frames, tools = read_split(tmp_path, "train"), read_tools(tmp_path / "tools.csv")
    found = [tools.get(frame.image.resolve(), []) for frame in frames]
    for frame, its_tools in zip(frames, found, strict=True):
        hooks = [tool.box for tool in its_tools if tool.name == "hook"]
        assert hooks == ([pytest.approx(frame.box, abs=1e-3)] if frame.box else [])
    assert any(frame.box for frame in frames[:6])
    assert ["grasper"] * 2 in [[tool.name for tool in its_tools] for its_tools in found[6:]]
    whole = [tool for its_tools in found for tool in its_tools if tool.tip and tool.shaft_width]
    assert len(whole) > 5
    assert all(tool.box.contains(*tool.tip) for tool in whole)
    assert "'" not in (tmp_path / "tools.csv").read_text()  # A negative number is no formula.
