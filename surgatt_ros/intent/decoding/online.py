"""Causal decoding: the intention now, from the frames so far."""

from dataclasses import dataclass, fields

import numpy as np

from surgatt_ros.intent.decoding.chain import Chain, Filter, Vector
from surgatt_ros.intent.grammar.automaton import inline
from surgatt_ros.intent.grammar.pcfg import Grammar

FIRST_STEP_S = 1.0


@dataclass(frozen=True, kw_only=True)
class Intention:
    """One frame's result, with the meanings of PrimaryIntention."""

    label: str
    confidence: float
    raw_label: str
    grammatical: bool
    next_label: str
    next_confidence: float


@dataclass(frozen=True, kw_only=True)
class Decoded(Intention):
    posterior: Vector

    def intention(self) -> Intention:
        """The part that is published."""
        return Intention(**{field.name: getattr(self, field.name) for field in fields(Intention)})


def _intention(
    labels: list[str],
    index: int,
    posterior: Vector,
    raw: Vector,
    grammatical: bool,
    following: Vector,
) -> Decoded:
    best = int(following.argmax())
    next_label = labels[best] if following[best] > 0 else ""
    return Decoded(
        label=labels[index],
        confidence=float(posterior[index]),
        raw_label=labels[int(raw.argmax())],
        grammatical=grammatical,
        next_label=next_label,
        next_confidence=float(following[best]),
        posterior=posterior,
    )


class OnlineDecoder:
    """The default. Raises GrammarError for a recursive grammar."""

    def __init__(self, grammar: Grammar) -> None:
        self.labels = grammar.labels
        self._chain = Chain(grammar, self.labels)
        self.reset()

    def reset(self) -> None:
        """Start a new procedure."""
        self._filter = Filter(self._chain)
        self._time_s: float | None = None
        self._current: int | None = None

    def update(self, probabilities: Vector, time_s: float) -> Decoded:
        """Take one frame's probabilities, in the order of `labels`. Time that goes back resets."""
        if self._time_s is not None and time_s < self._time_s:
            self.reset()
        chain = self._chain
        self._filter.update(
            chain.errors(probabilities),
            FIRST_STEP_S if self._time_s is None else time_s - self._time_s,
        )
        self._time_s = time_s
        belief = self._filter.belief.sum(0)
        posterior = belief @ chain.by_label
        current = self._current
        if current is None or posterior.max() > posterior[current] + chain.settings.switch_margin:
            current = self._current = int(posterior.argmax())
        given = belief * chain.by_label[:, current] / posterior[current]
        grammatical = bool(given @ chain.on_grammar > 0.5)
        return _intention(
            self.labels, current, posterior, probabilities, grammatical, given @ chain.next_label
        )


class ExactOnlineDecoder:
    """The paper's model, causally: every frame counts in full, and the grammar cannot be left."""

    def __init__(self, grammar: Grammar) -> None:
        self.labels = grammar.labels
        self._automaton = inline(grammar)
        self._by_label = np.eye(len(self.labels))[self._automaton.label]
        self._into = self._automaton.step.T.tocsr()
        self._next_label = self._automaton.step @ self._by_label
        self.reset()

    def reset(self) -> None:
        self._belief: Vector | None = None
        self._time_s = -np.inf

    def update(self, probabilities: Vector, time_s: float) -> Decoded:
        """A frame that the grammar rules out is skipped, and reported as not grammatical."""
        if time_s < self._time_s:
            self.reset()
        before, self._time_s = self._belief, time_s
        prior = self._automaton.first if before is None else before + self._into @ before
        belief = prior * probabilities[self._automaton.label]
        grammatical = bool(belief.any())
        belief = belief if grammatical else prior
        self._belief = belief = belief / belief.sum()
        posterior = belief @ self._by_label
        current = int(posterior.argmax())
        following = belief * self._by_label[:, current] / posterior[current] @ self._next_label
        return _intention(self.labels, current, posterior, probabilities, grammatical, following)


def online_decoder(grammar: Grammar, exact: bool) -> OnlineDecoder | ExactOnlineDecoder:
    return ExactOnlineDecoder(grammar) if exact else OnlineDecoder(grammar)
