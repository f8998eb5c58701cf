"""`surgatt calibrate`, on bags of the simulated rig."""

import io
import math
import re

import cv2
import numpy as np
import pinocchio as pin
import pytest
from bagging import write_bag
from calibrating import POSE_S, camera_error_deg, records, tour

from surgatt_ros.calibration.board import Board
from surgatt_ros.calibration.capture import Capture, JointLog
from surgatt_ros.calibration.intrinsics import read_intrinsics
from surgatt_ros.calibration.scope import fit_scope
from surgatt_ros.calibration.trocar import fit_trocar
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.robot import Tip
from surgatt_ros.control.safety.holder import HolderSettings
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.frames.framing import Framing
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings

ARM = ("--robot", "lbr_med7")


def test_trocar_and_scope_are_recovered_into_one_file(surgatt, refused, tmp_path):
    (lab := tmp_path / "lab.yaml").write_text(
        "# Ours\nplanner:\n  ros__parameters:\n    robot: lbr_med7\n    dwell_s: 0.5\n"
    )
    pivoting = write_bag(
        tmp_path / "pivoting", records(CalibrationRig(CalibrationRigSettings()), 15)
    )
    assert "mm RMS" in surgatt("calibrate", "trocar", pivoting, "--out", lab)
    rig = CalibrationRig(
        CalibrationRigSettings(activity="scope", lens="endoscope", camera_delay_s=0.08)
    )
    views = write_bag(tmp_path / "views", tour(rig, 12))
    assert "view 12" in surgatt("calibrate", "scope", views, "--out", lab)

    planner, holder = (read_parameters([lab], node) for node in ("planner", "holder"))
    assert math.dist(planner["trocar_m"], rig.trocar) < 1e-3
    assert camera_error_deg(planner, rig) < 0.5
    assert planner["camera_offset_m"] == pytest.approx(rig.mount.translation, abs=1e-3)
    assert planner["camera_intrinsics_px"] == pytest.approx([690, 690, 515, 551], abs=3)
    assert planner["camera_distortion"][0] == pytest.approx(-0.39, abs=0.01)
    assert planner["camera_delay_s"] == pytest.approx(0.08, abs=0.011)
    assert PlannerSettings.parse(planner).trocar_m == HolderSettings.parse(holder).trocar_m
    assert planner["pivot_axis"] == holder["pivot_axis"]
    assert math.dist(planner["pivot_axis"], rig.robot.tip(rig.robot.home).shaft) < 0.05
    assert (planner["format_version"], planner["dwell_s"]) == (1, 0.5)
    before = lab.read_text()
    assert "--overwrite" in refused("calibrate", "trocar", pivoting, "--out", lab)
    assert "lacks yaw" in refused(
        "calibrate", "scope", views, "--robot", "ecm", "--out", tmp_path / "ecm.yaml"
    )
    assert lab.read_text() == before and before.startswith("# Ours")


def cone(tilt_rad, insertion_m=0.09, play_m=0.0, turns=3):
    """Poses on a spiral about a trocar at the origin."""
    rng = np.random.default_rng(0)
    for share in np.linspace(0.3, 1, 300):
        side = 2 * np.pi * turns * share
        axes = pin.exp3(tilt_rad * share * np.array([math.cos(side), math.sin(side), 0]))
        yield Tip(axes[:, 2] * insertion_m + rng.normal(0, play_m, 3), axes)


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        ([], "0 different directions"),
        (cone(0.03), "different directions"),
        (cone(0.115, turns=9), "leaves the trocar's depth open"),
        (cone(0.14, play_m=0.0012, turns=9), "uncertain by"),
        (cone(0.3, play_m=0.005), "did not pivot about one"),
        (cone(0.3, insertion_m=0.0), "not the tip"),
    ],
)
def test_poses_that_cannot_give_the_trocar_are_refused(poses, cause):
    with pytest.raises(InputError, match=cause):
        fit_trocar(poses)


def test_poses_outside_the_trocar_are_left_out():
    outside = [Tip(tip.position + np.array([0.05, 0, 0]), tip.rotation) for tip in cone(0.3)]
    fit = fit_trocar([*outside[-25:], *cone(0.3, play_m=0.0003)])
    assert (np.linalg.norm(fit.point) < 3e-4, fit.strays > 10) == (True, True)


@pytest.fixture(scope="module")
def views():
    rig = CalibrationRig(CalibrationRigSettings(activity="scope"))
    capture = Capture(JointLog(rig.robot), rig.board, Framing())
    for _, time_ns, message in tour(rig, 10):
        capture.add(message, time_ns / 1e9)
    return rig, capture


@pytest.mark.parametrize("name", ["ost.yaml", "opencv.yml", "opencv.xml", "opencv.json"])
def test_another_tools_intrinsics_are_kept_at_this_size(views, tmp_path, name):
    _, capture = views
    own, path = fit_scope(capture), tmp_path / name
    matrix, size = own.matrix * [[2], [2], [1]], np.multiply(capture.size, 2).tolist()

    def write(matrix):
        if name == "ost.yaml":
            path.write_text(
                f"image_width: {size[0]}\nimage_height: {size[1]}\ndistortion_model: plumb_bob\n"
                f"camera_matrix: {{rows: 3, cols: 3, data: {matrix.ravel().tolist()}}}\n"
                f"distortion_coefficients: {{rows: 1, cols: 5, data: {own.distortion.tolist()}}}\n"
            )
        else:
            file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
            fields = {"image_width": size[0], "image_height": size[1], "cameraMatrix": matrix}
            for key, value in (fields | {"dist_coeffs": own.distortion[None]}).items():
                file.write(key, value)
            file.release()
        return read_intrinsics(path)

    fit = fit_scope(capture, write(matrix))
    assert fit.matrix == pytest.approx(own.matrix)
    assert fit.distortion == pytest.approx(own.distortion)
    assert fit.mount.isApprox(own.mount, 1e-4)
    with pytest.raises(InputError, match=name):
        fit_scope(capture, write(matrix * [[1.3], [1.3], [1]]))


