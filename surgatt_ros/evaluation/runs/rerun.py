"""Runs the nodes' core objects over every frame of a recording, on the recording's own time."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import PerceptionOptions
from surgatt_ros.control.open_loop import OpenLoopArm
from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.evaluation.runs.label_scores import LabelScores
from surgatt_ros.evaluation.runs.tally import Tally, still_of
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.decoding.online import online_decoder
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar
from surgatt_ros.intent.settings import IntentOptions
from surgatt_ros.settings import nest

_ATTENTION = (
    *("frame", "time_s", "valid", "x", "y", "box_x", "box_y", "box_width", "box_height"),
    *("confidence", "reason", "content_x", "content_y", "stamp_ns"),
)
_INTENT = ("frame", "time_s", "intention", "confidence", "raw_intention", "grammatical")


class _Intent(IntentOptions, Framing):
    pass


@dataclass(frozen=True)
class Setup:
    robot: str
    parameters: Mapping[str, Mapping[str, Any]]
    """Of perception, intent and the planner."""


class OfflineRun:
    """Loads the models and checks the parameters when it is made. It plays one recording."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.perception = PerceptionOptions.parse(
            nest(setup.parameters["perception"]), "perception: Parameter"
        )
        self._intent = _Intent.parse(nest(setup.parameters["intent"]), "intent: Parameter")
        self._arm = OpenLoopArm(setup.robot, setup.parameters["planner"])
        grammar = read_grammar(Path(self._intent.grammar or bundled_grammar()))
        self._decoder = online_decoder(grammar, self._intent.exact)
        self._perception = Perception(self.perception)
        self._tracker = self._perception.tracker
        self._classifier = Classifier(self._intent, grammar.labels)
        self.tally = Tally()

    def play(self, frames: Iterable[Frame], scores: LabelScores, folder: Path) -> dict[str, Any]:
        """Write `attention.csv` and `intent.csv`, and return the figures."""
        tally, arm = self.tally, self._arm
        first_s, time_s, classified_s, label = None, 0.0, -math.inf, ""
        with (
            table_writer(folder / "attention.csv", _ATTENTION) as write_attention,
            table_writer(folder / "intent.csv", _INTENT) as write_intent,
        ):
            for frame in frames:
                time_s = frame.time_s
                first_s = time_s if first_s is None else first_s
                for cycle_s, plan in arm.run_until(time_s - first_s):
                    tally.on_status(first_s + cycle_s, plan.state, plan.cause.reason)
                    tally.on_command(first_s + cycle_s, plan.twist.tolist())
                place = (frame.number, round(time_s, 6))
                if self._intent.is_due(time_s - classified_s):
                    pixels = cut_picture(frame.image, self._intent).pixels
                    _, found = self._classifier.recognise(pixels, self._decoder, time_s)
                    classified_s, label = time_s, found.label
                    sure, is_grammatical = round(found.confidence, 5), int(found.grammatical)
                    write_intent([*place, label, sure, found.raw_label, is_grammatical])
                    arm.on_intention(label)
                    tally.on_intention(time_s, label)
                    scores.on_intention(time_s, label)
                picture = cut_picture(frame.image, self.perception)
                target, _ = self._perception.update(picture, time_s)
                seen = (round(v, 5) for v in (*target.centroid, *target.box, target.confidence))
                centre = (round(value, 5) for value in target.centre)
                write_attention(
                    [*place, int(target.valid), *seen, target.reason, *centre, frame.stamp_ns]
                )
                arm.on_observation(target)
                tally.on_target(time_s, target, partial(still_of, frame.image, target))
                scores.on_frame(frame, target, label)
        return {
            "duration_s": round(time_s - (first_s or 0.0), 2),
            **tally.summary(),
            "arm_restarts": arm.restarts,
            "robot": self._setup.robot,
            "backend": self._tracker.backend,
            "precision": self._tracker.observer.engine.precision,
            "model_sha256": self._tracker.observer.folder.digest(),
            "intent_model_sha256": self._classifier.folder.digest(),
        }
