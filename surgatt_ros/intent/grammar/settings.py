"""What a grammar file stores beside its rules."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from surgatt_ros.settings import Settings

Weight = Annotated[float, Field(ge=0)]
Chance = Annotated[float, Field(ge=0, le=1)]
LogOdds = Annotated[float, Field(ge=-100, le=100)]
Seconds = Annotated[float, Field(gt=0)]
VARIATION = 0.7  # A length's standard deviation over its mean, as in the cholecystectomies.
_DURATION_S = 60.0  # For a grammar that was written by hand, and gives none.


class ErrorModel(Settings):
    """How one classifier errs. Each list is evidence, in log odds, for each of `labels`."""

    labels: list[str]
    bias: list[LogOdds]
    intentions: list[list[LogOdds]]
    """What it means when the classifier names each of `labels`."""
    triplets: dict[str, list[LogOdds]] = {}
    """The same for the triplets that show no intention."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        lists = (self.bias, *self.intentions, *self.triplets.values())
        if {len(self.intentions), *map(len, lists)} != {len(self.labels)}:
            raise ValueError("each list needs one entry for each label")
        return self


class DecoderSettings(Settings):
    """How intentions follow each other, and how the default decoder weighs a classifier."""

    leave_grammar: float = Field(0.15, gt=0, le=1)
    """The chance that the next intention is not taken from the grammar."""
    rejoin_grammar: float = Field(0.1, ge=0, lt=1)
    """The chance, off the grammar, that the next intention is back on it."""
    duration_s: dict[str, Seconds] = {}
    """Each intention's mean length. 60 s where none is given."""
    spread_s: dict[str, Seconds] = {}
    """The standard deviation of each intention's length. 0.7 of its mean where none is given."""
    share: dict[str, Weight] = {}
    """Each intention's share of the corpus's time."""
    first: dict[str, Weight] = {}
    """How often each intention starts a surgery."""
    follows: dict[str, dict[str, Weight]] = {}
    """How often each intention follows each other. Off the grammar, these are the odds."""
    evidence_per_s: float | None = Field(None, gt=0, le=1e6)
    """The weight of one second of a classifier that flickers. Unset, a mean segment weighs 7.5."""
    steady_evidence_per_s: float | None = Field(None, ge=0, le=1e6)
    """The same for one that seldom changes its answer. Unset, a mean segment weighs 120."""
    prior_correction: float = Field(0.5, ge=0, le=1)
    """How much of a flickering classifier's mean output, over three segments, to divide out."""
    switch_margin: float = Field(0.05, ge=0, lt=1)
    """How far another intention's probability must lead before the online label changes."""
    confidence: list[tuple[Chance, Chance]] = Field([(0, 0), (0.5, 0.5), (1, 0.6)], min_length=1)
    """Points of a curve: a label's probability in the decoder, and how often it is then right."""
    unknown_below: Chance = 0.2
    """Under this confidence the label is `unknown`."""
    silence_s: float | None = Field(None, gt=0)
    """After so long with no answer, the label is `unknown`. Unset, it is three mean segments."""
    errors: ErrorModel | None = None
    """How the classifier errs, from `surgatt grammar fit`."""

    def length_s(self, label: str) -> tuple[float, float]:
        """The mean and the standard deviation of an intention's length."""
        mean_s = self.duration_s.get(label, _DURATION_S)
        return mean_s, self.spread_s.get(label, VARIATION * mean_s)

    def confidence_at(self, probability: float | NDArray[np.float64]) -> NDArray[np.float64]:
        """How often a label with this probability in the decoder is right."""
        curve = np.array(sorted(self.confidence), float)
        return np.asarray(np.interp(probability, curve[:, 0], curve[:, 1]), float)
