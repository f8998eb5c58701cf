"""What an attention model's manifest says. Reading it needs no torch."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any

from surgatt_ros.data.files.models import ModelFolder, check_input_size
from surgatt_ros.data.instruments import UNKNOWN

PROPOSALS = 10  # The paper's K.
MIN_SCORE = 0.001  # Of a proposal. One under it is padding.
SAME_OBJECT_IOU = 0.3  # Two boxes that overlap more are on one instrument.
PASSIVE = "passive "
"""Training puts this before the name of an instrument that does not have the attention."""
UNTYPED = "attention"
"""Training's class for an attention box whose instrument has no name."""
OTHER = "other"
"""Training's class for working instruments of the kinds that have no class of their own."""


@dataclass(frozen=True)
class AttentionSpec:
    """A model's shape, classes and calibration."""

    input_size: tuple[int, int]
    """Width and height. Frames are stretched to it."""
    classes: list[str]
    attention_classes: list[str]
    """The classes that can hold the attention. The others are passive instruments."""
    detector: dict[str, Any]
    tracker: dict[str, Any] | None = None
    """`width` and `use_cues`; None for a detector alone, which follows its top proposal."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that turn the logit of the detector's score into that of confidence."""

    def __post_init__(self) -> None:
        if not self.attention_classes or not set(self.attention_classes) <= set(self.classes):
            raise ValueError(f"attention_classes must be among {', '.join(self.classes)}")
        slope, offset = self.calibration
        object.__setattr__(self, "input_size", check_input_size(self.input_size))
        object.__setattr__(self, "calibration", (float(slope), float(offset)))

    @classmethod
    def of(cls, folder: ModelFolder) -> "AttentionSpec":
        """Read it from a model's manifest. Raises ModelError."""
        with folder.interpreting():
            return cls(**{field.name: folder.manifest[field.name] for field in fields(cls)})

    @property
    def embedding_width(self) -> int:
        """Of the reference that one frame hands to the next."""
        return int(self.tracker["width"]) if self.tracker else 1

    def confidence_of(self, score: float) -> float:
        """The chance that a box with this score of the detector's is on an instrument."""
        slope, offset = self.calibration
        return 0.5 + 0.5 * math.tanh((slope * log_odds(score) + offset) / 2)

    def type_of(self, index: int) -> str:
        """The instrument that a class stands for, if the class tells."""
        name = self.classes[index].removeprefix(PASSIVE)
        return name if name not in (UNTYPED, OTHER) and len(self.classes) > 1 else UNKNOWN

    def manifest(self) -> dict[str, Any]:
        """The part of a manifest that `of` reads."""
        return {"kind": "attention", **asdict(self)}


def log_odds(probability: float) -> float:
    """The logit, kept finite at 0 and 1."""
    return math.log((probability + 1e-3) / (1.001 - probability))


def trained_videos(folder: ModelFolder | None) -> set[str]:
    """The videos that a model, or any model that it started from, was trained on."""
    stages = folder.manifest.get("training", {}).values() if folder else ()
    return {video for stage in stages for video in stage.get("videos", ())}
