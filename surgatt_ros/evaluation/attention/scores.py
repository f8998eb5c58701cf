"""Scores of attention methods on labelled frames. Every frame with a box counts, valid or not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, groupby
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from surgatt_ros.attention.heatmap import PAPER_SIZE, Heatmap, Map
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.evaluation.attention import motion
from surgatt_ros.evaluation.attention.predictions import (
    MAX_GAP_S,
    Prediction,
    Tracked,
    error_px,
    timeline,
)
from surgatt_ros.evaluation.attention.saliency import METRICS, Truth

_BLOCK = 10  # Neighbouring frames err together, so the bootstrap draws them together.
_RESAMPLES = 2000  # Fifty of them lie beyond each end of the interval.
_HIT_IOU = 0.5  # The usual one for recall.


def label_heatmaps(
    frames: Sequence[LabelledFrame], fps: float, size: tuple[int, int] = PAPER_SIZE
) -> Iterator[Map]:
    """The ground truth of Eq. 13-16, for each frame."""
    for _, video in groupby(frames, lambda frame: frame.video):
        heatmap, last = Heatmap(size), None
        for frame in video:
            elapsed_s = (1 if last is None else frame.frame - last) / fps
            yield heatmap.update(filter(None, [frame.box]), elapsed_s)
            last = frame.frame


def score_methods(
    frames: Sequence[LabelledFrame],
    methods: Mapping[str, Sequence[Prediction]],
    tracked: Sequence[Tracked] | None,
    fps: float,
    heatmaps: bool = True,
) -> dict[str, Any]:
    """The results, as `results.json` holds them. `tracked` is the run that has the ablations."""
    has_box = np.array([bool(frame.box) for frame in frames])
    truths = [frame.box for frame in frames if frame.box]
    true_centres = np.array(truths)[:, :2] * PAPER_SIZE
    times = np.array(timeline(frames, fps))[has_box]
    videos = np.array([frame.video for frame in frames])[has_box]
    saliency, too_small = _saliency(frames, methods, fps) if heatmaps else ({}, None)
    seen = list(compress(tracked or (), has_box))
    referenced = np.flatnonzero([result.output.had_reference for result in seen])
    results = {}
    for name, predictions in methods.items():
        boxes = [prediction.box for prediction in compress(predictions, has_box)]
        pairs = list(zip(boxes, truths, strict=True))
        errors = np.array([error_px(*pair) for pair in pairs])
        values = {"inside": np.array([truth.contains(*box[:2]) for box, truth in pairs])}
        values |= saliency.get(name, {})
        if not any(prediction.heatmap for prediction in predictions):
            values["iou"] = np.array([box.iou(truth) for box, truth in pairs])
        centres = np.array(boxes)[:, :2] * PAPER_SIZE
        results[name] = {
            **_summary(errors, values, np.ones(len(errors), bool)),
            "error_with_reference_px": _mean(errors[referenced].tolist()),
            "jitter_px": _rounded(motion.jitter_px(times, centres, true_centres, MAX_GAP_S)),
            "lag_s": _rounded(motion.lag_s(times, centres, true_centres)),
            "valid_with_box": _mean([p.valid for p in compress(predictions, has_box)]),
            "valid_when_empty": _mean([p.valid for p in compress(predictions, ~has_box)]),
            "videos": {v: _summary(errors, values, videos == v) for v in sorted(set(videos))},
        }
    return {
        "frames_with_box": len(truths),
        "frames_empty": len(frames) - len(truths),
        "frames_with_reference": len(referenced),
        "frames_too_small_for_nss": too_small,
        "recall_at_k": {str(k): _recall(seen, truths, k) for k in (1, 3, 5, 10) if seen},
        "methods": results,
    }


def bootstrap_interval(values: motion.Array) -> list[float]:
    """A 95 % interval of the mean, from a moving-block bootstrap."""
    block = min(_BLOCK, max(1, len(values) // 5))
    means = np.convolve(values, np.full(block, 1 / block), "valid")
    rng = np.random.default_rng(0)
    draws = [rng.choice(means, -(-len(values) // block)).mean() for _ in range(_RESAMPLES)]
    return np.percentile(draws, (2.5, 97.5)).round(2).tolist()


def _rounded(value: Any) -> float | None:
    return None if value is None else round(float(value), 4)


def _mean(values: list[Any]) -> float | None:
    """None if there are no values, or if one is unknown."""
    return _rounded(np.mean(values)) if values and None not in values else None


def _summary(errors: motion.Array, values: Mapping[str, Any], chosen: Any) -> dict[str, Any]:
    return {
        "frames": int(chosen.sum()),
        "error_px": round(float(errors[chosen].mean()), 2),
        "error_interval_px": bootstrap_interval(errors[chosen]),
        "median_px": round(float(np.median(errors[chosen])), 2),
        **{name: _rounded(column[chosen].mean()) for name, column in values.items()},
    }


def _recall(tracked: Sequence[Tracked], truths: Sequence[Box], k: int) -> float | None:
    tops = (result.output.proposals[:k] for result in tracked)
    best = (max(map(truth.iou, top)) for top, truth in zip(tops, truths, strict=True))
    return _mean([overlap >= _HIT_IOU for overlap in best])


def _saliency(
    frames: Sequence[LabelledFrame], methods: Mapping[str, Sequence[Prediction]], fps: float
) -> tuple[dict[str, dict[str, motion.Array]], int]:
    """Each method's metrics on each frame with a box, and how many labels are too small for NSS."""
    scores: dict[str, list[dict[str, float]]] = {name: [] for name in methods}
    maps = {name: Heatmap() for name in methods}
    elapsed = np.diff(timeline(frames, fps), prepend=0).tolist()
    too_small = 0
    labels = tqdm(label_heatmaps(frames, fps), "Scoring", len(frames), disable=None)
    for index, label in enumerate(labels):
        truth = Truth(label) if frames[index].box else None
        too_small += bool(truth and truth.is_too_small)
        for name, predictions in methods.items():
            prediction = predictions[index]
            if prediction.heatmap:
                grey = cv2.resize(read_image(prediction.heatmap, cv2.IMREAD_GRAYSCALE), PAPER_SIZE)
                heatmap = grey.astype(np.float32) / np.float32(255)
            else:
                boxes = [prediction.box] if prediction.box.width else []
                heatmap = maps[name].update(boxes, elapsed[index])
            if truth:
                scores[name].append(truth.score(heatmap))
    columns = {
        name: {m: np.array([row[m] for row in rows]) for m in METRICS}
        for name, rows in scores.items()
    }
    return columns, too_small
