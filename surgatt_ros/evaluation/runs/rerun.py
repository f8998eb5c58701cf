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
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.data.observation import Observation
from surgatt_ros.data.tracks import track_writer
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.runs.label_scores import LabelScores
from surgatt_ros.evaluation.runs.trial import mark_workflow
from surgatt_ros.evaluation.thumbnails import still_of
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.decoding.online import online_decoder
from surgatt_ros.intent.instruments import InstrumentReader, Workflow
from surgatt_ros.intent.settings import IntentOptions
from surgatt_ros.intent.table import intent_writer
from surgatt_ros.settings import nest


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
        grammar = self._intent.read_grammar()
        self._decoder = online_decoder(grammar, self._intent.exact)
        self._perception = Perception(self.perception)
        self._instruments, self._classified_s = InstrumentReader(self._intent), -math.inf
        has_classifier = self._intent.has_classifier
        self._classifier = Classifier(self._intent, grammar.labels) if has_classifier else None
        self.tally = Tally()

    def play(self, frames: Iterable[Frame], scores: LabelScores, folder: Path) -> dict[str, Any]:
        """Write the tracks and `intent.csv`, and return the figures."""
        tally, arm = self.tally, self._arm
        first_s, time_s, label = None, 0.0, ""
        with track_writer(folder) as write_tracks, intent_writer(folder) as write_intent:
            for frame in frames:
                time_s = frame.time_s
                first_s = time_s if first_s is None else first_s
                for cycle_s, plan in arm.run_until(time_s - first_s):
                    tally.add_plan(first_s + cycle_s, plan)
                picture = cut_picture(frame.image, self.perception)
                target = self._perception.update(picture, time_s)
                if workflow := self._recognise(frame, target):
                    write_intent(frame.number, time_s, workflow)
                    arm.on_intention(label := workflow.step.label)
                    tally.add_label("intention", time_s, label)
                    mark_workflow(tally, time_s, workflow.phase.label, workflow.step.unexpected)
                    scores.on_intention(time_s, label)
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
            "intent_model_sha256": self._classifier and self._classifier.folder.digest(),
        }

    def _recognise(self, frame: Frame, seen: Observation) -> Workflow | None:
        """A new answer, if one is due. The step is the classifier's, if there is one."""
        is_new = self._instruments.update(seen.instruments, frame.time_s)
        if not self._classifier:
            return self._instruments.latest if is_new else None
        if not self._intent.is_due(frame.time_s - self._classified_s):
            return None
        pixels, self._classified_s = cut_picture(frame.image, self._intent).pixels, frame.time_s
        _, step = self._classifier.recognise(pixels, self._decoder, frame.time_s)
        return self._instruments.latest._replace(step=step)
