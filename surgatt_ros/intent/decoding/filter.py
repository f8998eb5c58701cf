"""The belief given the frames so far, in constant time and memory."""

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.intent.decoding.chain import Chain, Vector
from surgatt_ros.intent.decoding.drift import DriftFilter
from surgatt_ros.intent.decoding.evidence import Evidence
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.grammar.settings import DecoderSettings, DriftSettings

_TINY = 1e-30


def likelihood_of(logs: Vector) -> Vector:
    """Scaled so that the last axis peaks at 1, and never zero."""
    return np.exp(logs - logs.max(-1, keepdims=True)) + _TINY


class Filter:
    def __init__(self, chain: Chain, settings: DecoderSettings, labels: list[str]) -> None:
        self._chain, self._evidence = chain, Evidence(settings, labels)
        self._trust = np.array([settings.evidence_per_s, settings.steady_evidence_per_s])
        self._curve = np.array(sorted(settings.confidence)).T
        self._unknown_below = settings.unknown_below
        self.belief = chain.start

    @property
    def is_informed(self) -> bool:
        return self._evidence.is_informed

    def update(self, scores: Scores, time_s: float) -> tuple[float, Vector] | None:
        """Take one frame. Returns the time that the chain moved, and each label's likelihood."""
        if (weighed := self._evidence.weigh(scores, time_s)) is None:
            return None
        elapsed_s, likelihood = weighed[0], likelihood_of(self._trust @ weighed[1])
        belief = self._chain.advance(self.belief, elapsed_s) * likelihood[self._chain.label]
        self.belief = belief / belief.sum()
        return elapsed_s, likelihood

    def confidence(self, posterior: float) -> float | None:
        """How often a label of this probability is right. None if too seldom to name it."""
        confidence = float(np.interp(posterior, self._curve[0], self._curve[1]))
        return confidence if confidence >= self._unknown_below else None


def start_filter(chain: Chain, grammar: Grammar) -> Filter | DriftFilter:
    if isinstance(grammar.decoder, DriftSettings):
        return DriftFilter(chain, grammar.decoder, grammar.labels)
    return Filter(chain, grammar.decoder, grammar.labels)
