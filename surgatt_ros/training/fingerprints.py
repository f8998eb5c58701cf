"""Digests of what a run learns from. They follow the content, so a data set may be moved."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tqdm import tqdm

from surgatt_ros.data.files.record import digest
from surgatt_ros.data.labels.attention import TrainingSet
from surgatt_ros.data.labels.intentions import IntentFrame


def of_training_set(data: TrainingSet) -> str:
    """Of every frame, label and mask, and of how they are split."""
    frames = [*data.train, *data.val]
    return _of(
        (len(data.train), data.fps),
        *(
            (f.video, f.frame, f.box, data.tools_in(f), digest(f.image), of_file(data.mask_of(f)))
            for f in tqdm(frames, "Reading", unit="frame", disable=None, leave=False)
        ),
    )


def of_intent_frames(frames: Iterable[IntentFrame], tools: Mapping[Path, Sequence[str]]) -> str:
    """Of every frame, its intention and its instruments."""
    return _of(
        *(
            (f.video, f.intention, f.second, tools.get(f.image), of_file(f.image))
            for f in tqdm(frames, "Reading", unit="frame", disable=None, leave=False)
        )
    )


def of_file(path: Path) -> str | None:
    """None if there is no such file."""
    return digest(path) if path.is_file() else None


def _of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
