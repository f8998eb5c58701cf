"""The filter of version-1 grammar files, which keep the results that they gave."""

import math

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.intent.decoding.chain import FIRST_STEP_S, MAX_STEP_S, PHASES, Chain, Vector
from surgatt_ros.intent.grammar.settings import DriftSettings

_FLOOR = 1e-4
_TINY = 1e-30


class DriftFilter:
    """Scores each label's phase on what its recent error leaves unexplained.

    So it takes a row of zeros after a confident one for a change of intention.
    """

    is_informed = True

    def __init__(self, chain: Chain, settings: DriftSettings, labels: list[str]) -> None:
        self._chain, self._settings, count = chain, settings, len(labels)
        shares = np.array([settings.share.get(label, 0.0) for label in labels])
        self._bias = settings.prior_correction * np.log(shares + 0.01)
        self._expected = settings.signal * (np.eye(count) - 1 / count)
        self.belief = chain.start
        self._mass: Vector | None = None  # The belief by label: (PHASES, labels, 1).
        self._drift = np.zeros((PHASES, count, count))
        self._time_s: float | None = None

    def update(self, scores: Scores, time_s: float) -> tuple[float, Vector]:
        chain, settings = self._chain, self._settings
        elapsed_s = FIRST_STEP_S if self._time_s is None else time_s - self._time_s
        self._time_s, step_s = time_s, min(elapsed_s, MAX_STEP_S)
        belief, mass = self._advance(elapsed_s)
        logs = np.log(scores.probabilities + _FLOOR) - self._bias
        errors = logs - logs.mean() - self._expected  # A row for each label that may be true.
        unexplained = errors - self._drift
        surprise = (unexplained * unexplained).sum(2) * (settings.evidence_per_s * step_s / 2)
        renewal = -math.expm1(-step_s / settings.drift_s)
        self._drift += (settings.drift_share * errors - self._drift) * renewal
        likelihood = np.exp(surprise.min() - surprise) + _TINY
        likelihood /= np.vdot(likelihood, mass)
        self.belief = belief * likelihood.take(chain.label, axis=1)
        self._mass = mass * likelihood[..., None]
        return elapsed_s, likelihood

    def confidence(self, posterior: float) -> float | None:
        return posterior

    def _advance(self, elapsed_s: float) -> tuple[Vector, Vector]:
        """The belief and its mass after this time. Mass that moves takes its drift along."""
        chain = self._chain
        if self._mass is None:
            return self.belief, (self.belief @ chain.by_label)[..., None]
        leaving, leaving_states = chain.leaving(elapsed_s)
        flow = (chain.next_label.T * (self.belief[-1] * leaving_states)) @ chain.by_label
        carried = self._drift * self._mass
        moving = carried * leaving
        carried -= moving
        carried[1:] += moving[:-1]
        carried[0] += flow @ self._drift[-1]
        belief = chain.advance(self.belief, elapsed_s)
        mass = (belief @ chain.by_label)[..., None]
        self._drift = carried / (mass + 1e-300)
        return belief, mass
