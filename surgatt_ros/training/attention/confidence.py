"""Platt scaling: from the detector's score to the chance that the box is on the instrument."""

from collections.abc import Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.spec import log_odds
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.evaluation.attention.predictions import track_frames

_MIN_OF_EACH = 10  # Hits and misses: the usual least for a logistic fit of one slope.


def calibrate(
    model: Path, frames: Sequence[LabelledFrame], fps: float
) -> tuple[float, float] | None:
    """The slope and offset on unseen `frames`. None if they cannot determine them."""
    settings = TrackerSettings(model=str(model), backend="torch", follow_graspers=False)
    scores, hits = [], []
    for frame, result in zip(frames, track_frames(Perception(settings), frames, fps), strict=True):
        box = result.prediction.box
        scores.append([log_odds(result.output.score_of(box))])
        hits.append(frame.box is not None and frame.box.contains(box.x, box.y))
    if min(sum(hits), len(hits) - sum(hits)) < _MIN_OF_EACH:
        return None
    fitted = LogisticRegression().fit(scores, hits)
    slope, offset = round(float(fitted.coef_[0, 0]), 4), round(float(fitted.intercept_[0]), 4)
    return (slope, offset) if slope > 0 else None
