"""The trocar, as the point nearest to the shaft in every hand-guided pose."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.errors import InputError

_MIN_DIRECTIONS = 12  # Four for each of the point's coordinates.
_STEP_RAD = math.radians(1)  # So that a pause weighs no more than a moment.
_CELL_RAD = math.radians(3)  # Nearer poses share their play, and count as one measurement.
_MIN_SPREAD_RAD = math.radians(5)  # RMS. There the depth errs by 11 times the play.
_PLAY_M = 0.001  # Of a shaft in its cannula. The point must be known as well as this.
_STRAY_M = 4 * _PLAY_M  # A pose that misses the point by more was not in the trocar.
_MAX_STRAY_SHARE = 0.2  # As when the scope is put in and taken out during the recording.
_INSERTION_M = (0.005, 0.4)  # Any depth that insertion_range_m could hold.
_MORE = "With the scope in the trocar, circle it widely, 15° or more to every side."


@dataclass(frozen=True)
class TrocarFit:
    """The trocar in the base frame, in metres, and how well the poses give it."""

    point: Array
    axis: Array
    """The middle of the directions in which the shaft pointed."""
    residuals_m: Array
    """From the point to the shaft, in each pose that was used."""
    rms_m: float
    strays: int
    """Poses that were left out, because the scope was not in the trocar."""
    spread_rad: float
    """The RMS tilt of the shaft from its mean direction."""
    uncertainty_m: float
    """One standard deviation, in the direction that is least determined."""
    insertion_m: tuple[float, float]
    """The least and the greatest."""


def nearest_point(tips: list[Tip], losses: Iterable[str] = ()) -> tuple[Array, Array]:
    """The point nearest to all these shafts, and its distance from each, in metres.

    Each of SciPy's robust `losses` then refines it in turn.
    """
    across = np.vstack([tip.rotation.T[:2] for tip in tips])
    levels = np.concatenate([tip.offset(np.zeros(3)) for tip in tips])
    point = np.linalg.lstsq(across, levels, rcond=None)[0]
    for loss in losses:
        point = least_squares(lambda x: across @ x - levels, point, loss=loss, f_scale=_PLAY_M).x
    return point, np.hypot(*(across @ point - levels).reshape(-1, 2).T)


def fit_trocar(tips: Iterable[Tip]) -> TrocarFit:
    """Raises InputError if the poses do not determine a point."""
    poses = _thinned(tips)
    _check_spread(poses)
    _, distances = nearest_point(poses, ("soft_l1", "cauchy"))
    near = distances < _STRAY_M
    if near.mean() < 1 - _MAX_STRAY_SHARE or _rms(distances[near]) > 2 * _PLAY_M:
        raise InputError(
            f"The shaft misses the best point by {_rms(distances) * 1e3:.1f} mm RMS, so it did not "
            "pivot about one. Keep the scope in the trocar and the trocar still, and check that "
            "the robot file's tip_offset_m and tip_offset_rpy_rad put z along the real shaft."
        )
    used = [tip for tip, is_near in zip(poses, near, strict=True) if is_near]
    spread, directions = _check_spread(used)
    point, residuals = nearest_point(used)
    uncertainty = _rms(residuals) / math.sqrt(2 * len(directions)) / math.sin(spread)
    if uncertainty > _PLAY_M:
        raise InputError(f"The trocar's depth is uncertain by {uncertainty * 1e3:.1f} mm. {_MORE}")
    depths = [tip.insertion(point) for tip in used]
    if not _INSERTION_M[0] < np.median(depths) < _INSERTION_M[1]:
        raise InputError(
            f"The tip would be {np.median(depths) * 1e3:.0f} mm past the trocar. Pivot about the "
            "trocar and not the tip, and check the scope's length in the robot file."
        )
    strays, insertion = len(poses) - len(used), (min(depths), max(depths))
    axis = directions.sum(0) / np.linalg.norm(directions.sum(0))
    return TrocarFit(
        point, axis, residuals, _rms(residuals), strays, spread, uncertainty, insertion
    )


def _thinned(tips: Iterable[Tip]) -> list[Tip]:
    kept: list[Tip] = []
    for tip in tips:
        if not kept or tip.shaft @ kept[-1].shaft < math.cos(_STEP_RAD):
            kept.append(tip)
    return kept


def _check_spread(poses: list[Tip]) -> tuple[float, Array]:
    """The RMS tilt, and the different directions."""
    shafts = np.array([tip.shaft for tip in poses]).reshape(-1, 3)
    apart = shafts[:0]
    for shaft in shafts:
        if (apart @ shaft < math.cos(_CELL_RAD)).all():
            apart = np.vstack([apart, shaft])
    if len(apart) < _MIN_DIRECTIONS:
        raise InputError(
            f"The shaft pointed in {len(apart)} different directions, and the fit needs "
            f"{_MIN_DIRECTIONS}. {_MORE}"
        )
    along = np.linalg.eigvalsh(shafts.T @ shafts / len(shafts))[-1]
    spread = math.acos(math.sqrt(min(along, 1.0)))
    if spread < _MIN_SPREAD_RAD:
        raise InputError(
            f"The shaft tilted by {math.degrees(spread):.1f}° RMS, which leaves the trocar's depth "
            f"open. {_MORE}"
        )
    return spread, apart


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(np.square(values)))
