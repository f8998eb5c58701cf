"""The shipped training configurations. Reading them needs no torch."""

from dataclasses import dataclass
from typing import Any

from surgatt_ros.training.schedule import Schedule

GAP_SAMPLINGS = ("archer", "average", "random")


@dataclass(frozen=True)
class LossSettings:
    """The defaults are the paper's."""

    top_m: int = 5
    overlapping_only: bool = True
    """Score only the proposals that overlap the label, so that the others are never pushed down."""
    distance_weight: float = 0.1


@dataclass(frozen=True)
class TrackerRecipe:
    """The defaults are the paper's."""

    width: int = 256
    use_cues: bool = False
    """Give the reranker confidence and geometry, and refine the consensus of the proposals."""
    oracle_reference: bool = True
    """Otherwise the reference is sometimes wrong or absent, as it is in use."""
    gaps: str = "archer"
    losses: LossSettings = LossSettings()


@dataclass(frozen=True)
class Preset:
    """A model's shape, and how each stage is trained."""

    input_size: tuple[int, int]
    detector: dict[str, Any]
    detector_schedule: Schedule
    tracker: TrackerRecipe
    tracker_schedule: Schedule


PRESETS = {
    "fast": Preset(
        input_size=(384, 224),
        detector={"family": "mobilenet", "neck_width": 96},
        detector_schedule=Schedule(
            epochs=18, batch_size=32, learning_rate=1.5e-3, weight_decay=0.05, optimiser="muon"
        ),
        tracker=TrackerRecipe(
            width=128,
            use_cues=True,
            oracle_reference=False,
            gaps="average",
            losses=LossSettings(overlapping_only=False, distance_weight=20.0),
        ),
        tracker_schedule=Schedule(epochs=10, batch_size=128, learning_rate=1e-3, weight_decay=0.1),
    ),
    "paper": Preset(
        input_size=(640, 384),
        detector={"yaml": "yolo12m.yaml"},
        detector_schedule=Schedule(epochs=2),
        tracker=TrackerRecipe(),
        tracker_schedule=Schedule(epochs=2),
    ),
}
FINE_TUNING = Schedule(
    minutes=10, batch_size=16, learning_rate=2e-4, weight_decay=0.01, optimiser="muon"
)
