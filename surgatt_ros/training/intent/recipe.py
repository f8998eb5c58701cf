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
    def network(self) -> str:
        """The architecture in the manifest. `light` has the backbone that it starts from."""
        is_on_detector = self.pretrained == "detector" and self.start is None
        is_light = self.architecture == "light"
        return "light_mobilenet" if is_light and is_on_detector else self.architecture

    @property
    def past_s(self) -> int:
        """How many earlier frames the network sees, one for each second."""
        return _RIT_PAST_S if self.architecture == "rit" else 0
