"""How far away an instrument's tip is: by the width of its shaft, and by parallax."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.geometry import MIN_DEPTH_M
from surgatt_ros.control.scene.measurement import Measurement

_KNOWN = 0.25  # With a greater relative error than this, the depth counts as unknown.
_ROUGH = 0.45  # Near work overfills the picture, so a depth with up to this error still bounds it.
_END_DEPTH_M = {False: 0.009, True: 0.015}  # From the shaft's end to the tip; a grasper is longer.
_END_ERROR_M = 0.004  # The standard deviation of that.
_SCALE_ERROR = 0.12  # That of shaft_diameter_m and the focal length together, as a share.
_FIRST_NOISE = 0.12  # Of a width, as a share, until it has been learned,
_LEAST_NOISE = 0.03  # which is down to this,
_NOISE_MEMORY_S = 3.0  # and over this time.
_ALIKE_S = 0.3  # Frames that are nearer in time err alike, and count as one.
_OUTLIER = 3.0  # Standard deviations, at which a surprise is cut off.
_UNMEASURED_M2_S = 0.006**2  # With no shaft to measure, the depth is unknown within seconds.
_SLOPE = 1.4  # Of the tissue, as it may be.
_RATE_M_S = 0.002  # How fast a tip that stays in its place nears,
_RATE_S = 1.0  # and for how long.
_MAX_SCALE = 1.25  # How much thicker than declared parallax may find a shaft.
_ANOTHER_SIZE = 0.3  # A log ratio by which it is thinner only if it is another instrument.
_LEAST_SIZE = 0.01  # In tangents. A smaller box has no size.
_SIZE_SWAY = 1.2  # Jaws open and tissue hides, so a size may correct a width only by this factor.
_BLOCK_S = 0.2  # Parallax averages the frames of this time,
_WINDOW_S = 3.5  # and fits the blocks of this one,
_MIN_BLOCKS = 8  # if there are so many,
_MIN_BASELINE_M = 0.004  # and the camera has moved so far.
_GOOD_FIX = 0.12  # The greatest relative error of a fit that is used.
_BEST_FIX = 0.1  # No fix is better, since no tip stands quite still.


class Depth(NamedTuple):
    """An estimate of how far away a tip is."""

    metres: float
    """Along the camera's axis."""
    error: float
    """Its standard deviation, as a share of it."""

    @property
    def is_known(self) -> bool:
        """Whether it is sure enough to steer by."""
        return self.error <= _KNOWN

    @property
    def is_a_bound(self) -> bool:
        """Whether it is sure enough to keep the scope off."""
        return self.error < _ROUGH


class Reading(NamedTuple):
    """What the working end's size and the depth say in one frame. Only its changes count."""

    reach_m: float
    depth_m: float
    """As it was believed to be."""


class Parallax:
    """Triangulates a tip that stands still while the scope moves."""

    def __init__(self) -> None:
        self._block: list[Array] = []
        self._blocks: deque[Array] = deque()
        """Means of the time, the camera's position and the ray."""

    def clear(self) -> None:
        """The tip has moved."""
        self._block.clear()
        self._blocks.clear()

    def add(self, time_s: float, position: Array, ray: Array) -> Depth | None:
        """Take the camera's position and its ray to the tip. Now and then, that gives a fix."""
        self._block.append(np.concatenate([(time_s,), position, ray]))
        if time_s - self._block[0][0] < _BLOCK_S:
            return None
        self._blocks.append(np.mean(self._block, 0))
        self._block.clear()
        while self._blocks and time_s - self._blocks[0][0] > _WINDOW_S:
            self._blocks.popleft()
        if len(self._blocks) < _MIN_BLOCKS or not (fix := self._fit(position, ray)):
            return None
        self._blocks.clear()  # So that the next fix is news.
        return fix

    def _fit(self, position: Array, ray: Array) -> Depth | None:
        blocks = np.array(self._blocks)
        moves, rays = blocks[:, 1:4] - position, blocks[:, 4:]
        if np.ptp(moves, axis=0).max() < _MIN_BASELINE_M:
            return None
        length = math.sqrt(ray.dot(ray))
        axis = ray / length
        tangents = rays / np.maximum(rays.dot(axis), 0.1)[:, None] - axis
        baselines = moves - moves.dot(axis)[:, None] * (axis + tangents)
        # tangent = -baseline / range, but for a constant. A tip that is followed gives a range < 0.
        tangents, baselines = (v - v.mean(0) for v in (tangents, baselines))
        leverage = float((baselines**2).sum()) + 1e-12
        inverse = -float((tangents * baselines).sum()) / leverage
        # Only one block in three counts, since a hand's tremor is slower than they are.
        scatter = float(((tangents + inverse * baselines) ** 2).sum()) / (2 * len(blocks) - 3) * 3
        error = math.sqrt((scatter + 1e-5) / leverage)
        if error > _GOOD_FIX * inverse:
            return None
        return Depth(1 / inverse / length, math.hypot(error / inverse, _BEST_FIX))


