"""The former place of `LabelScores`."""

from surgatt_ros.evaluation.runs.label_scores import LabelScores

__all__ = ["LabelScores"]
