"""Causal decoding: the intention now, from the frames so far."""

from dataclasses import dataclass, fields

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.intent.decoding.chain import Chain, Vector
from surgatt_ros.intent.decoding.evidence import says_nothing
from surgatt_ros.intent.decoding.filter import start_filter
from surgatt_ros.intent.grammar.automaton import inline
from surgatt_ros.intent.grammar.pcfg import Grammar

UNKNOWN = "unknown"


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


def unknown(labels: list[str], probabilities: Vector) -> Decoded:
    """No answer. It has no confidence, so a subscriber with a threshold passes over it."""
    return Decoded(
        label=UNKNOWN,
        confidence=0.0,
        raw_label=UNKNOWN if says_nothing(probabilities) else labels[int(probabilities.argmax())],
        grammatical=False,
        next_label="",
        next_confidence=0.0,
        posterior=np.full(len(labels), 1 / len(labels)),
    )


def _intention(
    labels: list[str],
    index: int,
    confidence: float,
    posterior: Vector,
    raw: Vector,
    grammatical: bool,
    following: Vector,
) -> Decoded:
    best = int(following.argmax())
    next_label = labels[best] if following[best] > 0 else ""
    return Decoded(
        label=labels[index],
        confidence=confidence,
        raw_label=labels[int(raw.argmax())],
        grammatical=grammatical,
        next_label=next_label,
        next_confidence=float(following[best]),
        posterior=posterior,
    )


class OnlineDecoder:
    """The default. Raises GrammarError for a recursive grammar."""

    def __init__(self, grammar: Grammar) -> None:
        self.labels, self._grammar = grammar.labels, grammar
        self._chain = Chain(grammar, self.labels)
        self.reset()

    def reset(self) -> None:
        """Start a new procedure."""
        self._filter = start_filter(self._chain, self._grammar)
        self._time_s = -np.inf
        self._current: int | None = None

    def update(self, scores: Scores, time_s: float) -> Decoded:
        """Take one frame's scores, in the order of `labels`. Time that goes back resets."""
        if time_s < self._time_s:
            self.reset()
        chain, self._time_s = self._chain, time_s
        self._filter.update(scores, time_s)
        belief = self._filter.belief.sum(0)
        posterior = belief @ chain.by_label
        current, margin = self._current, self._grammar.decoder.switch_margin
        if current is None or posterior.max() > posterior[current] + margin:
            current = self._current = int(posterior.argmax())
        confidence = self._filter.confidence(float(posterior[current]))
        if confidence is None or not self._filter.is_informed:
            return unknown(self.labels, scores.probabilities)
        given = belief * chain.by_label[:, current] / posterior[current]
        grammatical, following = bool(given @ chain.on_grammar > 0.5), given @ chain.next_label
        raw = scores.probabilities
        return _intention(self.labels, current, confidence, posterior, raw, grammatical, following)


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

    def update(self, scores: Scores, time_s: float) -> Decoded:
        """A frame that the grammar rules out is skipped, and reported as not grammatical."""
        if time_s < self._time_s:
            self.reset()
        before, self._time_s = self._belief, time_s
        prior = self._automaton.first if before is None else before + self._into @ before
        belief = prior * scores.probabilities[self._automaton.label]
        grammatical = bool(belief.any())
        belief = belief if grammatical else prior
        self._belief = belief = belief / belief.sum()
        posterior = belief @ self._by_label
        current = int(posterior.argmax())
        following = belief * self._by_label[:, current] / posterior[current] @ self._next_label
        confidence, raw = float(posterior[current]), scores.probabilities
        return _intention(self.labels, current, confidence, posterior, raw, grammatical, following)


def online_decoder(grammar: Grammar, exact: bool) -> OnlineDecoder | ExactOnlineDecoder:
    return ExactOnlineDecoder(grammar) if exact else OnlineDecoder(grammar)
