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
from surgatt_ros.data.tracks import track_writer
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.runs.label_scores import LabelScores
from surgatt_ros.evaluation.thumbnails import still_of
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.decoding.online import online_decoder
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar
from surgatt_ros.intent.settings import IntentOptions
from surgatt_ros.settings import nest

_INTENT = ("frame", "time_s", "intention", "confidence", "raw_intention", "grammatical")


class _Intent(IntentOptions, Framing):
    pass


@dataclass(frozen=True)
class Setup:
    """What an offline run is made of."""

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
        self._classifier = Classifier(self._intent, grammar.labels)
        self.tally = Tally()

    def play(self, frames: Iterable[Frame], scores: LabelScores, folder: Path) -> dict[str, Any]:
        """Write the tracks and `intent.csv`, and return the figures."""
        tally, arm = self.tally, self._arm
        first_s, time_s, classified_s, label = None, 0.0, -math.inf, ""
        with (
            track_writer(folder) as write_tracks,
            table_writer(folder / "intent.csv", _INTENT) as write_intent,
        ):
            for frame in frames:
                time_s = frame.time_s
                first_s = time_s if first_s is None else first_s
                for cycle_s, plan in arm.run_until(time_s - first_s):
                    tally.add_plan(first_s + cycle_s, plan)
                if self._intent.is_due(time_s - classified_s):
                    pixels = cut_picture(frame.image, self._intent).pixels
                    _, found = self._classifier.recognise(pixels, self._decoder, time_s)
                    classified_s, label = time_s, found.label
                    sure, is_grammatical = round(found.confidence, 5), int(found.grammatical)
                    when = frame.number, round(time_s, 6)
                    write_intent([*when, label, sure, found.raw_label, is_grammatical])
                    arm.on_intention(label)
                    tally.add_label("intention", time_s, label)
                    scores.on_intention(time_s, label)
                picture = cut_picture(frame.image, self.perception)
                target = self._perception.update(picture, time_s)
                write_tracks(frame.number, time_s, frame.stamp_ns, target)
                arm.on_observation(target, picture.pixels)
                tally.add_target(time_s, target, partial(still_of, frame.image, target))
                scores.on_frame(frame, target, label)
        return {
            "duration_s": round(time_s - (first_s or 0.0), 2),
            **tally.summary(),
            "robot": self._setup.robot,
            "backend": self._perception.backend,
            "precision": self._perception.observer.engine.precision,
            "model_sha256": self._perception.observer.folder.digest(),
            "intent_model_sha256": self._classifier.folder.digest(),
        }
