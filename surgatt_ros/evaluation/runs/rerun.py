"""Runs the nodes' core objects over every frame of a recording, on the recording's own time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import PerceptionOptions
from surgatt_ros.control.open_loop import OpenLoopArm
from surgatt_ros.data.frames.framing import cut_picture
from surgatt_ros.data.frames.sources import Frame
from surgatt_ros.data.tracks import track_writer
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.runs.label_scores import LabelScores
from surgatt_ros.evaluation.runs.recogniser import Recogniser
from surgatt_ros.evaluation.runs.trial import mark_workflow
from surgatt_ros.evaluation.thumbnails import still_of
from surgatt_ros.intent.table import intent_writer
from surgatt_ros.settings import nest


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
        self._recogniser = Recogniser(setup.parameters["intent"])
        self._arm = OpenLoopArm(setup.robot, setup.parameters["planner"])
        self._perception = Perception(self.perception)
        self.tally = Tally()

    def play(self, frames: Iterable[Frame], scores: LabelScores, folder: Path) -> dict[str, Any]:
        """Write the tracks and `intent.csv`, and return the figures."""
        tally, arm, classifier = self.tally, self._arm, self._recogniser.classifier
        first_s, time_s, label = None, 0.0, ""
        with track_writer(folder) as write_tracks, intent_writer(folder) as write_intent:
            for frame in frames:
                time_s = frame.time_s
                first_s = time_s if first_s is None else first_s
                for cycle_s, plan in arm.run_until(time_s - first_s):
                    tally.add_plan(first_s + cycle_s, plan)
                picture = cut_picture(frame.image, self.perception)
                target = self._perception.update(picture, time_s)
                if workflow := self._recogniser.update(frame.image, target, time_s):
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
            "intent_model_sha256": classifier and classifier.folder.digest(),
        }
