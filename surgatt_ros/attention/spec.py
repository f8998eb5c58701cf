"""What an attention model's manifest says. Reading it needs no torch."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from surgatt_ros.data.files.models import ModelFolder, check_input_size

PROPOSALS = 10
MIN_SCORE = 0.001
SAME_OBJECT_IOU = 0.3
NO_INSTRUMENT, OUTSIDE_BODY = "no_instrument", "outside_body"
VIEWS = BLACK_FRAME, SMOKE, INSIDE_TROCAR, *_ = (
    "black_frame",
    "smoke",
    "inside_trocar",
    OUTSIDE_BODY,
    NO_INSTRUMENT,
)
"""What a detector tells of the whole frame, as the reason for a frame that has no target."""


@dataclass(frozen=True)
class AttentionSpec:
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
        with folder.interpreting():
            return cls(**{field.name: folder.manifest[field.name] for field in fields(cls)})

    @property
    def embedding_width(self) -> int:
        return int(self.tracker["width"]) if self.tracker else 1

    def manifest(self) -> dict[str, Any]:
        return {"kind": "attention", **asdict(self)}


def trained_videos(folder: ModelFolder | None) -> set[str]:
    """The videos that a model, or any model that it started from, was trained on."""
    stages = folder.manifest.get("training", {}).values() if folder else ()
    return {video for stage in stages for video in stage.get("videos", ())}
