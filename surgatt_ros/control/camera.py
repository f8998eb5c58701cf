"""From a place in the image to a ray of the camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from surgatt_ros.control.robot import Array

_UNDISTORT_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
_MAX_TANGENT = 3.0


@dataclass(frozen=True)
class Camera:
    """Intrinsics in fractions of the image's sides, so that they hold at any resolution."""

    focal: tuple[float, float]
    centre: tuple[float, float] = (0.5, 0.5)
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @classmethod
    def from_field_of_view(cls, horizontal_deg: float, aspect: float) -> "Camera":
        focal = 0.5 / math.tan(math.radians(horizontal_deg) / 2)
        return cls((focal, focal * aspect))

    @classmethod
    def from_info(
        cls, k: Sequence[float], d: Sequence[float], model: str, window: tuple[int, int, int, int]
    ) -> "Camera | None":
        """From a CameraInfo, or None if it is uncalibrated or malformed.

        `window` is the left, top, width and height of the published image, in unbinned pixels.
        """
        left, top, width, height = window
        fisheye = model == "equidistant"
        lengths = (4,) if fisheye else (0, 4, 5, 8, 12, 14)
        if not np.isfinite([*k, *d]).all() or min(k[0], k[4], width, height) <= 0:
            return None
        if len(d) not in lengths:
            return None
        centre = ((k[2] - left) / width, (k[5] - top) / height)
        return cls((k[0] / width, k[4] / height), centre, tuple(d), fisheye)

    def ray(self, x: float, y: float) -> Array:
        """The undistorted point (x/z, y/z) of the optical frame that shows at this place."""
        point = (np.array([x, y]) - self.centre) / self.focal
        if self.fisheye:
            point = cv2.fisheye.undistortPoints(
                point[None, None], np.eye(3), np.array(self.distortion)
            )
        elif any(self.distortion):
            point = _undistort(point, np.array(self.distortion))
        return np.clip(point.ravel(), -_MAX_TANGENT, _MAX_TANGENT)


def _undistort(point: Array, distortion: Array) -> Array:
    # OpenCV 4's undistortPoints stops after five steps, too few for an endoscope's barrel.
    undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    return undistort(
        point[None, None], np.eye(3), distortion, R=None, P=None, criteria=_UNDISTORT_STEPS
    )
