"""The background's depth, from how its landmarks move under the scope's known motion."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import CameraPose
from surgatt_ros.data.observation import Observation

_MAX_LANDMARKS = 200  # More would delay the control cycle.
_STEP_M = 0.001  # Between keyframes. Near tissue leaves the picture within a few of these.
_KEYFRAMES = 6  # Over so many, a landmark at 100 mm shifts by twelve times its error.
_LONGEST_S = 2.0  # Over a longer time, breathing moves the tissue as much.
_ERROR_RAD = 0.004  # Of a line of sight: half a pixel of the optical flow.
_ASKEW = 0.3  # Of its shift. A landmark that strays further from its line has moved by itself.
_ALONG = 0.6  # The mean share of the tissue's own sway that lies along that line.
_MAX_ERROR = 0.15  # Of a depth that is used.
_NEAREST_M = 0.01  # What seems nearer has moved by itself: no scope has a sharp picture there.
_NEIGHBOURS = 5  # A landmark and its nearest in the picture,
_COMPANY = 2  # of which so many
_ALIKE = 1.3  # are no further away than this many times its own distance. Else it is a stray.


class _Keyframe(NamedTuple):
    time_s: float
    position: Array
    rays: dict[int, Array]
    """A unit vector in the base frame, for each landmark's id."""


class _Sightings(NamedTuple):
    """One for each landmark."""

    times_s: Array
    positions: Array
    rays: Array

    @classmethod
    def of(cls, ids: list[int], keys: list[_Keyframe]) -> "_Sightings":
        rows = [(k.time_s, k.position, k.rays[one]) for one, k in zip(ids, keys, strict=True)]
        return cls(*map(np.array, zip(*rows, strict=True)))


class Triangulation:
    """Compares each landmark with its earliest sighting in the last few millimetres of the way."""

    def __init__(self) -> None:
        self._keys: deque[_Keyframe] = deque(maxlen=_KEYFRAMES)
        self._sway_rad_s = 0.0

    def update(self, frame: Observation, lens: Camera, camera: CameraPose) -> Array | None:
        """(N, 3) points in the base frame, if this frame gives any."""
        keys, time_s = self._keys, frame.stamp_s
        while keys and not 0 <= time_s - keys[0].time_s < _LONGEST_S:
            keys.popleft()
        is_fresh = keys and time_s - keys[-1].time_s < _LONGEST_S / 4
        if is_fresh and math.dist(keys[-1].position, camera.position) < _STEP_M:
            return None
        marks = frame.landmarks[:_MAX_LANDMARKS]
        ids, places = [one.id for one in marks], np.array(marks)[:, 1:]
        rays = np.column_stack([lens.rays(places), np.ones(len(ids))]) @ camera.rotation.T
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        now = _Keyframe(time_s, camera.position, dict(zip(ids, rays, strict=True)))
        if keys and math.dist(keys[-1].position, now.position) < _STEP_M / 4:
            self._note_sway(keys[-1], now)
            keys.clear()
        keys.append(now)
        distances_m = self._measure(ids, time_s)
        is_sure = np.isfinite(distances_m)
        rays, distances_m = rays[is_sure], distances_m[is_sure]
        neighbours = np.argsort(-rays.dot(rays.T), axis=1)[:, :_NEIGHBOURS]
        company = (distances_m[neighbours] < _ALIKE * distances_m[:, None]).sum(1)
        points_m = (camera.position + rays * distances_m[:, None])[company >= _COMPANY]
        return points_m if len(points_m) > _COMPANY else None

    def _measure(self, ids: list[int], time_s: float) -> Array:
        """The present distance of each landmark, or NaN."""
        sightings = [[key for key in self._keys if one in key.rays] for one in ids]
        first, middle, last = (
            _Sightings.of(ids, [own[round(share * (len(own) - 1))] for own in sightings])
            for share in (0, 0.5, 1)
        )
        errors_rad = _ERROR_RAD + _ALONG * self._sway_rad_s * (time_s - first.times_s)
        distances_m = _distances_m(first, last, errors_rad)
        # Tissue that moves by itself gives another distance over a part of the same way.
        ratios = _distances_m(middle, last, errors_rad / 4) / distances_m
        is_steady = (ratios < _ALIKE) & (ratios > 1 / _ALIKE) & (middle.times_s > first.times_s)
        return np.where(is_steady, distances_m, np.nan)

    def _note_sway(self, before: _Keyframe, now: _Keyframe) -> None:
        """While the lens rests, the landmarks show how restless the tissue is."""
        if both := before.rays.keys() & now.rays.keys():
            moves_rad = [math.dist(before.rays[one], now.rays[one]) for one in both]
            sway_rad_s = float(np.median(moves_rad)) / (now.time_s - before.time_s)
            self._sway_rad_s += (sway_rad_s - self._sway_rad_s) / 2


def _distances_m(before: _Sightings, now: _Sightings, errors_rad: Array) -> Array:
    """Along each present ray, or NaN where it is not sure.

    Across the earlier ray, the baseline equals minus the present ray times the distance.
    """
    earlier, rays, baselines_m = before.rays, now.rays, now.positions - before.positions
    across_m = baselines_m - earlier * (earlier * baselines_m).sum(1, keepdims=True)
    shifts = earlier * (earlier * rays).sum(1, keepdims=True) - rays
    lengths_m = np.linalg.norm(across_m, axis=1) + 1e-9
    along = (shifts * across_m).sum(1) / lengths_m
    askew = np.linalg.norm(shifts - across_m * (along / lengths_m)[:, None], axis=1)
    is_sure = (along * _MAX_ERROR > errors_rad) & (askew < _ASKEW * along + _ERROR_RAD)
    is_sure &= lengths_m > _NEAREST_M * along
    return np.asarray(lengths_m / np.where(is_sure, along, np.nan))
