"""Whether a point of the picture has moved as the scope's motion says that it should.

A still point that should follow the path x(t) is seen at y(t) = y0 + gain * x(t - delay). Places
are complex numbers, so the gain's angle is the turn of the picture, and its size is the zoom, or
the nearness of the point. A gain of zero is a point that is fixed in the picture.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from surgatt_ros.control.robot import Array
from surgatt_ros.control.scene.scope_motion import Places

Flags = NDArray[np.bool_]

_MAX_TURN_RAD = math.radians(35)  # With less, the scope still reaches its target, by a spiral.
_MIN_GAIN = 0.25  # Half of that of a far scene, through a wider lens than was declared.
_MAX_GAIN = 5.0  # That of near tissue, under a zoom of 2.
_USUAL_TURN_RAD = math.radians(20)  # A sound camera's response may seem turned so far,
_USUAL_GAINS = (0.8, 1.4)  # and have any of these gains.
_MIN_FRAMES = 4  # Twice the unknowns of a fit.
_MIN_WINDOW_S = 0.25  # Less shows only the tissue's sway.
_LEAD_S = 0.2  # For which an instrument must be seen before the scope starts.
_HOP = 0.025  # In tangents between two frames: to another part of a thing,
_JUMP = 0.12  # or to another thing.
_PLAIN = 3.0  # Times the noise: a motion whose delay can be told.
_WANDER = 6.0  # Times the noise: of the box on a smear, as a root mean square.
_STROKES = 4.0  # Times the change of a stroke within _LEAD_S: its whole size.
_CLEARLY = 3.0  # A surprise must explain this many times what it leaves unexplained,
_LUCK = 8.0  # and more than fitting the jitter could, in units of one frame's.


class Response(NamedTuple):
    """How the picture answers the scope."""

    gain: complex
    delay: int | None
    """The index among the delays that were tried. A point that stands still shows none."""
    is_mirrored: bool

    @property
    def is_still(self) -> bool:
        """The point has hardly moved."""
        return abs(self.gain) < _MIN_GAIN

    @property
    def turn_rad(self) -> float:
        """Of the picture, clockwise."""
        return math.atan2(self.gain.imag, self.gain.real)

    @property
    def is_turned(self) -> bool:
        """Steering by this picture would take the scope the wrong way."""
        return not self.is_still and (self.is_mirrored or abs(self.turn_rad) > _MAX_TURN_RAD)


STILL = Response(0j, None, is_mirrored=False)


class Evidence:
    """The latest frames of one point, beside the paths that it should have followed.

    The picture may have gone wrong at any time, so each window that ends now is tried.

    An instrument has the benefit of the doubt. Its usual response may add a steady motion of its
    own. Since a good follower matches its speed, a window must begin before it was followed. And
    what its strokes could have done counts for nothing.
    """

    def __init__(
        self,
        times_s: Array,
        seen: Places,
        paths: Places,
        expected: int,
        noise: float,
        is_instrument: bool,
    ) -> None:
        """`paths` has a row for each delay, and `expected` is the row of the one that is believed.

        An error of `noise` means nothing.
        """
        self._expected, self._noise, self._is_instrument = expected, noise, is_instrument
        self._windows = windows = _Windows(len(times_s))
        self._times_s = times_s = times_s - times_s[-1]
        self._paths = paths = paths - paths[:, -1:]
        has_jumped = np.abs(np.diff(seen, prepend=seen[0])) > _JUMP
        self._seen = seen = _without_hops(seen) if is_instrument else seen - seen[-1]
        self._spread, self._shaking = windows.covariance(seen, seen).real, jitter(seen) ** 2
        self._luck = _LUCK * self._shaking / windows.frames + noise**2
        self._usual = _usual_error(
            windows, seen, paths[expected], times_s if is_instrument else None
        )
        self._is_resting = _is_resting(times_s, paths, noise) | (not is_instrument)
        self._is_open = (windows.frames >= _MIN_FRAMES) & (times_s <= -_MIN_WINDOW_S)
        self._is_open &= (self._usual > noise**2) & (self._is_resting[expected] | has_jumped)

    def keeps_its_place(self) -> bool:
        """Whether the point has hardly moved, when it should have.

        The box on a smear wanders as the tissue slides by, so this need not be a clear surprise.
        """
        path = self._paths[self._expected]
        due = self._windows.covariance(path, path).real
        own = np.maximum(self._spread - self._shaking, self._noise**2)
        is_near = (self._spread < (_WANDER * self._noise) ** 2) & (own < due / 4)
        is_due = self._usual > 2 * self._spread - self._shaking + self._luck
        return bool((self._is_open & is_near & is_due).any())

    def surprise(self) -> Response | None:
        """The response that explains the frames clearly better than a usual one, if any does."""
        if not self._is_open.any():
            return None
        paths, expected = self._paths, self._expected
        errors, gains, is_mirrored = _fit(self._windows, self._seen, paths)
        # Another delay needs a plain motion, which the window holds under the believed delay too.
        spreads = self._windows.covariance(paths, paths).real
        is_plain = (spreads > (_PLAIN * self._noise) ** 2) & (spreads < 2 * spreads[expected])
        is_plain &= self._is_resting
        is_plain[expected] = True
        errors[~is_plain] = np.inf
        least = errors.min(0)
        needed = _CLEARLY * np.maximum(least - self._shaking, 0) + self._luck
        explained = self._is_open * (self._usual - least)
        window = int((explained / needed).argmax())
        if (spare := explained[window] - needed[window]) <= 0:
            return None

        # Of explanations that are about as good, the simplest counts: no motion, or no new delay.
        enough = least[window] + needed[window] / 2
        if self._spread[window] < enough:
            return STILL
        delay = expected if errors[expected, window] < enough else int(errors[:, window].argmin())
        found = Response(complex(gains[delay, window]), delay, bool(is_mirrored[delay, window]))
        answered = found.gain * (paths[delay].conj() if found.is_mirrored else paths[delay])
        if (
            self._is_instrument
            and spare < min(map(self._strokes, (answered, paths[expected]))) ** 2
        ):
            return None
        return found

    def _strokes(self, response: Places) -> float:
        """How far the instrument's own strokes, which are what this leaves, could pass for one."""
        own, frames = self._seen - response, max(int((self._times_s > -_LEAD_S).sum()), 1)
        return _STROKES * max(jitter(own, frames) - 1.5 * jitter(own), 0.0)


