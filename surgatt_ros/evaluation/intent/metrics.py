"""Table II's metrics, as scikit-learn defines them, and those of segments and confidence."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from nltk import edit_distance
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from surgatt_ros.intent.decoding.online import UNKNOWN

_CONFIDENCE_BINS = 10


def label_metrics(truth: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    """In per cent. The macro averages are over the intentions that occur in either.

    `unknown` is a wrong answer, and no intention.
    """
    labels = sorted({*truth, *(set(predicted) - {UNKNOWN})})
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=labels, average="macro", zero_division=0
    )
    values = {
        "accuracy": accuracy_score(truth, predicted),
        "macro_precision": precision,
        "macro_recall": recall,
        "macro_f1": f1,
        "weighted_f1": f1_score(truth, predicted, average="weighted", zero_division=0),
    }
    return {name: round(100 * float(value), 2) for name, value in values.items()}


def segments_of(labels: Sequence[str]) -> list[str]:
    """One label for each run of equal ones."""
    return [label for label, _ in groupby(labels)]


def edit_score(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """100 less the edit distance between the two orders of segments, in per cent of the longer."""
    a, b = segments_of(truth), segments_of(predicted)
    return 100 * (1 - edit_distance(a, b) / max(len(a), len(b)))


def calibration_error(confidences: Sequence[float], is_right: Sequence[bool]) -> float:
    """The mean gap between confidence and accuracy, in points, over ten bins of confidence."""
    values = np.asarray(confidences)
    bins = np.minimum(values * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return round(100 * float(np.abs(np.bincount(bins, values - is_right)).sum()) / len(values), 2)


def next_labels(labels: Sequence[str]) -> list[str]:
    """For each row, the label of the segment after its own. It is empty in the last segment."""
    runs = [list(run) for _, run in groupby(labels)]
    following = [*(run[0] for run in runs[1:]), ""]
    return [label for run, label in zip(runs, following, strict=False) for _ in run]


def next_accuracy(coming: Sequence[str], foreseen: Sequence[str]) -> float:
    """In per cent, of the rows after which another segment comes."""
    right = [true == said for true, said in zip(coming, foreseen, strict=True) if true]
    return round(100 * sum(right) / max(len(right), 1), 2)
