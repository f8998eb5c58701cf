"""Platt scaling: from the detector's score to the chance that the box is on the instrument."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.spec import log_odds
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.labels.attention import TrainingSet
from surgatt_ros.evaluation.attention.predictions import track_frames

_MIN_OF_EACH = 10  # Hits and misses: the usual least for a logistic fit of one slope.


def calibrate(model: Path, data: TrainingSet) -> tuple[float, float] | None:
    """The slope and offset on the `val` split. None if its frames cannot determine them."""
    settings = TrackerSettings(model=str(model), backend="torch", follow_graspers=False)
    tracked, scores, hits = track_frames(Perception(settings), data.val, data.fps), [], []
    for frame, result in zip(data.val, tracked, strict=True):
        box = result.prediction.box
        # An instrument of unknown type may well be the working one.
        right = [frame.box, *(tool.box for tool in data.tools_in(frame) if not tool.name)]
        scores.append([log_odds(result.output.score_of(box))])
        hits.append(any(other and other.contains(box.x, box.y) for other in right))
    if min(sum(hits), len(hits) - sum(hits)) < _MIN_OF_EACH:
        return None
    fitted = LogisticRegression().fit(scores, hits)
    slope, offset = round(float(fitted.coef_[0, 0]), 4), round(float(fitted.intercept_[0]), 4)
    return (slope, offset) if slope > 0 else None
