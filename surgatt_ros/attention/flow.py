"""One optical flow from each frame to the next: the background's motion, and each instrument's.

Places and shifts are complex numbers, x + iy, in widths of the picture and from its centre.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Background, Landmark

Places = NDArray[np.complex128]

_SIZE = (160, 96)  # In pixels.
_CELLS = np.array([10, 6])  # Across and down. Each has one point of the background.
_MARGIN = np.array([0.055, 0.045])  # About them, in fractions of the picture.
_CELL = (1 - 2 * _MARGIN) / _CELLS
_GRID = _MARGIN + _CELL * (np.indices(tuple(_CELLS)).reshape(2, -1).T + 0.5)
_IN_BOX = np.mgrid[-0.3:0.3:4j, -0.3:0.3:4j].reshape(2, -1).T  # In fractions of a box.
_LUCAS_KANADE: dict[str, Any] = {"winSize": (11, 11), "maxLevel": 2, "minEigThreshold": 5e-4}
_LIT = 25  # In grey levels: above the black around the scope's circle, whose rim never moves.
_RIM = np.ones((9, 9), np.uint8)  # About a patch.
_SHADING = (15, 15)  # In pixels. What is broader is the scope's own light, which never moves.
_ALIKE = 0.6  # A patch's error, over its contrast. Mere noise gives about 1.
_MIN_POINTS = 10  # Five times what a turn, a zoom and a shift need.
_AGREEING = 1 / _SIZE[0]  # In widths: a pixel, within which half of the points must fit.
_STILL = 0.006  # Of the picture: about a pixel.
_MIN_DETAIL = 2.0  # In grey levels: a camera's noise.
_SAME_SCENE = 0.55  # The least correlation of two frames of one scene.


class Shift(NamedTuple):
    """What an instrument did between two frames, in widths."""

    own: Places
    """Each point of its box, against the background. NaN for a point that was lost."""
    camera: complex
    """The background behind it."""


class Flow:
    """Follows points of the background for as long as it can, and a few on each instrument."""

    def __init__(self) -> None:
        self._greys: tuple[Any, Any] = (None, None)
        self._detail: Any = None
        self._sum = self._rested = Background(0.0, 0.0, 1)
        self.background: Background | None = None
        """In fractions of the picture. None if the frame is too blank, or unlike the last."""
        self.is_still = False
        """Whether the background lies where it last moved to, so that a slow drift adds up."""
        self._marks, self._next_id = np.zeros((0, 3)), 1
        """The id, x and y of each point of the background."""

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        """The points of the background that were followed into the last frame."""
        return tuple(Landmark(int(n), x, y) for n, x, y in self._marks.tolist())

    def reset(self) -> None:
        """Forget the last frame, as for a new video."""
        self._greys, self._marks = (None, None), np.zeros((0, 3))

    def update(
        self, pixels: Pixels, aspect: float, instruments: Sequence[Instrument] = ()
    ) -> list[Shift]:
        """Follow the last frame's background and `instruments` into this one, of any size."""
        last, last_detail = self._greys[1], self._detail
        grey: Any = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA)
        self._greys = (last, grey)
        self._detail = cv2.addWeighted(grey, 2, cv2.blur(grey, _SHADING), -2, 128)
        if last is None:
            self._add(None)
            return []

        marks = self._one_in_each_cell()
        marks = marks[_is_lit(marks[:, 1:], last) & _is_clear_of(marks[:, 1:], instruments, aspect)]
        grid = marks[:, 1:]
        in_boxes = (_IN_BOX * one.box[2:] + one.box[:2] for one in instruments)
        starts, ends, is_alike = _follow(last_detail, self._detail, [grid, *in_boxes], aspect)
        on_grid = np.flatnonzero(is_alike[: len(grid)])
        found = ends[on_grid]
        self._marks = np.column_stack([marks[on_grid, 0], found.real, found.imag * aspect])
        self._marks[:, 1:] += 0.5
        fit = _fit(starts[on_grid], found)
        self._add(fit and (fit[1].real, fit[1].imag * aspect))

        # Where nothing fits, the camera is taken to stand still, and the points tell how surely.
        turn, shift = fit or (1, 0)
        cameras = starts * (turn - 1) + shift
        own = np.where(is_alike, ends - starts - cameras, np.nan)
        if not fit and np.isfinite(ends[: len(grid)]).sum() >= _MIN_POINTS:
            cameras += np.nanmedian(np.abs(ends - starts)[: len(grid)])
        rows = (values[len(grid) :].reshape(-1, len(_IN_BOX)) for values in (own, cameras))
        return [Shift(points, behind.mean()) for points, behind in zip(*rows, strict=True)]

    def is_cut(self) -> bool:
        """Whether the middle of the last frame is nowhere in this one. Blank ones never cut."""
        if self.background or self._greys[0] is None:
            return False
        before, now = map(_coarse_detail, self._greys)
        if min(before.std(), now.std()) < _MIN_DETAIL:
            return False
        likeness = cv2.matchTemplate(now, before[6:-6, 16:-16], cv2.TM_CCOEFF_NORMED)
        return bool(likeness.max() < _SAME_SCENE)

    def _one_in_each_cell(self) -> Any:
        """The oldest point in each cell, or else a new one in its middle."""
        cells = np.floor((self._marks[:, 1:] - _MARGIN) / _CELL).astype(int)
        is_inside = ((cells >= 0) & (cells < _CELLS)).all(1)
        filled, oldest = np.unique(cells[is_inside].dot((_CELLS[1], 1)), return_index=True)
        new = np.delete(_GRID, filled, axis=0)
        ids = (self._next_id + np.arange(len(new))) % 2**32
        self._next_id += len(new)
        return np.vstack([self._marks[is_inside][np.sort(oldest)], np.column_stack([ids, new])])

    def _add(self, step: tuple[float, float] | None) -> None:
        """Add the background's step to its sum. Without one, the next run starts."""
        x, y, run = self._sum
        self._sum = Background(x + step[0], y + step[1], run) if step else Background(0, 0, run + 1)
        self.background = self._sum if step else None
        self.is_still = bool(step) and math.dist(self._sum, self._rested) < _STILL
        if not self.is_still:
            self._rested = self._sum


