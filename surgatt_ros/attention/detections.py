"""Every instrument in one frame, from the detector's anchors."""

import math
from typing import Any, NamedTuple

import numpy as np

from surgatt_ros.attention.spec import AttentionSpec
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import UNKNOWN, stretched

_MIN_SCORE = 0.1  # Of an instrument's best anchor.
_VOTER_SCORE = 0.02  # Of an anchor that helps to place one.
_VOTE_IOU = 0.5  # With the best anchor, to help.
_MAX_INSTRUMENTS = 6  # More than an operation has ports.
_MAX_ANCHORS = 96  # Sixteen for each. This bounds a frame's time.
_SAME_IOU = 0.35  # Two boxes that overlap more are one instrument,
_SAME_COVERED = 0.65  # as are two that share this much of the smaller,
_MIN_PART = 0.25  # unless it has under this share of the other's area, as a grasper on a bag has.
_PARALLEL = 0.93  # The cosine of 22°: two shafts that are one,
_ASIDE = 0.6  # if they are also within this many of their widths of one line,
_FAN = 0.06  # give or take this many radians.


class Detection(NamedTuple):
    """An instrument in one frame. The fields mean what Instrument's do."""

    box: Box
    score: float
    working: float
    """The share of the score that is for a type which outranks a grasper."""
    tip: tuple[float, float]
    shaft: tuple[float, float] = (0.0, 0.0)
    shaft_width: float = 0.0
    type: str = UNKNOWN


def find_detections(
    anchors: Any, classes: Any, spec: AttentionSpec, aspect: float
) -> list[Detection]:
    """Best first, each the mean of the anchors that agree on it.

    `anchors` and `classes` are AttentionNetwork's. `aspect` is the unstretched frame's.
    """
    scores = anchors[:, 4] + anchors[:, 5]
    order = np.flatnonzero(scores > _VOTER_SCORE)
    order = order[np.argsort(-scores[order])[:_MAX_ANCHORS]]
    rows, scores = anchors[order], scores[order]
    low, high = rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2
    areas, free = rows[:, 2] * rows[:, 3] + 1e-6, scores >= _MIN_SCORE
    found: list[Detection] = []
    while len(found) < _MAX_INSTRUMENTS and free.any():
        best = free.argmax()
        sides = np.maximum(np.minimum(high, high[best]) - np.maximum(low, low[best]), 0)
        shared = sides[:, 0] * sides[:, 1]
        ious = shared / (areas + areas[best] - shared)
        is_part = shared > _SAME_COVERED * np.minimum(areas, areas[best])
        free &= (ious < _SAME_IOU) & ~(is_part & (areas > _MIN_PART * areas[best]))
        votes = scores * (ious > _VOTE_IOU)
        free[best], votes[best] = False, scores[best]
        mean = (votes @ rows / votes.sum()).tolist()
        seen = _detection(mean, min(1.0, float(scores[best])), spec.input_size, aspect)
        if not any(_is_on_shaft(seen, other, aspect) for other in found):
            found.append(seen._replace(type=spec.type_of(int(classes[order[best]]))))
    return found


def _is_on_shaft(seen: Detection, other: Detection, aspect: float) -> bool:
    """Whether both point the same way along one line, as two parts of one instrument do."""
    x, y = other.shaft
    right, down = seen.box.x - other.box.x, (seen.box.y - other.box.y) / aspect
    is_parallel = x * seen.shaft[0] + y * seen.shaft[1] > _PARALLEL
    aside, along = abs(x * down - y * right), abs(x * right + y * down)
    return is_parallel and aside < _ASIDE * other.shaft_width + _FAN * along


def _detection(row: list[float], score: float, size: tuple[int, int], aspect: float) -> Detection:
    """From an anchor's row, in the pixels of an input of `size`."""
    width, height = size
    box = Box(row[0] / width, row[1] / height, row[2] / width, row[3] / height).inside()
    working = row[4] / (row[4] + row[5])
    if len(row) == 6:
        return Detection(box, score, working, box[:2])
    x, y, shaft_x, shaft_y, log_width = row[6:]
    length = math.hypot(shaft_x, shaft_y) + 1e-9
    to_widths = (1 / width, 0), (0, 1 / height / aspect)
    shaft = stretched((shaft_x / length, shaft_y / length), math.exp(log_width), to_widths)
    tip = min(1.0, max(0.0, x / width)), min(1.0, max(0.0, y / height))
    return Detection(box, score, working, tip, *shaft)
