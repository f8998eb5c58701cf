"""How well one heatmap matches another (Eq. 17-24)."""

import numpy as np

from surgatt_ros.attention.heatmap import Map

METRICS = ("nss", "cc", "sim", "mse", "mae")
_EPSILON = 1e-8  # Against division by zero.
_SALIENT_QUANTILE = 0.95  # Eq. 23


class Truth:
    """A label's heatmap, prepared for scoring several predictions."""

    def __init__(self, heatmap: Map) -> None:
        self._values = heatmap.ravel().astype(np.float64)
        self._centred = self._values - self._values.mean()
        self._shares = _shares(self._values)
        self._salient = self._values >= np.quantile(self._values, _SALIENT_QUANTILE)

    @property
    def is_too_small(self) -> bool:
        """A map on under 5 % of the image makes every pixel salient, and any NSS zero."""
        return bool(self._salient.all())

    def score(self, heatmap: Map) -> dict[str, float]:
        """Each of METRICS, for a predicted map of the label's size."""
        values = heatmap.ravel().astype(np.float64)
        centred, difference = values - values.mean(), values - self._values
        spread = np.linalg.norm(centred)
        return {
            "nss": float(centred[self._salient].mean() / (spread / len(values) ** 0.5 + _EPSILON)),
            "cc": float(
                centred @ self._centred / (spread * np.linalg.norm(self._centred) + _EPSILON)
            ),
            "sim": float(np.minimum(_shares(values), self._shares).sum()),
            "mse": float(difference @ difference / len(values)),
            "mae": float(np.abs(difference).mean()),
        }


def _shares(values: np.ndarray) -> np.ndarray:
    total = values.sum()
    return values / (total + _EPSILON) if total > 0 else np.full_like(values, 1 / len(values))
