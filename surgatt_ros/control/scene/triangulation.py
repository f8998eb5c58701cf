"""The background's depth, from how its landmarks move under the scope's known motion."""

import math
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import MIN_DEPTH_M, CameraPose
from surgatt_ros.data.observation import Observation

_BASELINE_M = 0.004  # At 60 mm, a landmark then shifts by twenty times its error.
_LONGEST_S = 2.0  # Over a longer time, breathing moves the tissue as much.
_ERROR_RAD = 0.004  # Of a line of sight: half a pixel of the optical flow.
_ASKEW = 0.3  # Of its shift. A landmark that strays further from its line has moved by itself.
_MAX_ERROR = 0.2  # Of a depth that is used.
_NEIGHBOURS = 6  # A landmark and its nearest in the picture,
_COMPANY = 3  # of which so many
_ALIKE = 1.3  # are no further away than this many times its own distance. Else it is a stray.


class _Keyframe(NamedTuple):
    time_s: float
    position: Array
    ids: Array
    rays: Array
    """(N, 3) unit vectors in the base frame."""


class Triangulation:
    """Compares each frame with an earlier one, once the lens has moved far enough since."""

    def __init__(self) -> None:
        self._key: _Keyframe | None = None

    def update(self, frame: Observation, lens: Camera, camera: CameraPose) -> Array | None:
        """(N, 3) points in the base frame, if this frame gives any."""
        key = self._key
        is_recent = key is not None and 0 <= frame.stamp_s - key.time_s < _LONGEST_S
        if key and is_recent and math.dist(key.position, camera.position) < _BASELINE_M:
            return None
        marks = np.array(frame.landmarks)
        rays = np.column_stack([lens.rays(marks[:, 1:]), np.ones(len(marks))]) @ camera.rotation.T
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        self._key = _Keyframe(frame.stamp_s, camera.position, marks[:, 0], rays)
        return _triangulate(key, self._key) if key and is_recent else None


def _triangulate(before: _Keyframe, now: _Keyframe) -> Array | None:
    """Across the earlier ray, the baseline equals minus the present ray times the distance."""
    _, old, new = np.intersect1d(before.ids, now.ids, return_indices=True)
    earlier, rays, baseline = before.rays[old], now.rays[new], now.position - before.position
    across = baseline - earlier * earlier.dot(baseline)[:, None]
    shifts = earlier * (earlier * rays).sum(1, keepdims=True) - rays
    lengths_m = np.linalg.norm(across, axis=1) + 1e-9
    along = (shifts * across).sum(1) / lengths_m
    askew = np.linalg.norm(shifts - across * (along / lengths_m)[:, None], axis=1)
    is_sure = (along * _MAX_ERROR > _ERROR_RAD) & (askew < _ASKEW * along + _ERROR_RAD)
    is_sure &= lengths_m > MIN_DEPTH_M * along
    if is_sure.sum() < _NEIGHBOURS:
        return None
    rays, distances_m = rays[is_sure], lengths_m[is_sure] / along[is_sure]
    neighbours = np.argsort(-rays.dot(rays.T), axis=1)[:, :_NEIGHBOURS]
    company = (distances_m[neighbours] < _ALIKE * distances_m[:, None]).sum(1)
    return np.asarray(now.position + rays * distances_m[:, None])[company >= _COMPANY]
