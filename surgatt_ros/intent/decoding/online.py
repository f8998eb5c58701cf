"""Causal decoding: the intention now, from the frames so far."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.intent.decoding.chain import Chain
from surgatt_ros.intent.decoding.evidence import Evidence, says_nothing
from surgatt_ros.intent.grammar.automaton import Vector, inline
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


def unknown(labels: list[str], probabilities: Vector) -> Intention:
    """No answer. It has no confidence, so a subscriber with a threshold passes over it."""
    return Intention(
        label=UNKNOWN,
        confidence=0.0,
        raw_label=UNKNOWN if says_nothing(probabilities) else labels[int(probabilities.argmax())],
        grammatical=False,
        next_label="",
        next_confidence=0.0,
    )


class Decoder(ABC):
    """Takes one frame at a time, in constant time and memory. A recursive grammar has none."""

    posterior: Vector
    """Each label's probability at the last frame."""

    def __init__(self, grammar: Grammar) -> None:
        self.labels, self._grammar, self._time_s = grammar.labels, grammar, -np.inf
        self.reset()

    def update(self, scores: Scores, time_s: float) -> Intention:
        """Take one frame's scores, in the order of `labels`. Time that goes back resets."""
        if time_s < self._time_s:
            self.reset()
        self._time_s = time_s
        return self._decode(scores, time_s)

    @abstractmethod
    def reset(self) -> None:
        """Start a new procedure."""

    @abstractmethod
    def _decode(self, scores: Scores, time_s: float) -> Intention: ...

    def _answer(
        self, scores: Scores, label: int, confidence: float, grammatical: bool, following: Vector
    ) -> Intention:
        return Intention(
            label=self.labels[label],
            confidence=confidence,
            raw_label=self.labels[scores.probabilities.argmax()],
            grammatical=grammatical,
            next_label=self.labels[following.argmax()] if following.any() else "",
            next_confidence=float(following.max()),
        )


class OnlineDecoder(Decoder):
    """The default: frames count for what the classifier is worth, and the grammar can be left."""

    def __init__(self, grammar: Grammar) -> None:
        self._chain = Chain(grammar, grammar.labels)
        super().__init__(grammar)

    def reset(self) -> None:
        """Start a new procedure."""
        self._belief, self._evidence = self._chain.start, Evidence(self._grammar)
        self._label: int | None = None

    def _decode(self, scores: Scores, time_s: float) -> Intention:
        chain, settings = self._chain, self._grammar.decoder
        self._belief = chain.update(self._belief, self._evidence.weigh(scores, time_s))
        self.posterior = posterior = self._belief @ chain.by_label
        if self._label is None or posterior.max() > posterior[self._label] + settings.switch_margin:
            self._label = int(posterior.argmax())
        confidence = float(settings.confidence_at(posterior[self._label]))
        if confidence < settings.unknown_below or not self._evidence.is_informed:
            return unknown(self.labels, scores.probabilities)
        given = self._belief * chain.by_label[:, self._label] / posterior[self._label]
        grammatical = bool(given @ chain.on_grammar > 0.5)
        return self._answer(scores, self._label, confidence, grammatical, given @ chain.next_label)


class ExactOnlineDecoder(Decoder):
    """The paper's model, causally: every frame counts in full, and the grammar cannot be left.

    A frame that the grammar rules out is skipped, and reported as not grammatical.
    """

    def __init__(self, grammar: Grammar) -> None:
        self._automaton = inline(grammar)
        self._by_label = np.eye(len(grammar.labels))[self._automaton.label]
        self._into = self._automaton.step.T.tocsr()
        self._next_label = self._automaton.step @ self._by_label
        super().__init__(grammar)

    def reset(self) -> None:
        """Start a new procedure."""
        self._prior = self._automaton.first

    def _decode(self, scores: Scores, time_s: float) -> Intention:
        belief = self._prior * scores.probabilities[self._automaton.label]
        grammatical = bool(belief.any())
        belief = belief if grammatical else self._prior
        belief = belief / belief.sum()
        self._prior = belief + self._into @ belief
        self.posterior = belief @ self._by_label
        label, confidence = int(self.posterior.argmax()), float(self.posterior.max())
        given = belief * self._by_label[:, label] / confidence
        return self._answer(scores, label, confidence, grammatical, given @ self._next_label)


def online_decoder(grammar: Grammar, exact: bool) -> Decoder:
    """The paper's decoder if `exact`, or else the default. Raises GrammarError on recursion."""
    return ExactOnlineDecoder(grammar) if exact else OnlineDecoder(grammar)
