"""How a track moves: jitter and lag. Centres are in pixels at 960x540."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
_DENSE_S = 0.2  # Between labels that are further apart, a path cannot be interpolated.
_LAGS_S = np.arange(0, 1.001, 0.02)


def jitter_px(times_s: Array, centres: Array, truth: Array, max_gap_s: float) -> float | None:
    """The mean motion between neighbouring frames that the label does not share."""
    steps = np.diff(centres - truth, axis=0)[np.diff(times_s) <= max_gap_s]
    return float(np.linalg.norm(steps, axis=1).mean()) if len(steps) else None


def lag_s(times_s: Array, centres: Array, truth: Array) -> float | None:
    """The delay, up to 1 s, at which the label best explains the track. It needs dense labels."""
    run_starts = np.append(True, np.diff(times_s) > _DENSE_S)
    usable = times_s - np.maximum.accumulate(np.where(run_starts, times_s, -np.inf)) >= _LAGS_S[-1]
    if not usable.any():
        return None

    def misfit(lag: float) -> float:
        earlier = np.stack([np.interp(times_s[usable] - lag, times_s, axis) for axis in truth.T], 1)
        return float(np.linalg.norm(centres[usable] - earlier, axis=1).mean())

    return float(min(_LAGS_S, key=misfit))