def _is_lit(places: Any, grey: Any) -> Any:
    """Which of these fractions are well inside the scope's circle."""
    columns, rows = (places * _SIZE).astype(int).T
    return cv2.erode(grey, _RIM)[rows, columns] > _LIT


def _is_clear_of(places: Any, instruments: Sequence[Instrument], aspect: float) -> Any:
    """Which of these fractions are off every working end and its shaft."""
    is_clear = np.ones(len(places), bool)
    for one in instruments:
        offsets, shaft = (places - one.box[:2]) @ (1, 1j / aspect), complex(*one.shaft)
        up_shaft = np.maximum((offsets * shaft.conjugate()).real, 0) * shaft
        radius = max(one.box.width, one.box.height / aspect, one.shaft_width) / 2
        is_clear &= np.abs(offsets - up_shaft) > radius
    return is_clear


def _follow(before: Any, now: Any, places: list[Any], aspect: float) -> tuple[Places, Places, Any]:
    """Where these fractions start and end (NaN if lost), and whether each still looks alike."""
    points: Any = (np.vstack(places) * _SIZE).astype(np.float32)
    if not len(points):
        return np.empty(0, complex), np.empty(0, complex), np.empty(0, bool)
    later, found, errors = cv2.calcOpticalFlowPyrLK(before, now, points, None, **_LUCAS_KANADE)
    is_found = found[:, 0] > 0
    contrast = cv2.blur(cv2.convertScaleAbs(before, beta=-128), _LUCAS_KANADE["winSize"])
    columns, rows = np.minimum(points.astype(int), np.subtract(_SIZE, 1)).T
    errors = np.where(is_found, errors[:, 0], np.inf)  # OpenCV leaves a lost point's unset.
    is_alike = errors < _ALIKE * contrast[rows, columns]
    starts, ends = ((at / _SIZE - 0.5) @ (1, 1j / aspect) for at in (points, later))
    return starts, np.where(is_found, ends, np.nan), is_alike


def _fit(starts: Places, ends: Places) -> tuple[complex, complex] | None:
    """The turn and zoom, and the shift, that most points share: end = start * turn + shift."""
    if len(starts) < _MIN_POINTS:
        return None
    before, after = (places.view(float).reshape(-1, 2) for places in (starts, ends))
    matrix, _ = cv2.estimateAffinePartial2D(before, after, method=cv2.LMEDS, maxIters=30)
    if matrix is None:
        return None
    turn, shift = complex(*matrix[:, 0]), complex(*matrix[:, 2])
    agreeing = np.count_nonzero(np.abs(starts * turn + shift - ends) <= _AGREEING)
    return (turn, shift) if 2 * agreeing >= len(starts) else None


def _coarse_detail(grey: Any) -> Any:
    """What stays of a picture through blur and a change of light."""
    small = cv2.resize(grey, (64, 40), interpolation=cv2.INTER_AREA)
    fine, broad = (cv2.boxFilter(small, cv2.CV_32F, (side, side)) for side in (3, 25))
    return fine - broad