def _fit(windows: "_Windows", seen: Places, paths: Places) -> tuple[Array, Places, Flags]:
    """For each delay and window: the least mean squared error, its gain, and whether it mirrors."""
    spread, spreads = (windows.covariance(v, v).real for v in (seen, paths))
    direct, mirrored = windows.covariance(seen, paths), windows.covariance(seen, paths.conj())
    # Along a straight path a mirror looks like a turn, and is then called one.
    is_mirrored = np.abs(mirrored) > 1.05 * np.abs(direct)
    products = np.where(is_mirrored, mirrored, direct)
    along = np.abs(products) + 1e-18
    sizes = np.minimum(along / (spreads + 1e-12), _MAX_GAIN)
    gains: Places = np.asarray(products * (sizes / along), complex)
    return spread - 2 * sizes * along + sizes**2 * spreads, gains, is_mirrored


def jitter(places: Places, frames: int = 1) -> float:
    """The root mean square of what is new after so many frames. A jump does not count."""
    steps = places[frames:] - places[:-frames]
    bends = np.sort(np.abs(steps[frames:] - steps[:-frames]))
    return float(bends[len(bends) // 2]) / math.sqrt(6 * math.log(2)) if len(bends) else 0.0


def _without_hops(places: Places) -> Places:
    """A box may hop from one part of a thing to another. That is no motion of the thing."""
    steps = np.diff(places, prepend=places[0])
    usual = median_filter(steps.real, 5) + 1j * median_filter(steps.imag, 5)
    is_hop = np.abs(steps - usual) > max(_HOP, 4 * jitter(places))
    return np.cumsum(np.where(is_hop, usual, steps))


def _is_resting(times_s: Array, paths: Places, noise: float) -> Flags:
    """The frames after which the scope still rests for a while."""
    later = np.minimum(np.searchsorted(times_s, times_s + _LEAD_S - 1e-6), len(times_s) - 1)
    return np.asarray(np.abs(paths[:, later] - paths) < noise / 2)


def _usual_error(windows: "_Windows", seen: Places, path: Places, drift: Array | None) -> Array:
    """The least mean squared error of any usual gain, beside any multiple of `drift`."""
    spread, due_spread = (windows.covariance(v, v).real for v in (seen, path))
    product = windows.covariance(seen, path)
    if drift is not None:
        scale = np.sqrt(windows.covariance(drift, drift).real + 1e-12)
        own, due = (windows.covariance(v, drift) / scale for v in (seen, path))
        spread, due_spread = spread - abs(own) ** 2, due_spread - abs(due) ** 2
        product -= own * due.conj()
    along = np.abs(product) * np.cos(np.maximum(np.abs(np.angle(product)) - _USUAL_TURN_RAD, 0))
    size = np.clip(along / (due_spread + 1e-12), *_USUAL_GAINS)
    return np.asarray(spread - 2 * size * along + size**2 * due_spread)


class _Windows:
    """Statistics over the frames from each one to the last."""

    def __init__(self, count: int) -> None:
        self.frames = np.arange(count, 0, -1)

    def covariance(self, one: Places | Array, other: Places | Array) -> Places:
        return self._mean(one * other.conj()) - self._mean(one) * self._mean(other).conj()

    def _mean(self, values: Places | Array) -> Places:
        return np.asarray(values[..., ::-1].cumsum(-1)[..., ::-1] / self.frames)
