"""Paired comparisons, and their correction for being many."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
MIN_PAIRS = 6
"""With fewer, even differences that all point one way could be chance: 2 / 2^5 is over ALPHA.

A t-test could still reach it, but only by assuming a shape that so few pairs cannot show.
"""
_ROUNDING = 1e-9  # Of the values' size. Differences that vary by less are all the same.


class Paired(NamedTuple):
    """What pairs of values say of their difference. None is for what they cannot say."""

    pairs: int
    difference: float | None = None
    """The mean of the first values less the second."""
    low: float | None = None
    high: float | None = None
    """Its 95 % confidence interval, which is not corrected for other comparisons."""
    dz: float | None = None
    """Cohen's: the difference, in standard deviations of the differences."""
    t: float | None = None
    p: float | None = None
    """Two-sided."""


def paired(first: Sequence[float], second: Sequence[float]) -> Paired:
    """The paired t-test. Where the differences are all alike it has no answer: the sign test."""
    differences = np.subtract(first, second, dtype=float)
    if (pairs := len(differences)) < MIN_PAIRS:
        return Paired(pairs, float(differences.mean()) if pairs else None)
    mean, spread = float(differences.mean()), float(differences.std(ddof=1))
    rounding = _ROUNDING * np.abs([first, second]).max()
    if spread <= rounding:
        p = float(stats.binomtest(pairs, pairs).pvalue) if abs(mean) > rounding else 1.0
        return Paired(pairs, mean, p=p)
    test = stats.ttest_rel(first, second)
    low, high = map(float, test.confidence_interval(1 - ALPHA))
    return Paired(pairs, mean, low, high, mean / spread, float(test.statistic), float(test.pvalue))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction of those that are not None.

    The chance that any of them falls below ALPHA without a true difference is at most ALPHA.
    """
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    corrected: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        corrected[index] = highest = max(highest, min(1.0, p * (len(ranked) - rank)))
    return corrected
