"""The scope's intrinsics, its pose on the tip, and its delay, from views of a fixed board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pinocchio as pin
from scipy.optimize import least_squares

from surgatt_ros.calibration.board import Corners
from surgatt_ros.calibration.capture import MAX_DELAY_S, Capture, View
from surgatt_ros.calibration.intrinsics import Intrinsics
from surgatt_ros.control.camera import MAX_CAMERA_OFFSET_M
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.errors import InputError

MIN_VIEWS = 8
"""Fewer would not show a view that is wrong."""
_MIN_TURN_RAD = math.radians(4)  # RMS, about the second axis. Hand-eye calibration needs two.
_MIN_SLANT_RAD = math.radians(15)  # Of the board. Only a slanted one shows the focal length.
_MAX_REPROJECTION = 0.004  # Of the focal length: under 3 px for a usual scope at 1080p.
_MAX_MISFIT = (0.003, math.radians(2))  # RMS, in m and rad. More means that something has moved.
_LEAST_NOISE = np.repeat([5e-5, 5e-4], 3)  # In m and rad: about an arm's repeatability.
_MAX_UNCERTAINTY_RAD = math.radians(0.5)  # Under 1 % of the picture's width.
_MAX_SCALE_ERROR = 0.05  # More is a wrong --square-mm, and not a printer's error.
_MIN_PASSING = 10  # Views in motion, for the delay: 2 s of them.
_MORE = "Add poses that tilt the scope to every side by 20° to 30°, and roll it."


@dataclass(frozen=True)
class ScopeFit:
    """The lens in OpenCV's terms, where it sits, and how well the views give both."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array
    mount: pin.SE3
    """The optical frame in the tip's frame."""
    delay_s: float | None
    """None if the board was not seen in motion."""
    square_mm: float
    """As the arm's motion measures it."""
    reprojection_px: Array
    """The RMS in each view."""
    misfit: Array
    """(views, 2): in metres and radians, from the camera's pose by the board to that by the arm."""
    uncertainty_rad: float
    """One standard deviation of the camera's direction."""

    def parameters(self) -> dict[str, Any]:
        """The planner's, but for the delay."""
        return {
            "camera_size_px": list(self.size),
            "camera_intrinsics_px": self.matrix[(0, 1, 0, 1), (0, 1, 2, 2)].round(2).tolist(),
            "camera_distortion": self.distortion.round(5).tolist(),
            "camera_rpy_rad": pin.rpy.matrixToRpy(self.mount.rotation).round(5).tolist(),
            "camera_offset_m": self.mount.translation.round(5).tolist(),
        }


def fit_scope(capture: Capture, known: Intrinsics | None = None) -> ScopeFit:
    """`known` intrinsics are checked against the views, and kept.

    Raises InputError if the views do not determine the answer, or contradict each other.
    """
    views = capture.views
    if len(views) < MIN_VIEWS:
        raise InputError(
            f"There are {len(views)} still views of the board from different poses, and the fit "
            f"needs {MIN_VIEWS}. {capture.why_few()}"
        )
    _check_turns(views)
    try:
        matrix, distortion, centre_error_px = _lens(capture, known)
        boards, errors = zip(*(_locate(v.corners, matrix, distortion) for v in views), strict=True)
    except cv2.error as error:
        cause = f"{known.path} does not fit these views." if known else _MORE
        raise InputError(f"These views give no camera model. {cause}") from error
    rms = math.sqrt(np.mean(np.square(errors)))
    if not rms < _MAX_REPROJECTION * matrix[0, 0]:
        model = known.path if known else "the best camera model"
        raise InputError(
            f"The corners miss {model} by {rms:.1f} px RMS. Keep the board flat, "
            "and the zoom and the focus fixed."
        )
    slant = max(math.acos(min(1.0, abs(board.rotation[2, 2]))) for board in boards)
    if slant < _MIN_SLANT_RAD and not known:
        raise InputError(f"Every view faces the board, which leaves the focal length open. {_MORE}")

    tips = [_pose(view.tip) for view in views]
    mount, board, scale, misfit, deviation = _hand_eye(tips, boards)
    # A shift of the principal point looks like a turn of the camera.
    uncertainty = math.hypot(deviation, centre_error_px / matrix[0, 0])
    if (np.sqrt(np.mean(misfit**2, axis=0)) > _MAX_MISFIT).any():
        raise InputError(
            f"The arm and the camera disagree by up to {misfit[:, 0].max() * 1e3:.1f} mm and "
            f"{math.degrees(misfit[:, 1].max()):.1f}°. Fix the board to the table, lock the camera "
            "head on the scope, and check the robot's URDF."
        )
    if not uncertainty < _MAX_UNCERTAINTY_RAD:
        raise InputError(
            f"The camera's direction is uncertain by {math.degrees(uncertainty):.1f}°. {_MORE}"
        )
    square_mm = capture.board.square_mm * scale
    if abs(scale - 1) > _MAX_SCALE_ERROR:
        raise InputError(
            f"By the arm's motion the squares are {square_mm:.2f} mm, not "
            f"{capture.board.square_mm:g}. Measure the print, and give --square-mm."
        )
    if math.hypot(*mount.translation) > MAX_CAMERA_OFFSET_M:
        x, y, z = mount.translation
        raise InputError(
            f"The camera is at {x:.3f}, {y:.3f}, {z:.3f} m from the robot file's tip, and belongs "
            "at it. Correct tip_offset_m there."
        )
    delay_s = _delay_s(capture, matrix, distortion, mount, board, scale)
    quality = np.array(errors), misfit, uncertainty
    return ScopeFit(capture.size, matrix, distortion, mount, delay_s, square_mm, *quality)


