"""What to train, and the defaults. The command line imports this, so it needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from surgatt_ros.training.schedule import Schedule

if TYPE_CHECKING:
    from surgatt_ros.data.files.models import ModelFolder

SCHEDULE = Schedule(epochs=8, batch_size=16, learning_rate=1e-3, weight_decay=0.05)
PAPER_ARCHITECTURES = ("tripnet", "rit", "rendezvous")
INPUT_SIZES = {"light": (224, 128)} | dict.fromkeys(PAPER_ARCHITECTURES, (448, 256))
ON_DETECTOR = "light_mobilenet"
"""The architecture of `light` on the bundled detector's backbone."""
_RIT_PAST_S = 5  # As in RiT's paper.


@dataclass(frozen=True)
class IntentRecipe:
    """What to train, and what it starts from."""

    architecture: str
    input_size: tuple[int, int]
    weighted_loss: bool
    pretrained: str
    tools: dict[Path, list[str]]
    """The instruments in each image, where they are known."""
    start: "ModelFolder | None" = None

    @property
    def past_s(self) -> int:
        """How many earlier frames the network sees, one for each second."""
        return _RIT_PAST_S if self.architecture == "rit" else 0
