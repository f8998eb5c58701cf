"""The activity-grammar paper's Table II: each classifier, on each fold of CholecT50."""

import shutil
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from surgatt_ros.data.files.tables import table_writer
from surgatt_ros.data.labels.cholecpi import read_cholect50
from surgatt_ros.data.labels.intentions import IntentFrame, Segment, Surgery
from surgatt_ros.errors import InputError
from surgatt_ros.training.intent.recipe import IntentRecipe
from surgatt_ros.training.intent.runs import fit_network, predict
from surgatt_ros.training.loop import is_leader, process_group
from surgatt_ros.training.schedule import Schedule


class CholecPi:
    """The surgeries of a CholecT50 folder that show an intention, with their frames."""

    def __init__(self, root: Path) -> None:
        self.surgeries: list[Surgery] = []
        self.frames: list[IntentFrame] = []
        self.tools: dict[Path, list[str]] = {}
        for video in read_cholect50(root):
            if segments := [Segment(*segment) for segment in video.segments()]:
                self.surgeries.append(Surgery(video.name, str(video.fold), segments))
            for second, label in video.intentions.items():
                image = root / "videos" / video.name / f"{second:06d}.png"
                if not image.is_file():
                    raise InputError(f"{image} is missing. The table needs CholecT50's videos.")
                self.frames.append(IntentFrame(image, video.name, label, second))
                self.tools[image] = video.instruments[second]
        self.labels = sorted({frame.intention for frame in self.frames})
        if len(self.labels) < 2 or len({surgery.fold for surgery in self.surgeries}) < 2:
            raise InputError(f"{root} needs two intentions, and surgeries of two folds.")


def predict_folds(
    data: CholecPi, recipes: Mapping[str, IntentRecipe], schedule: Schedule, out: Path
) -> None:
    """Write `<out>/<name>/<video>.csv`, each by a network that has not seen that video's fold.

    A fold whose files are there is not trained again.
    """
    folds: dict[str, set[str]] = {}
    for surgery in data.surgeries:
        folds.setdefault(surgery.fold, set()).add(surgery.video)
    to_do = [
        (name, fold)
        for name in recipes
        for fold, videos in sorted(folds.items())
        if not all((out / name / f"{video}.csv").is_file() for video in videos)
    ]
    with process_group(schedule.device) as device:
        for name, fold in to_do:
            run, recipe = out / f"{name}_fold_{fold}", recipes[name]
            seen = [frame for frame in data.frames if frame.video not in folds[fold]]
            unseen = [frame for frame in data.frames if frame.video in folds[fold]]
            network, _ = fit_network(seen, data.labels, recipe, schedule, device, run)
            if is_leader():
                rows = predict(network, unseen, data.labels, recipe).tolist()
                _write(out / name, data.labels, unseen, rows)
                shutil.rmtree(run)  # Thirty checkpoints would take several gigabytes.


def _write(
    folder: Path, labels: list[str], frames: Sequence[IntentFrame], rows: list[list[float]]
) -> None:
    for video, own in groupby(zip(frames, rows, strict=True), lambda pair: pair[0].video):
        with table_writer(folder / f"{video}.csv", ("second", *labels)) as write:
            for frame, row in own:
                write([frame.second, *(f"{value:.6f}" for value in row)])