def _lens(capture: Capture, known: Intrinsics | None) -> tuple[Array, Array, float]:
    """The matrix, the distortion, and the principal point's standard deviation in pixels."""
    if known:
        return *known.for_picture(capture.size, capture.framing.crop), 0.0
    points, pixels = zip(*(view.corners for view in capture.views), strict=True)
    calibrate: Any = cv2.calibrateCameraExtended
    found = calibrate(points, pixels, capture.size, None, None, flags=cv2.CALIB_FIX_K3)
    return found[1], found[2].ravel(), found[5].ravel()[2:4].max()


def _locate(corners: Corners, matrix: Array, distortion: Array) -> tuple[pin.SE3, float]:
    """The board in the camera's frame, and the RMS error of its corners in pixels."""
    _, turns, shifts, errors = cv2.solvePnPGeneric(*corners, matrix, distortion)
    # OpenCV's error is that of one coordinate.
    return pin.SE3(pin.exp3(turns[0].ravel()), shifts[0].ravel()), errors.item() * math.sqrt(2)


def _pose(tip: Tip) -> pin.SE3:
    return pin.SE3(tip.rotation, tip.position)


def _check_turns(views: list[View]) -> None:
    turns = np.array([pin.log3(views[0].tip.rotation.T @ view.tip.rotation) for view in views])
    second = np.linalg.svd(turns - turns.mean(0), compute_uv=False)[1] / math.sqrt(len(views))
    if second < _MIN_TURN_RAD:
        raise InputError(
            "The scope turned about one axis at most, which leaves the camera's pose on it open. "
            f"{_MORE}"
        )


def _hand_eye(
    tips: list[pin.SE3], boards: Sequence[pin.SE3]
) -> tuple[pin.SE3, pin.SE3, float, Array, float]:
    """The mount, the board in the base frame, its scale, each view's misfit, and the mount's
    standard deviation in radians. `boards` are in the camera's frame.
    """
    rotation, shift = cv2.calibrateHandEye(
        [tip.rotation for tip in tips],
        [tip.translation for tip in tips],
        [board.rotation for board in boards],
        [board.translation for board in boards],
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    if not np.isfinite(rotation).all() or np.linalg.det(rotation) < 0:
        rotation, shift = np.eye(3), np.zeros(3)
    first_mount = pin.SE3(rotation, shift.ravel())
    first_board = tips[0] * first_mount * boards[0]

    def unpack(values: Array) -> tuple[pin.SE3, pin.SE3, float]:
        return first_mount * pin.exp6(values[:6]), first_board * pin.exp6(values[6:12]), values[12]

    def misfits(values: Array, noise: Array) -> Array:
        mount, board, scale = unpack(values)
        rows = []
        for tip, seen in zip(tips, boards, strict=True):
            expected = (tip * mount).inverse() * board
            apart = expected.translation - seen.translation * scale
            rows.append([*apart, *pin.log3(expected.rotation @ seen.rotation.T)])
        return (np.array(rows) / noise).ravel()

    # OpenCV's closed form uses the rotations alone. The positions are the better measurement.
    values, noise = np.append(np.zeros(12), 1.0), np.repeat([5e-4, 5e-3], 3)
    for _ in range(3):
        fit = least_squares(misfits, values, loss="soft_l1", f_scale=2, args=[noise])
        values, rows = fit.x, fit.fun.reshape(-1, 6) * noise
        typical = 1.48 * np.median(np.abs(rows).reshape(-1, 2, 3), axis=(0, 2))
        noise = np.maximum(np.repeat(typical, 3), _LEAST_NOISE)
    covariance = np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(13))
    deviation = math.sqrt(np.linalg.eigvalsh(covariance[3:6, 3:6])[-1])
    return *unpack(values), np.linalg.norm(rows.reshape(-1, 2, 3), axis=2), deviation


def _delay_s(
    capture: Capture, matrix: Array, distortion: Array, mount: pin.SE3, board: pin.SE3, scale: float
) -> float | None:
    """The delay at which the joints best explain the views in motion."""
    if len(capture.passing) < _MIN_PASSING:
        return None
    joints, delays = capture.joints, np.arange(0, MAX_DELAY_S, 0.005)
    errors = np.zeros((len(capture.passing), len(delays)))
    for row, ((points, pixels), stamp_s) in zip(errors, capture.passing, strict=True):
        some = slice(None, None, len(points) // 6)
        for column, delay_s in enumerate(delays):
            tip = joints.robot.tip(joints.joints_at(stamp_s - delay_s))
            seen = (_pose(tip) * mount).inverse() * board
            pose = (pin.log3(seen.rotation), seen.translation)
            expected = cv2.projectPoints(points[some] * scale, *pose, matrix, distortion)[0]
            row[column] = np.abs(expected.reshape(-1, 2) - pixels[some]).mean()
    cost = np.log1p(errors).mean(0)
    return float(delays[cost.argmin()]) if np.ptp(cost) > 0.5 else None
