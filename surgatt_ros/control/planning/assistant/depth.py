"""How far away an instrument's tip is: by the width of its shaft, and by parallax."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.planning.assistant.view import Eye, Sighting, depth_at_reach
from surgatt_ros.control.robot import Array

KNOWN = 0.25
"""With a greater relative error than this, the depth counts as unknown."""
_END_DEPTH_M = {False: 0.009, True: 0.015}  # From the shaft's end to the tip; a grasper is longer.
_END_ERROR_M = 0.004
_SCALE_ERROR, _WIDTH_NOISE = 0.12, 0.1
_FILTER_S, _OUTLIER = 0.45, 0.3
_DRIFT_M2_S, _SLOPE = 0.003**2, 0.7  # How a depth that is not measured goes stale.
_MAX_SCALE = 1.25
_WINDOW_S, _BLOCK_S, _MIN_BLOCKS = 3.5, 0.2, 8
_MIN_BASELINE_M, _GOOD_FIX, _BEST_FIX = 0.004, 0.12, 0.06


class Depth(NamedTuple):
    metres: float
    """Along the camera's axis."""
    error: float
    """Its standard deviation, as a share of it."""

    @property
    def is_known(self) -> bool:
        return self.error <= KNOWN


class Parallax:
    """Triangulates a tip that stands still, or drifts evenly, while the scope changes speed."""

    def __init__(self) -> None:
        self._block: list[Array] = []
        self._blocks: deque[Array] = deque()
        """Means of the time, the camera's position and the ray."""

    def clear(self) -> None:
        self._block.clear()
        self._blocks.clear()

    def add(self, time_s: float, position: Array, ray: Array) -> Depth | None:
        self._block.append(np.concatenate([(time_s,), position, ray]))
        if time_s - self._block[0][0] < _BLOCK_S:
            return None
        self._blocks.append(np.mean(self._block, 0))
        self._block.clear()
        while self._blocks and time_s - self._blocks[0][0] > _WINDOW_S:
            self._blocks.popleft()
        if len(self._blocks) < _MIN_BLOCKS or not (fix := self._fit(time_s, position, ray)):
            return None
        self._blocks.clear()  # So that the next fix is news.
        return fix

    def _fit(self, time_s: float, position: Array, ray: Array) -> Depth | None:
        blocks = np.array(self._blocks)
        times, moves, rays = blocks[:, 0] - time_s, blocks[:, 1:4] - position, blocks[:, 4:]
        if np.ptp(moves, axis=0).max() < _MIN_BASELINE_M:
            return None
        length = math.sqrt(ray.dot(ray))
        axis = ray / length
        tangents = rays / np.maximum(rays.dot(axis), 0.1)[:, None] - axis
        baselines = moves - moves.dot(axis)[:, None] * (axis + tangents)
        # tangent = -baseline / range, but for a constant and an even drift.
        trend = np.linalg.qr(np.column_stack([np.ones_like(times), times]))[0]
        tangents, baselines = (v - trend @ (trend.T @ v) for v in (tangents, baselines))
        leverage = float((baselines**2).sum()) + 1e-12
        inverse = -float((tangents * baselines).sum()) / leverage
        # Only one block in three counts, since a hand's tremor is slower than they are.
        scatter = float(((tangents + inverse * baselines) ** 2).sum()) / (2 * len(times) - 5) * 3
        error = math.sqrt((scatter + 1e-5) / leverage)
        if error > _GOOD_FIX * inverse:
            return None
        return Depth(1 / inverse / length, math.hypot(error / inverse, _BEST_FIX))


class Rangefinder:
    """It filters the tip's reach, its distance from the trocar, which no pan or zoom changes."""

    def __init__(self, trocar: Array, diameter_m: float, guess_m: float) -> None:
        """`guess_m` is the reach that serves until something is known."""
        self._trocar, self._diameter_m = trocar, diameter_m
        self._parallax = Parallax()
        self.reach_m = guess_m
        """Before the scale is applied, so that only the instrument's motion changes it."""
        self._rate_m_s = self._measured_s = 0.0
        self._variance_m2 = 1.0
        self._scale, self._scale_variance = 1.0, _SCALE_ERROR**2
        self._has_shaft = False

    def update(
        self, seen: Sighting, eye: Eye, time_s: float, elapsed_s: float, travel_m: float
    ) -> Depth:
        """`travel_m` is how far the tip has gone across the view since the last time."""
        start = eye.position - self._trocar
        stale_m = math.sqrt(self._variance_m2 + _DRIFT_M2_S * elapsed_s) + _SLOPE * travel_m
        if seen.diameters_away:
            depth = seen.diameters_away * self._diameter_m + _END_DEPTH_M[seen.instrument.passive]
            self._measure(_length(start + seen.ray * depth), depth, elapsed_s)
        else:
            self._variance_m2, self._rate_m_s, self._measured_s = stale_m**2, 0.0, 0.0
        depth = depth_at_reach(start, seen.ray, self.reach_m)
        if seen.instrument.moving:
            self._parallax.clear()
        elif fix := self._parallax.add(time_s, eye.position, seen.ray):
            if self._has_shaft:
                self._rescale(fix, depth)
            else:
                depth, self._variance_m2 = fix.metres, (fix.metres * fix.error) ** 2
                self.reach_m = _length(start + seen.ray * depth)
        variance = (self._variance_m2 + _END_ERROR_M**2 * self._has_shaft) / depth**2
        return Depth(depth * self._scale, math.sqrt(variance + self._scale_variance))

    def _measure(self, reach_m: float, depth_m: float, elapsed_s: float) -> None:
        """A critically damped filter of the reach and its rate, which starts as a plain mean."""
        kept = math.exp(-elapsed_s / _FILTER_S)
        self._measured_s += elapsed_s
        gain = max(1 - kept**2, elapsed_s / self._measured_s)
        self.reach_m += self._rate_m_s * elapsed_s
        surprise = reach_m - self.reach_m
        if gain == 1 - kept**2:
            surprise = max(-_OUTLIER * depth_m, min(_OUTLIER * depth_m, surprise))
            self._rate_m_s += surprise * (1 - kept) ** 2 / elapsed_s
        self.reach_m += surprise * gain
        first = (2 * _WIDTH_NOISE) ** 2 * (elapsed_s / self._measured_s)
        self._variance_m2, self._has_shaft = (_WIDTH_NOISE**2 * gain + first) * depth_m**2, True

    def _rescale(self, fix: Depth, depth_m: float) -> None:
        """Parallax says how thick the shaft truly is. It may not say that it is much thicker.

        A tip that creeps along with the scope looks far away, and that is the unsafe side.
        """
        surprise = math.log(min(fix.metres / depth_m, _MAX_SCALE) / self._scale)
        variance = max(self._scale_variance, surprise**2 / 2 * (surprise < 0))
        gain = variance / (variance + fix.error**2)
        self._scale *= math.exp(gain * surprise)
        self._scale_variance = max(variance * (1 - gain), _BEST_FIX**2)


def _length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))
