"""From a place in the image to a ray of the camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import pinocchio as pin
from pydantic import Field, PositiveInt, field_validator, model_validator

from surgatt_ros.control.robot import Array
from surgatt_ros.data.frames.framing import WHOLE, Crop, Rectangle
from surgatt_ros.settings import Settings, Vector3

MAX_CAMERA_OFFSET_M = 0.05
"""From the tip to the optical centre. Any more is a mistake of units."""
_UNDISTORT_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
_MAX_TANGENT = 3.0  # 72° off the axis, which is beyond any scope's picture.
_SAME_ASPECT = 0.02  # A share of the aspect, for sizes that were rounded to whole pixels.
_MAX_OFF_CENTRE = 0.15  # Intrinsics for 1280 pixels in an image of 1920 are off by 0.17.


@dataclass(frozen=True)
class Camera:
    """Intrinsics in fractions of the image's sides, so that they hold at any resolution."""

    focal: tuple[float, float]
    centre: tuple[float, float] = (0.5, 0.5)
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    aspect: float = 16 / 9

    @classmethod
    def from_field_of_view(cls, horizontal_deg: float, aspect: float) -> "Camera":
        """A pinhole with square pixels."""
        focal = 0.5 / math.tan(math.radians(horizontal_deg) / 2)
        return cls((focal, focal * aspect), aspect=aspect)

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
        return cls((k[0] / width, k[4] / height), centre, tuple(d), fisheye, width / height)

    def fits(self, aspect: float) -> bool:
        """Whether it was calibrated on an image of this shape."""
        return math.isclose(self.aspect, aspect, rel_tol=_SAME_ASPECT)

    def within(self, crop: Rectangle, aspect: float) -> "Camera":
        """The camera of a crop, for a whole image of this aspect.

        A stereo driver may describe one eye already. Then the shape is not the whole image's, or
        the principal point, read as a place in the whole image, is at the crop's edge.
        """
        left, top, width, height = crop
        centre = ((self.centre[0] - left) / width, (self.centre[1] - top) / height)
        if crop == WHOLE or not self.fits(aspect) or not all(0.15 < c < 0.85 for c in centre):
            return self
        focal = (self.focal[0] / width, self.focal[1] / height)
        return replace(self, focal=focal, centre=centre, aspect=aspect * width / height)

    def ray(self, x: float, y: float) -> Array:
        """The undistorted point (x/z, y/z) of the optical frame that shows at this place."""
        if self.fisheye or any(self.distortion):
            return self.rays(np.array([[x, y]]))[0]
        tangents = (x - self.centre[0]) / self.focal[0], (y - self.centre[1]) / self.focal[1]
        return np.array([min(max(tangent, -_MAX_TANGENT), _MAX_TANGENT) for tangent in tangents])

    def rays(self, places: Array) -> Array:
        """The same for (N, 2) places."""
        points: Any = ((places - self.centre) / self.focal)[:, None]
        if self.fisheye:
            points = cv2.fisheye.undistortPoints(points, np.eye(3), np.array(self.distortion))
        elif any(self.distortion):
            points = _undistort(points, np.array(self.distortion))
        return np.clip(points.reshape(-1, 2), -_MAX_TANGENT, _MAX_TANGENT)


class CameraSettings(Settings):
    """The lens, and how the camera sits on the scope."""

    crop: Crop = WHOLE
    """The same as perception's. The planner's image, and its widths, are then that part."""
    field_of_view_deg: float | None = Field(None, ge=10, le=160)
    """Across the image's width. Used while no calibrated `camera_info` has come."""
    camera_size_px: tuple[PositiveInt, PositiveInt] | None = None
    """The width and height of the crop on which camera_intrinsics_px were measured."""
    camera_intrinsics_px: tuple[float, float, float, float] | None = None
    """fx, fy, cx and cy, from `surgatt calibrate scope`. They win over `camera_info`."""
    camera_distortion: tuple[float, ...] | None = None
    """OpenCV's k1, k2, p1, p2 and so on, for camera_intrinsics_px."""
    scope_angle_deg: float = Field(0.0, ge=-70, le=70)
    """From the shaft to the view: 30 looks towards the image's bottom, -30 to its top."""
    camera_rpy_rad: Vector3 | None = None
    """The optical frame's roll, pitch and yaw in the tip's frame. It replaces scope_angle_deg."""
    camera_offset_m: Vector3 = (0.0, 0.0, 0.0)
    """The optical centre in the tip's frame. `surgatt calibrate scope` measures it."""

    @field_validator("camera_offset_m")
    @classmethod
    def _is_at_the_tip(cls, value: Vector3) -> Vector3:
        if math.hypot(*value) > MAX_CAMERA_OFFSET_M:
            raise ValueError(f"the camera must be within {MAX_CAMERA_OFFSET_M} m of the tip")
        return value

    @property
    def mount(self) -> pin.SE3:
        """The optical frame, in the tip's."""
        angles = self.camera_rpy_rad or (-math.radians(self.scope_angle_deg), 0.0, 0.0)
        return pin.SE3(pin.rpy.rpyToMatrix(*angles), np.array(self.camera_offset_m, float))

    @model_validator(mode="after")
    def _is_a_camera(self) -> Self:
        given = self.camera_size_px or self.camera_intrinsics_px or self.camera_distortion
        if given and self.calibrated_camera() is None:
            raise ValueError(
                "camera_intrinsics_px needs positive focal lengths and camera_size_px, and "
                "camera_distortion needs them both and 4, 5, 8, 12 or 14 values"
            )
        return self

    def calibrated_camera(self) -> Camera | None:
        """The camera that the parameters describe, if they do."""
        if self.camera_intrinsics_px is None or self.camera_size_px is None:
            return None
        fx, fy, cx, cy = self.camera_intrinsics_px
        k, window = (fx, 0, cx, 0, fy, cy, 0, 0, 1), (0, 0, *self.camera_size_px)
        return Camera.from_info(k, self.camera_distortion or (), "plumb_bob", window)

    def camera(self, info: Camera | None, aspect: float) -> Camera | None:
        """The best model of the crop, given `camera_info` and the whole image's aspect."""
        camera = self.calibrated_camera() or (info and info.within(self.crop, aspect))
        if camera is None and self.field_of_view_deg is not None:
            aspect *= self.crop[2] / self.crop[3]
            return Camera.from_field_of_view(self.field_of_view_deg, aspect)
        return camera

    def misfit(self, info: Camera | None, aspect: float) -> str:
        """Why that model seems to be for another image, with the remedy. Empty if it fits."""
        camera = self.camera(info, aspect)
        source = "camera_intrinsics_px" if self.camera_intrinsics_px else "camera_info"
        if camera and not camera.fits(aspect * self.crop[2] / self.crop[3]):
            return (
                f"{source} is for an image of another shape. "
                "Check the planner's crop, or calibrate again in this video mode."
            )
        if not (camera and info) or self.camera_intrinsics_px:
            return ""
        if any(all(abs(c - 0.5) <= _MAX_OFF_CENTRE for c in m.centre) for m in (camera, info)):
            return ""
        return (
            f"camera_info has its principal point at {camera.centre[0]:.2f} of the image's width "
            f"and {camera.centre[1]:.2f} of its height, so k seems to be for another size. Check "
            "its width, height, binning and roi, or run `surgatt calibrate scope`."
        )


def _undistort(points: Array, distortion: Array) -> Array:
    # OpenCV 4's undistortPoints stops after five steps, too few for an endoscope's barrel.
    undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    return undistort(points, np.eye(3), distortion, R=None, P=None, criteria=_UNDISTORT_STEPS)
