"""How frames are classified and decoded, live or offline."""

from pathlib import Path

from pydantic import Field

from surgatt_ros.data.files.resources import bundled_model, find_model
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.networks.engines import EngineSettings


class IntentOptions(EngineSettings):
    """The model, the grammar and the decoder."""

    model: str = ""
    """A classifier's folder. Empty, or `bundled`, to answer from the instruments in view."""
    threads: int = Field(1, ge=0, le=256)
    """CPU threads for the network. One leaves the rest to perception."""
    grammar: str = ""
    """A classifier's grammar: a file, or `cholecystectomy_whole`. Empty for the paper's six."""
    rate_hz: float = Field(1.0, gt=0, le=60)
    """Answers each second, from images or from instruments."""
    exact: bool = False
    """Decode as the paper does: every frame counts in full, and the grammar cannot be left."""

    @property
    def has_classifier(self) -> bool:
        """Whether `model` names one. None is bundled."""
        return find_model("intent", self.model) != bundled_model("intent")

    def read_grammar(self) -> Grammar:
        """The one that `grammar` names."""
        return read_grammar(Path(self.grammar or bundled_grammar()))

    def is_due(self, since_last_s: float) -> bool:
        """Whether to answer at a frame that comes this long after the last answer."""
        return not 0 <= since_last_s < 0.98 / self.rate_hz
