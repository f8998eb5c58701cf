"""What each method says about each labelled frame: our models, baselines, and others' files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from surgatt_ros.attention.heatmap import PAPER_SIZE, centroid
from surgatt_ros.attention.observer import NetworkOutput
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.files.tables import read_table
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.images import numbered_files, read_image
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.attention import kalman

MAX_GAP_S = TrackerSettings().max_gap_s
CENTRE_BOX = Box(0.5, 0.5, 0.2, 0.27)
"""The image's centre, with about the size of an instrument's tip."""
_BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")


@dataclass(frozen=True)
class Prediction:
    """One method's answer for one frame."""

    box: Box
    valid: bool | None = None
    """None for a method that does not judge that."""
    heatmap: Path | None = None
    """Where a method gives its own map. Its box then has a centre and no size."""


@dataclass(frozen=True)
class Tracked:
    """The tracker's run over one frame."""

    prediction: Prediction
    output: NetworkOutput
    instruments: Sequence[Instrument] = ()


def error_px(a: Box, b: Box) -> float:
    """Between two boxes' centres, in pixels at 960x540."""
    return math.hypot((a.x - b.x) * PAPER_SIZE[0], (a.y - b.y) * PAPER_SIZE[1])


def timeline(frames: Sequence[LabelledFrame], fps: float) -> list[float]:
    """One rising clock for a split, with a long gap between videos."""
    times, offset = [0.0], 0.0
    for before, frame in zip([None, *frames], frames, strict=False):
        if before is None or before.video != frame.video:
            offset = times[-1] + 100 - frame.frame / fps
        times.append(offset + frame.frame / fps)
    return times[1:]


def track_frames(
    perception: Perception, frames: Sequence[LabelledFrame], fps: float
) -> list[Tracked]:
    """Run the tracker as it runs live: in order, and with no sight of the labels."""
    results, video = [], None
    for frame in tqdm(frames, "Tracking", unit="frame", disable=None):
        if frame.video != video:
            perception.reset()
            video = frame.video
        seen = perception.update(cut_picture(read_image(frame.image), Framing()), frame.frame / fps)
        prediction = Prediction(Box(*seen.box), seen.valid)
        results.append(Tracked(prediction, perception.output, seen.instruments))
    return results


def _filtered(
    tracked: Sequence[Tracked], times_s: list[float], settings: kalman.KalmanSettings
) -> list[Box]:
    tops = [result.output.proposals[0] for result in tracked]
    scores = [result.output.scores[0] for result in tracked]
    return kalman.smooth(times_s, tops, scores, settings, MAX_GAP_S)


def tune_kalman(
    frames: Sequence[LabelledFrame], tracked: Sequence[Tracked], fps: float
) -> kalman.KalmanSettings:
    """The filter's settings that err least on these frames."""

    def total_error(settings: kalman.KalmanSettings) -> float:
        pairs = zip(_filtered(tracked, timeline(frames, fps), settings), frames, strict=True)
        return sum(error_px(box, frame.box) for box, frame in pairs if frame.box)

    return min(kalman.GRID, key=total_error)


def ablations(
    frames: Sequence[LabelledFrame],
    tracked: Sequence[Tracked],
    fps: float,
    tuned: kalman.KalmanSettings | None,
) -> dict[str, list[Prediction]]:
    """Table 3's rows and the two plain baselines, all from the proposals of one run."""
    seen = [result.output for result in tracked]
    pairs = [
        (o.proposals, frame.box or o.proposals[0]) for o, frame in zip(seen, frames, strict=True)
    ]
    rows = {
        "image centre": [CENTRE_BOX] * len(frames),
        "top-1": [o.proposals[0] for o in seen],
        **({"top-1, Kalman": _filtered(tracked, timeline(frames, fps), tuned)} if tuned else {}),
        "oracle, least error": [min(boxes, key=partial(error_px, truth)) for boxes, truth in pairs],
        "oracle, best IoU": [max(boxes, key=truth.iou) for boxes, truth in pairs],
        "rerank only": [o.proposals[o.chosen] for o in seen],
    }
    return {name: [Prediction(box) for box in boxes] for name, boxes in rows.items()}


def read_predictions(path: Path, frames: Sequence[LabelledFrame]) -> list[Prediction]:
    """Another method's CSV; or a folder with `<video>/attention.csv` or `<video>/*_<n>.png`."""
    videos = sorted({frame.video for frame in frames})
    found = {} if path.is_dir() else _read_csv(path, videos[0] if len(videos) == 1 else None)
    for video in videos if path.is_dir() else ():
        if (table := path / video / "attention.csv").is_file():
            found |= _read_csv(table, video)
        elif (path / video).is_dir():
            wanted = {frame.frame for frame in frames if frame.video == video}
            files = numbered_files(path / video).items()
            found |= {(video, n): _read_heatmap(file) for n, file in files if n in wanted}
    for frame in frames:
        if frame.box and (frame.video, frame.frame) not in found:
            raise InputError(
                f"{path} has nothing for frame {frame.frame} of {frame.video}. "
                "Every frame with a box is scored, so give a best guess for each."
            )
    judges = any(prediction.valid is not None for prediction in found.values())
    nothing = Prediction(Box(0.5, 0.5, 0, 0), False if judges else None)
    return [found.get((frame.video, frame.frame), nothing) for frame in frames]


def _read_csv(path: Path, only_video: str | None) -> dict[tuple[str, int], Prediction]:
    found = {}
    for row in read_table(path, ("frame", *_BOX_COLUMNS, *(() if only_video else ("video",)))).rows:
        box = Box(*map(row.number, _BOX_COLUMNS))
        if not all(-0.5 <= value <= 1.5 for value in box):
            raise row.error("the box must be in fractions of the image, not in pixels.")
        video = only_video if only_video and not row.has("video") else row.text("video")
        key = (video, round(row.number("frame")))
        if key in found:
            raise row.error(f"frame {key[1]} of {video} appears twice.")
        found[key] = Prediction(box, row.flag("valid") if row.has("valid") else None)
    return found


def _read_heatmap(path: Path) -> Prediction:
    x, y = centroid(read_image(path, cv2.IMREAD_GRAYSCALE).astype(np.float32)) or (0.5, 0.5)
    return Prediction(Box(x, y, 0, 0), heatmap=path)
