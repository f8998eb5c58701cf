"""How long and how hard to train."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """Training ends at `epochs` or at `minutes`, whichever comes first."""

    epochs: float | None = None
    minutes: float | None = None
    batch_size: int = 32
    learning_rate: float = 1e-4
    weight_decay: float = 0.01
    optimiser: str = "adamw"
    seed: int = 0
    device: str = "auto"
    workers: int = 0
    checkpoint_every_s: float = 60.0

    def progress(self, epochs: float, seconds: float) -> float:
        """The fraction of the run that is done."""
        by_data = epochs / self.epochs if self.epochs else 0.0
        by_time = seconds / 60 / self.minutes if self.minutes else 0.0
        return min(1.0, max(by_data, by_time))

    def rate(self, progress: float) -> float:
        """The learning rate: a short warm-up, then a straight line down to almost nothing."""
        return self.learning_rate * min(0.05 + progress / 0.02, 1.01 - progress)
