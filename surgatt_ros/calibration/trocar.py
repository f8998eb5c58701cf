"""The trocar, as the point nearest to the shaft in every hand-guided pose."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.errors import InputError

MIN_DIRECTIONS = 12
_STEP_RAD = math.radians(1)  # So that a pause weighs no more than a moment.
_CELL_RAD = math.radians(3)  # Nearer poses share their play, and count as one measurement.
_MIN_SPREAD_RAD = math.radians(5)
_PLAY_M = 0.001
_STRAY_M = 0.004
_MAX_STRAY_SHARE = 0.2
_MAX_RESIDUAL_M = 0.002
_MAX_UNCERTAINTY_M = 0.001
_INSERTION_M = (0.005, 0.4)
_MORE = "With the scope in the trocar, circle it widely, 15° or more to every side."


@dataclass(frozen=True)
class TrocarFit:
    point: Array
    axis: Array
    """The middle of the directions in which the shaft pointed."""
    residuals_m: Array
    """From the point to the shaft, in each pose that was used."""
    strays: int
    """Poses that were left out, because the scope was not in the trocar."""
    spread_rad: float
    """The RMS tilt of the shaft from its mean direction."""
    uncertainty_m: float
    """One standard deviation, in the direction that is least determined."""
    insertion_m: tuple[float, float]

    @property
    def rms_m(self) -> float:
        return _rms(self.residuals_m)


def fit_trocar(tips: Iterable[Tip]) -> TrocarFit:
    """Raises InputError if the poses do not determine a point."""
    poses = _thinned(tips)
    _check_spread(poses)
    positions = np.array([tip.position for tip in poses])
    across = np.array([tip.rotation[:, :2].T for tip in poses])

    def offsets(point: Array, which: Any) -> Array:
        return np.einsum("nij,nj->ni", across[which], positions[which] - point).ravel()

    everything = slice(None)
    rough = least_squares(
        offsets, positions.mean(0), loss="soft_l1", f_scale=_PLAY_M, args=[everything]
    )
    rough = least_squares(offsets, rough.x, loss="cauchy", f_scale=_PLAY_M, args=[everything])
    distances = np.hypot(*rough.fun.reshape(-1, 2).T)
    near = distances < _STRAY_M
    if near.mean() < 1 - _MAX_STRAY_SHARE or _rms(distances[near]) > _MAX_RESIDUAL_M:
        raise InputError(
            f"The shaft misses the best point by {_rms(distances) * 1e3:.1f} mm RMS, so it did not "
            "pivot about one. Keep the scope in the trocar and the trocar still, and check that "
            "the robot file's tip_offset_m and tip_offset_rpy_rad put z along the real shaft."
        )
    used = [tip for tip, is_near in zip(poses, near, strict=True) if is_near]
    spread, directions = _check_spread(used)
    fit = least_squares(offsets, rough.x, args=[near])
    residuals = np.hypot(*fit.fun.reshape(-1, 2).T)
    uncertainty = _rms(residuals) / math.sqrt(2 * len(directions)) / math.sin(spread)
    if uncertainty > _MAX_UNCERTAINTY_M:
        raise InputError(f"The trocar's depth is uncertain by {uncertainty * 1e3:.1f} mm. {_MORE}")
    depths = [tip.insertion(fit.x) for tip in used]
    if not _INSERTION_M[0] < np.median(depths) < _INSERTION_M[1]:
        raise InputError(
            f"The tip would be {np.median(depths) * 1e3:.0f} mm past the trocar. Pivot about the "
            "trocar and not the tip, and check the scope's length in the robot file."
        )
    strays = len(poses) - len(used)
    axis = directions.sum(0) / np.linalg.norm(directions.sum(0))
    insertion = (min(depths), max(depths))
    return TrocarFit(fit.x, axis, residuals, strays, spread, uncertainty, insertion)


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
    if len(apart) < MIN_DIRECTIONS:
        raise InputError(
            f"The shaft pointed in {len(apart)} different directions, and the fit needs "
            f"{MIN_DIRECTIONS}. {_MORE}"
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
