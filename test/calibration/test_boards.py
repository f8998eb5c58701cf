"""Boards from older printers, and cameras that mirror them."""

import cv2
import numpy as np
import pytest
from calibrating import POSE_S, records

from surgatt_ros.calibration.board import Board
from surgatt_ros.calibration.capture import Capture, JointLog
from surgatt_ros.data.frames.framing import Framing
from surgatt_ros.errors import InputError
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings

SQUARE_PX, PAGE_PX = 48, (600, 800)


def captured(board, images):
    """The arm rests once for each image."""
    rig = CalibrationRig(CalibrationRigSettings(activity="scope"))
    rig.image = lambda time_s: np.dstack([images[int(time_s / POSE_S)]] * 3)
    capture = Capture(JointLog(rig.robot), board, Framing())
    rests_s = np.arange(len(images)) * POSE_S + 1.6
    for _, time_ns, message in records(rig, len(images) * POSE_S, rests_s):
        capture.add(message, time_ns / 1e9)
    return capture.views


def page(board, is_legacy, shown=1.0):
    """OpenCV's print, or its top left part, 20 pixels from the corner."""
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{board.dictionary}"))
    printed = cv2.aruco.CharucoBoard((board.columns, board.rows), 6, 4.5, dictionary)
    printed.setLegacyPattern(is_legacy)
    ink = printed.generateImage((board.columns * SQUARE_PX, board.rows * SQUARE_PX))
    height, width = np.multiply(ink.shape, shown).astype(int)
    paper = np.full(PAGE_PX, 255, np.uint8)
    paper[20 : 20 + height, 20 : 20 + width] = ink[:height, :width]
    return paper


@pytest.mark.slow
@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize(
    ("columns", "rows", "markers"), [(14, 10, "4X4_100"), (11, 8, "5X5_250"), (10, 9, "6X6_250")]
)
def test_corners_are_found_in_either_layout(columns, rows, markers, is_legacy):
    """The part of the 11 by 8 board fits both layouts."""
    board = Board(columns=columns, rows=rows, dictionary=markers)
    views = captured(board, [page(board, is_legacy, shown) for shown in (0.7, 1.0, 0.7)])
    assert len(views) == 3 and len(views[1].corners.pixels) == (columns - 1) * (rows - 1)
    for (points_m, pixels), _ in views:
        assert pixels == pytest.approx(points_m[:, :2] / 0.006 * SQUARE_PX + 20, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("board", [Board(), Board(columns=11, rows=8, legacy=True)])
def test_mirrored_camera_is_refused_and_an_upturned_one_is_not(board):
    image = page(board, board.legacy)
    for flip in (np.fliplr, np.flipud):
        with pytest.raises(InputError, match=r"mirrored.* Switch off"):
            captured(Board(columns=board.columns, rows=board.rows), [flip(image)])
    assert len(captured(board, [np.flip(image)])) == 1