def test_one_arm_is_never_calibrated_by_anothers_joints(surgatt, refused, tmp_path):
    rig, lab = CalibrationRig(CalibrationRigSettings()), tmp_path / "lab.yaml"
    lab.write_text(right := "/right/planner:\n  ros__parameters:\n    trocar_m: [0.5, 0.3, 0.4]\n")
    bag = write_bag(tmp_path / "bag", ((f"/left{t}", *rest) for t, *rest in records(rig, 15)))
    command = ("calibrate", "trocar", bag, *ARM, "--out", lab, "--overwrite", "--namespace")
    assert "none on /right/joint_states" in refused(*command, "right")
    surgatt(*command, "left")
    assert lab.read_text().startswith(right)
    assert math.dist(read_parameters([lab], "holder", "left")["trocar_m"], rig.trocar) < 1e-3


def rolled(number, tip):
    return Tip(tip.position, pin.exp3(np.array([0, 0, 0.1 * number])))


def bumped(number, tip):
    return Tip(tip.position + 0.01 * (number > 4), tip.rotation)


def too_short(_, tip):
    return Tip(tip.position - 0.08 * tip.shaft, tip.rotation)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(rolled, "one axis"), (bumped, "disagree"), (too_short, "Correct tip_offset_m")],
)
def test_views_that_cannot_give_the_camera_are_refused(views, change, cause):
    rig, good = views
    capture = Capture(good.joints, rig.board, Framing())
    capture.size = good.size
    capture.views = [view._replace(tip=change(n, view.tip)) for n, view in enumerate(good.views)]
    with pytest.raises(InputError, match=cause):
        fit_scope(capture)


@pytest.mark.parametrize(
    ("poses", "stamp_error_ns", "options", "cause"),
    [
        (3, 0, (), "3 still views"),
        (3, 0, ("--dictionary", "5X5_100"), "never found"),
        (3, 10**12, (), "stamp_on_receipt"),
        (9, 0, ("--square-mm", 5), r"squares are (5\.9|6\.0)"),
    ],
)
def test_bad_recording_says_why_and_writes_nothing(
    refused, tmp_path, poses, stamp_error_ns, options, cause
):
    rig, out = CalibrationRig(CalibrationRigSettings(activity="scope")), tmp_path / "lab.yaml"
    bag = write_bag(tmp_path / "bag", tour(rig, poses, stamp_error_ns=stamp_error_ns))
    assert re.search(cause, refused("calibrate", "scope", bag, *ARM, "--out", out, *options))
    assert not out.exists()


def test_arm_with_a_mechanical_trocar_needs_only_the_scope(surgatt, refused, tmp_path):
    (scenario := tmp_path / "s.yaml").write_text(
        "format_version: 1\nduration_s: 1\nhook: [{time_s: 0}]\ncamera_offset_rpy_rad: [-0.1, 0, 0]"
    )
    rig = CalibrationRig(
        CalibrationRigSettings(activity="scope", robot="ecm", scenario=str(scenario))
    )
    rests_s = np.arange(12) * POSE_S + 1.6
    bag, out = write_bag(tmp_path / "bag", records(rig, 22, rests_s)), tmp_path / "lab.yaml"
    options = (bag, "--holder", "dvrk_ecm", "--out", out)
    assert "mechanism fixes" in refused("calibrate", "trocar", *options)
    assert "camera_delay_s was not measured" in surgatt("calibrate", "scope", *options)
    assert camera_error_deg(read_parameters([out], "planner"), rig) < 0.5


def test_board_prints_at_its_true_size(surgatt, refused, tmp_path):
    surgatt("calibrate", "board", "--out", path := tmp_path / "board.pdf")
    points = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", path.read_bytes()).groups()
    assert [float(side) * 25.4 / 72 for side in points] == pytest.approx([270, 195], abs=0.1)
    assert "--overwrite" in refused("calibrate", "board", "--out", path)
    assert "too few markers" in refused("calibrate", "board", "--out", path, "--squares", 20, 20)
    page = np.dstack([np.pad(Board().draw(40), 20, constant_values=255)] * 3)
    assert len(Board().find(page).pixels) == 14 * 10


@pytest.mark.parametrize("typed", ["", "y\n" * 9, "yes\n", "out\n", "out 0000\n"])
@pytest.mark.parametrize("stored", ["", "trocar_m: [9.0, 9.0, 9.0]"], ids=["none", "stale"])
def test_arm_is_not_shaken_until_someone_says_that_the_scope_is_out(
    refused, monkeypatch, tmp_path, typed, stored
):
    pytest.importorskip("rclpy")
    (lab := tmp_path / "lab.yaml").write_text(f"planner: {{ros__parameters: {{{stored}}}}}")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    with private_domain():
        said = refused("calibrate", "arm", *ARM, "--duration", 0.1, "--out", lab)
    assert "nobody said that the scope is out" in said