class ReachFilter:
    """A Kalman filter of a distance and its rate, which learns how noisy its readings are."""

    def __init__(self, metres: float, spread_m: float) -> None:
        self.metres, self.variance = metres, spread_m**2
        self._rate = self._covariance = self._rate_variance = 0.0
        self.noise, self.readings = _FIRST_NOISE, 0
        self._lately = 0.0

    def predict(self, elapsed_s: float, usual_rate_m_s: float) -> None:
        """The rate decays, and wanders by `usual_rate_m_s`."""
        kept = math.exp(-elapsed_s / _RATE_S)
        span_s = _RATE_S * (1 - kept)
        self.metres, self._rate = self.metres + self._rate * span_s, self._rate * kept
        self.variance += span_s * (2 * self._covariance + span_s * self._rate_variance)
        self._covariance = (self._covariance + span_s * self._rate_variance) * kept
        self._rate_variance += (usual_rate_m_s**2 - self._rate_variance) * (1 - kept**2)

    def measure(self, metres: float, depth_m: float, elapsed_s: float) -> None:
        """The noise is a share of `depth_m`."""
        surprise = (metres - self.metres) / depth_m
        if self.readings:
            most = _OUTLIER * math.hypot(self.noise, math.sqrt(self.variance) / depth_m)
            surprise = max(-most, min(most, surprise))
            # What scatters about the recent mean is noise, and half as much again is hidden in it.
            share = min(max(elapsed_s / _NOISE_MEMORY_S, 1 / (self.readings + 3)), 1.0)
            square = self.noise**2 + (1.5 * (surprise - self._lately) ** 2 - self.noise**2) * share
            self.noise = max(math.sqrt(square), _LEAST_NOISE)
            # Surprises that keep to one side mean a move along the line of sight.
            self._lately += (surprise - self._lately) * -math.expm1(-elapsed_s / _ALIKE_S)
            unexplained_m = max(abs(self._lately) - 1.5 * self.noise, 0.0) * depth_m
            self.variance = max(self.variance, unexplained_m**2)
        self.readings += 1
        total = self.variance + (self.noise * depth_m) ** 2 * max(_ALIKE_S / elapsed_s, 1.0)
        gain, rate_gain = self.variance / total, self._covariance / total
        self.metres += surprise * depth_m * gain
        self._rate += surprise * depth_m * rate_gain
        self._rate_variance -= self._covariance * rate_gain
        self._covariance *= 1 - gain
        self.variance *= 1 - gain


class SizeScale:
    """A box's size says nothing of the distance, but follows its changes better than a width."""

    def __init__(self, learning_s: float, memory_s: float) -> None:
        """It is calibrated by the mean of its first `learning_s`, and then forgets slowly."""
        self._learning_s, self._memory_s = learning_s, memory_s
        self._size_m = self._age_s = 0.0

    def read(self, size: float, believed_m: float, elapsed_s: float) -> float:
        """The depth."""
        self._age_s += elapsed_s
        span_s = self._age_s if self._age_s < self._learning_s else self._memory_s
        self._size_m += (size * believed_m - self._size_m) * min(elapsed_s / span_s, 1.0)
        return self._size_m / size


