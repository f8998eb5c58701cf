"""How many of the labelled instruments are found, and how near their tips."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from surgatt_ros.attention.spec import SAME_OBJECT_IOU
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.instruments import Instrument, Tool
from surgatt_ros.evaluation.attention.predictions import error_px


def match(
    found: Sequence[Box], labels: Sequence[Box], min_iou: float = SAME_OBJECT_IOU
) -> dict[int, int]:
    """For each found box that has one, its label. No label serves twice."""
    pairs = product(enumerate(found), enumerate(labels))
    matched: dict[int, int] = {}
    for iou, index, label in sorted(((a.iou(b), i, j) for (i, a), (j, b) in pairs), reverse=True):
        if iou >= min_iou and index not in matched and label not in matched.values():
            matched[index] = label
    return matched


def score_instruments(
    frames: Iterable[tuple[Sequence[Instrument], Sequence[Tool]]],
    min_iou: float = SAME_OBJECT_IOU,
) -> dict[str, float | None]:
    """Recall, precision and the tips' error in pixels, over each frame's findings and labels."""
    hits = reported = labelled = 0
    tips = []
    for found, tools in frames:
        matched = match([one.box for one in found], [tool.box for tool in tools], min_iou)
        hits, reported, labelled = hits + len(matched), reported + len(found), labelled + len(tools)
        for index, label in matched.items():
            if tip := tools[label].tip:
                tips.append(error_px(Box(*found[index].tip, 0, 0), Box(*tip, 0, 0)))
    return {
        "labelled": labelled,
        "recall": round(hits / labelled, 4) if labelled else None,
        "precision": round(hits / reported, 4) if reported else None,
        "tip_median_px": round(float(np.median(tips)), 2) if tips else None,
    }
