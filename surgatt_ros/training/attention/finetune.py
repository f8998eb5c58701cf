"""Both stages on a lab's few frames, without losing what the model knew."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from surgatt_ros.attention.detections import Detection
from surgatt_ros.attention.observer import Observer
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.models import ModelFolder
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import LabelledFrame, TrainingSet
from surgatt_ros.errors import InputError
from surgatt_ros.networks.interface import EngineSettings
from surgatt_ros.training.attention.runs import train_detector, train_tracker
from surgatt_ros.training.presets import PRESETS
from surgatt_ros.training.schedule import Schedule

MIN_FRAMES = 10  # With a box. Fewer leave under two to check the result on.
_KEPT_BACK = 0.2  # Of each video's frames.
_OLD_SHARE = 0.4  # Of the new detector's weights, that stays the old one's.
_COLLAGE_SHARE = 0.2  # Of the frames, so that it goes on seeing other scenes.
_DETECTOR_TIME = 0.7  # Shares of the run's minutes.
_TRACKER_TIME = 0.05  # Finding the pairs and scoring take the rest.
_DETECTOR_EPOCHS = 20  # At most. Stronger training forgets more than it gains.
_TRACKER_EPOCHS = 4  # Likewise.
_PAIRS = 300  # For a run of five minutes or more.
_SURE_SCORE = 0.3  # Of an instrument that the old model may add to the labels.
_MIN_TO_CALIBRATE = 100  # Frames. With fewer, the old calibration is the better guess.


def keep_back(data: TrainingSet) -> TrainingSet:
    """Without a `val` split, the end of each video is one. Frames in between would flatter."""
    if not data.val:
        groups = defaultdict(list)
        for frame in data.train:  # The empty frames apart, or a long empty end would all go.
            groups[frame.video, frame.box is None].append(frame)
        kept = {f for own in groups.values() for f in own[round(len(own) * (1 - _KEPT_BACK)) :]}
        train, val = ([f for f in data.train if (f in kept) == side] for side in (False, True))
        data = replace(data, train=train, val=val)
    if _boxed(data.train + data.val) < MIN_FRAMES or not _boxed(data.val):
        raise InputError(
            f"Fine-tuning needs {MIN_FRAMES} frames with a box, and some in `val` or three in one "
            "video, to check the result on. About 100 are better."
        )
    return data


def _boxed(frames: Sequence[LabelledFrame]) -> int:
    return sum(frame.box is not None for frame in frames)


def with_all_instruments(data: TrainingSet, start: ModelFolder) -> TrainingSet:
    """Where `tools.csv` is silent on a video, the old model names its other instruments.

    They would otherwise count as background, and the new model would stop finding them.
    """
    listed = {frame.video for frame in data.train if data.tools_in(frame)}
    frames = [frame for frame in data.train if frame.video not in listed]
    observer, tools = Observer(EngineSettings(model=str(start.path))), dict(data.tools)
    for frame in tqdm(frames, "Finding instruments", unit="frame", disable=None):
        detections = observer.detect(read_image(frame.image))
        tools[frame.image.resolve()] = complete_labels(frame.box, detections)
    return replace(data, tools=tools)


def complete_labels(box: Box | None, detections: Sequence[Detection]) -> list[Tool]:
    """The labelled box with the tip and shaft that were found on it, and the graspers."""
    own, others = [], []
    for seen in (seen for seen in detections if seen.score > _SURE_SCORE):
        shape = (seen.tip, seen.shaft, seen.shaft_width) if seen.shaft_width else ()
        if box and box.is_on(seen.box):
            own.append(Tool("", box, *shape))
        elif seen.working < 0.5:
            others.append(Tool("grasper", seen.box, *shape))
    return own[:1] + others


def fine_tune(
    data: TrainingSet, start: ModelFolder, work: Path, schedule: Schedule, terms: str
) -> Path:
    """Train in `work`, resuming what is there, and return the new model's folder."""
    preset, minutes = PRESETS["fast"], schedule.minutes or 0.0
    if len(data.val) < _MIN_TO_CALIBRATE:
        data = replace(data, val=[])
    data = with_all_instruments(data, start)
    detector, tracker = work / "detector", work / "tracker"
    first = replace(schedule, epochs=_DETECTOR_EPOCHS, minutes=minutes * _DETECTOR_TIME)
    train_detector(
        *(data, detector, preset, first),
        start=start,
        pretrained="none",
        terms=terms,
        collage_share=_COLLAGE_SHARE * bool(start.manifest["detector"].get("geometry")),
        old_share=_OLD_SHARE,
    )
    second = replace(
        preset.tracker_schedule,
        epochs=_TRACKER_EPOCHS,
        minutes=minutes * _TRACKER_TIME,
        learning_rate=preset.tracker_schedule.learning_rate / 5,
        seed=schedule.seed,
        device=schedule.device,
    )
    pairs = max(16, min(_PAIRS, round(_PAIRS * minutes / 5)))
    trained = ModelFolder.open(detector, "attention")
    train_tracker(data, tracker, preset.tracker, second, start=trained, pairs=pairs, terms=terms)
    return tracker