class DepthFilter:
    """It filters the tip's reach, its distance from the trocar, which no pan or zoom changes."""

    def __init__(self, trocar: Array, diameter_m: float, guess_m: float) -> None:
        """`guess_m` is the reach that serves until something is known."""
        self._trocar, self._diameter_m = trocar, diameter_m
        self._parallax = Parallax()
        self._reach = ReachFilter(guess_m, 1.0)
        """Before the scale is applied, so that only the instrument's motion changes it."""
        self._scale, self._scale_variance = 1.0, _SCALE_ERROR**2
        self._by_widths, self._as_first_seen = SizeScale(15.0, 15.0), SizeScale(0.3, 60.0)
        self.reading: Reading | None = None
        """That of the last frame, if it showed the whole working end."""
        self._measured: tuple[Array, float] | None = None
        """The tip from the trocar when its depth was last measured, and its least reach then."""

    def lose_place(self, how_far_m: float) -> None:
        """The tip has jumped so far across the view."""
        self._reach.variance += (_SLOPE * how_far_m) ** 2
        self._parallax.clear()

    def update(self, seen: Measurement, time_s: float, elapsed_s: float, speed_m_s: float) -> Depth:
        """`speed_m_s` is the tip's own, across the view."""
        reach, start = self._reach, seen.camera.position - self._trocar
        self.reading, is_measured = None, bool(seen.diameters_away)
        reach.predict(elapsed_s, _RATE_M_S + _SLOPE * speed_m_s)
        if seen.diameters_away:
            depth = seen.diameters_away * self._diameter_m + _END_DEPTH_M[seen.instrument.passive]
            if seen.size > _LEAST_SIZE:
                ratio = self._by_widths.read(seen.size, depth, elapsed_s) / depth
                depth *= math.sqrt(min(max(ratio, 1 / _SIZE_SWAY), _SIZE_SWAY))
            expected = _depth_at_reach(start, seen.ray, reach.metres) if reach.readings else depth
            reach.measure(_length(start + seen.ray * depth), expected, elapsed_s)
        else:
            reach.variance += _UNMEASURED_M2_S * elapsed_s
        depth = _depth_at_reach(start, seen.ray, reach.metres)
        if seen.size > _LEAST_SIZE:
            # A box may grow too little as it nears, and the filtered depth is late.
            sized_m = math.sqrt(self._as_first_seen.read(seen.size, depth, elapsed_s) * depth)
            self.reading = Reading(_length(start + seen.ray * sized_m), depth)
        if seen.instrument.moving:
            self._parallax.clear()
        elif fix := self._parallax.add(time_s, seen.camera.position, seen.ray):
            if reach.readings:
                self._rescale(fix, depth)
            else:
                depth, is_measured = fix.metres, True
                self._reach = reach = ReachFilter(
                    _length(start + seen.ray * depth), depth * fix.error
                )
        variance = (reach.variance + _END_ERROR_M**2 * bool(reach.readings)) / depth**2
        found = Depth(depth * self._scale, math.sqrt(variance + self._scale_variance))
        if is_measured and found.is_a_bound:
            tip = start + seen.ray * found.metres
            self._measured = tip, _length(tip) - found.metres * found.error
        return found

    def least_reach_m(self, tip_m: Array) -> float:
        """Of a tip that shows there, if it has climbed all the way since it was last measured.

        Near work has its shaft cut off, so it is unmeasured just when it matters.
        """
        if not self._measured:
            return math.inf
        (last, least_m), tip = self._measured, tip_m - self._trocar
        return least_m - _SLOPE * _length(np.cross(last, tip)) / _length(tip)

    def _rescale(self, fix: Depth, depth_m: float) -> None:
        """Parallax says how thick the shaft truly is. It may not say that it is much thicker.

        A tip that creeps along with the scope looks far away, and that is the unsafe side.
        """
        surprise = math.log(min(fix.metres / depth_m, _MAX_SCALE) / self._scale)
        variance = max(self._scale_variance, surprise**2 / 2 * (surprise < -_ANOTHER_SIZE))
        gain = variance / (variance + fix.error**2)
        self._scale *= math.exp(gain * surprise)
        self._scale_variance = max(variance * (1 - gain), _BEST_FIX**2)


def _depth_at_reach(start: Array, ray: Array, reach_m: float) -> float:
    """Where a ray is `reach_m` from the trocar. `start` is the camera, from the trocar."""
    square, along = float(ray.dot(ray)), float(start.dot(ray))
    root = math.sqrt(max(along**2 + square * (reach_m**2 - float(start.dot(start))), 0.0))
    return max((root - along) / square, MIN_DEPTH_M)


def _length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))
