"""Every instrument in one frame, from the detector's anchors."""

import math
from typing import Any, NamedTuple

import numpy as np

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import stretched

_MIN_SCORE = 0.1
_MAX_INSTRUMENTS = 6
_MAX_ANCHORS = 96
_VOTER_SCORE = 0.02
_VOTE_IOU = 0.5
_SAME_IOU, _SAME_COVERED, _MIN_PART = 0.35, 0.65, 0.25
_PARALLEL, _ASIDE, _FAN = 0.93, 0.6, 0.06


class Sighting(NamedTuple):
    """The fields mean what Instrument's do."""

    box: Box
    score: float
    working: float
    """The share of the score that is for a type which outranks a grasper."""
    tip: tuple[float, float]
    shaft: tuple[float, float] = (0.0, 0.0)
    shaft_width: float = 0.0


def find_sightings(anchors: Any, seen_at: tuple[int, int], size: tuple[int, ...]) -> list[Sighting]:
    """Best first, each the mean of the anchors that agree on it.

    `anchors` are AttentionNetwork's, in the pixels of `seen_at`. The frame itself has `size`.
    """
    scores = anchors[:, 4] + anchors[:, 5]
    order = np.flatnonzero(scores > _VOTER_SCORE)
    order = order[np.argsort(-scores[order])[:_MAX_ANCHORS]]
    rows, scores = anchors[order], scores[order]
    low, high = rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2
    areas, free = rows[:, 2] * rows[:, 3] + 1e-6, scores >= _MIN_SCORE
    found: list[Sighting] = []
    while len(found) < _MAX_INSTRUMENTS and free.any():
        best = free.argmax()
        sides = np.maximum(np.minimum(high, high[best]) - np.maximum(low, low[best]), 0)
        shared = sides[:, 0] * sides[:, 1]
        ious = shared / (areas + areas[best] - shared)
        # A box in a far larger one is another instrument, such as a grasper on a bag.
        is_part = shared > _SAME_COVERED * np.minimum(areas, areas[best])
        free &= (ious < _SAME_IOU) & ~(is_part & (areas > _MIN_PART * areas[best]))
        votes = scores * (ious > _VOTE_IOU)
        free[best], votes[best] = False, scores[best]
        mean = (votes @ rows / votes.sum()).tolist()
        seen = _sighting(mean, min(1.0, float(scores[best])), seen_at, size)
        if not any(_is_on_shaft(seen, other, size[0] / size[1]) for other in found):
            found.append(seen)
    return found


def _is_on_shaft(seen: Sighting, other: Sighting, aspect: float) -> bool:
    """Whether both point the same way along one line, as two parts of one instrument do."""
    (x, y), (right, down) = other.shaft, np.subtract(seen.box[:2], other.box[:2]) / (1, aspect)
    is_parallel = x * seen.shaft[0] + y * seen.shaft[1] > _PARALLEL
    aside, along = abs(x * down - y * right), abs(x * right + y * down)
    return bool(is_parallel and aside < _ASIDE * other.shaft_width + _FAN * along)


def _sighting(
    row: list[float], score: float, seen_at: tuple[int, int], size: tuple[int, ...]
) -> Sighting:
    width, height = seen_at
    box = Box(row[0] / width, row[1] / height, row[2] / width, row[3] / height).inside()
    working = row[4] / (row[4] + row[5])
    if len(row) == 6:
        return Sighting(box, score, working, box[:2])
    x, y, shaft_x, shaft_y, log_width = row[6:]
    length = math.hypot(shaft_x, shaft_y) + 1e-9
    matrix = (size[0] / width, 0), (0, size[1] / height)
    shaft, thickness = stretched((shaft_x / length, shaft_y / length), math.exp(log_width), matrix)
    tip = min(1.0, max(0.0, x / width)), min(1.0, max(0.0, y / height))
    return Sighting(box, score, working, tip, shaft, thickness / size[0])
