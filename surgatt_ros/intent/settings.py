"""How frames are classified and decoded, live or offline."""

from pydantic import Field

from surgatt_ros.networks.engines import EngineSettings


class IntentOptions(EngineSettings):
    """The model, the grammar and the decoder."""

    threads: int = Field(1, ge=0, le=256)
    """CPU threads for the network. One leaves the rest to perception."""
    grammar: str = ""
    """A grammar file, or `cholecystectomy_whole`. Empty for the paper's six intentions."""
    rate_hz: float = Field(1.0, gt=0, le=60)
    """Images classified each second."""
    exact: bool = False
    """Decode as the paper does: every frame counts in full, and the grammar cannot be left."""

    def is_due(self, since_last_s: float) -> bool:
        """Whether to classify a frame that comes this long after the last one that was."""
        return not 0 <= since_last_s < 0.98 / self.rate_hz
