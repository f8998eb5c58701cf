"""Scores an offline run against labels. It keeps the labelled frames' results, and no others."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import name_key
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.data.labels.frame_labels import FrameLabel, FrameLabels
from surgatt_ros.data.labels.intentions import Surgery
from surgatt_ros.data.observation import Observation
from surgatt_ros.evaluation.attention.predictions import Prediction, error_px
from surgatt_ros.evaluation.attention.scores import score_methods
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.thumbnails import still_of

_MILLISECONDS = 1000  # Frames are scored on this grid, since a bag's need not be evenly spaced.


class _Match(NamedTuple):
    distance: float
    time_s: float
    prediction: Prediction
    intention: str


class LabelScores:
    """Matches labels to frames, and adds them to the tally's timeline and worst moments."""

    def __init__(
        self, tally: Tally, labels: FrameLabels | None, segments: Surgery | None, fps: float
    ) -> None:
        self._tally, self._labels, self._segments, self._fps = tally, labels, segments, fps
        self._matches: dict[FrameLabel, _Match] = {}
        self._intentions: list[tuple[str, str]] = []

    def on_intention(self, time_s: float, intention: str) -> None:
        """Compare a decoded intention with the segment that covers its time."""
        if self._segments and (truth := self._segments.intention_at(time_s)):
            self._intentions.append((name_key(truth), name_key(intention)))
            self._tally.add_label("labelled intention", time_s, name_key(truth))

    def on_frame(self, frame: Frame, target: Observation, intention: str) -> None:
        """Keep the results for each label to which this frame is the nearest so far."""
        tally, box = self._tally, Box(*target.box)
        for label, distance in self._labels.near(frame, self._fps) if self._labels else ():
            if label in self._matches and self._matches[label].distance <= distance:
                continue
            prediction = Prediction(box, target.valid)
            self._matches[label] = _Match(distance, frame.time_s, prediction, name_key(intention))
            if label.intention:
                tally.add_label("labelled intention", frame.time_s, label.intention)
            if label.box:
                picture = partial(still_of, frame.image, target, label.box)
                tally.add_number("error_px", frame.time_s, error_px(box, label.box), picture)

    def summary(self, heatmaps: bool) -> dict[str, Any]:
        """The figures that the labels suffice for. `heatmaps` adds the saliency metrics."""
        results: dict[str, Any] = {}
        matches = sorted(self._matches.items(), key=lambda item: item[1].time_s)
        if self._labels:
            unmatched = len(self._labels.labels) - len(matches)
            results["labels"] = {"matched": len(matches), "unmatched": unmatched}
        if any(label.box for label, _ in matches):
            frames = [
                LabelledFrame(Path(), "", round(match.time_s * _MILLISECONDS), label.box)
                for label, match in matches
            ]
            predictions = {"": [match.prediction for _, match in matches]}
            scores = score_methods(frames, predictions, None, _MILLISECONDS, heatmaps)["methods"]
            dropped = ("videos", "error_with_reference_px")
            results["attention"] = {k: v for k, v in scores[""].items() if k not in dropped}
        pairs = self._intentions or [(a.intention, b.intention) for a, b in matches if a.intention]
        if pairs:
            from surgatt_ros.evaluation.intent.metrics import edit_score, label_metrics

            truth, decoded = zip(*pairs, strict=True)
            results["intention"] = {
                "frames": len(pairs),
                **label_metrics(truth, decoded),
                "edit_score": round(edit_score(truth, decoded), 2),
            }
        return results
