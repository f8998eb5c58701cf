"""How a track moves: jitter, jumps and lag. Centres are in pixels at 960x540."""

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.attention.heatmap import PAPER_SIZE
from surgatt_ros.attention.tracker import JUMP_WIDTHS

Array = NDArray[np.float64]
_DENSE_S = 0.2
_LAGS_S = np.arange(0, 1.001, 0.02)


def jumps(centres: Array) -> int:
    """How often the centre moves over a tenth of the width from one frame to the next."""
    return int(
        (np.linalg.norm(np.diff(centres, axis=0), axis=1) > JUMP_WIDTHS * PAPER_SIZE[0]).sum()
    )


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
