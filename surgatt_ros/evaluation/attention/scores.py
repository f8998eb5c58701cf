"""Scores of attention methods on labelled frames. Every frame with a box counts, valid or not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from surgatt_ros.attention.heatmap import PAPER_SIZE, Heatmap, Map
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
_RESAMPLES = 2000
_HIT_IOU = 0.5


def label_heatmaps(
    frames: Sequence[LabelledFrame], fps: float, size: tuple[int, int] = PAPER_SIZE
) -> Iterator[Map]:
    """The ground truth of Eq. 13-16, for each frame."""
    for _, video in groupby(frames, lambda frame: frame.video):
        heatmap, last = Heatmap(size), None
        for frame in video:
            yield heatmap.update(
                filter(None, [frame.box]), (1 if last is None else frame.frame - last) / fps
            )
            last = frame.frame


def score_methods(
    frames: Sequence[LabelledFrame],
    methods: Mapping[str, Sequence[Prediction]],
    tracked: Sequence[Tracked] | None,
    fps: float,
    heatmaps: bool = True,
) -> dict[str, Any]:
    """The results, as `results.json` holds them. `tracked` is the run that has the ablations."""
    boxed = [index for index, frame in enumerate(frames) if frame.box]
    truths = [frame.box for frame in frames if frame.box]
    times = np.array(timeline(frames, fps))[boxed]
    videos = np.array([frames[index].video for index in boxed])
    saliency, too_small = _saliency(frames, methods, fps) if heatmaps else ({}, None)
    referenced = np.array([bool(tracked and tracked[index].had_reference) for index in boxed])
    results = {}
    for name, predictions in methods.items():
        pairs = [
            (predictions[index].box, truth) for index, truth in zip(boxed, truths, strict=True)
        ]
        errors = np.array([error_px(*pair) for pair in pairs])
        values = {
            "inside": np.array([truth.contains(*box[:2]) for box, truth in pairs]),
            **saliency.get(name, {}),
        }
        if not any(prediction.heatmap for prediction in predictions):
            values["iou"] = np.array([box.iou(truth) for box, truth in pairs])
        centres, true_centres = (
            np.array(boxes)[:, :2] * PAPER_SIZE for boxes in zip(*pairs, strict=True)
        )
        results[name] = {
            **_summary(errors, values, np.ones(len(errors), bool)),
            "error_with_reference_px": _rounded(
                errors[referenced].mean() if referenced.any() else None
            ),
            "jitter_px": _rounded(motion.jitter_px(times, centres, true_centres, MAX_GAP_S)),
            "lag_s": _rounded(motion.lag_s(times, centres, true_centres)),
            **_validity(frames, predictions),
            "videos": {
                video: _summary(errors, values, videos == video) for video in sorted(set(videos))
            },
        }
    recall = {}
    for k in (1, 3, 5, 10) if tracked else ():
        assert tracked
        best = [
            max(map(t.iou, tracked[i].observation.proposals[:k]))
            for i, t in zip(boxed, truths, strict=True)
        ]
        recall[str(k)] = _rounded(np.mean(np.array(best) >= _HIT_IOU))
    return {
        "frames_with_box": len(boxed),
        "frames_empty": len(frames) - len(boxed),
        "frames_with_reference": int(referenced.sum()),
        "frames_too_small_for_nss": too_small,
        "recall_at_k": recall,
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


def _summary(errors: motion.Array, values: Mapping[str, Any], chosen: Any) -> dict[str, Any]:
    return {
        "frames": int(chosen.sum()),
        "error_px": round(float(errors[chosen].mean()), 2),
        "error_interval_px": bootstrap_interval(errors[chosen]),
        "median_px": round(float(np.median(errors[chosen])), 2),
        **{name: _rounded(column[chosen].mean()) for name, column in values.items()},
    }


def _validity(frames: Sequence[LabelledFrame], predictions: Sequence[Prediction]) -> dict[str, Any]:
    shares = {}
    for name, has_box in (("valid_with_box", True), ("valid_when_empty", False)):
        flags = [
            p.valid for f, p in zip(frames, predictions, strict=True) if bool(f.box) == has_box
        ]
        shares[name] = _rounded(
            np.mean(np.array(flags, float)) if flags and None not in flags else None
        )
    return shares


def _saliency(
    frames: Sequence[LabelledFrame], methods: Mapping[str, Sequence[Prediction]], fps: float
) -> tuple[dict[str, dict[str, motion.Array]], int]:
    """Each method's metrics on each frame with a box, and how many labels are too small for NSS."""
    scores: dict[str, list[dict[str, float]]] = {name: [] for name in methods}
    maps = {name: Heatmap() for name in methods}
    elapsed = np.diff(timeline(frames, fps), prepend=0).tolist()
    too_small = 0
    for index, label in enumerate(
        tqdm(label_heatmaps(frames, fps), "Scoring", len(frames), disable=None)
    ):
        truth = Truth(label) if frames[index].box else None
        too_small += bool(truth and truth.is_too_small)
        for name, predictions in methods.items():
            prediction = predictions[index]
            if prediction.heatmap:
                grey = cv2.resize(read_image(prediction.heatmap, cv2.IMREAD_GRAYSCALE), PAPER_SIZE)
                heatmap = grey.astype(np.float32) / np.float32(255)
            else:
                heatmap = maps[name].update(
                    [prediction.box] if prediction.box.width else [], elapsed[index]
                )
            if truth:
                scores[name].append(truth.score(heatmap))
    columns = {
        name: {m: np.array([row[m] for row in rows]) for m in METRICS}
        for name, rows in scores.items()
    }
    return columns, too_small
