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
_UNEXPECTED = 0.05  # An intention that had less chance of coming next is flagged.


@dataclass(frozen=True, kw_only=True)
class Intention:
    """One frame's result, with the meanings of PrimaryIntention and Workflow."""

    label: str
    confidence: float
    raw_label: str
    grammatical: bool
    next_label: str
    next_confidence: float
    unexpected: bool = False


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


class Answers:
    """Words one answer after another, and remembers what the last one expected."""

    def __init__(self, labels: list[str]) -> None:
        self._labels, self._expected, self._is_unexpected = labels, np.ones(len(labels)), False
        self._chosen: int | None = None
        self._label: int | None = None

    def choose(self, posterior: Vector, margin: float, may_begin: Vector | float = 1.0) -> int:
        """The label that it chose last, unless one that `may_begin` leads by more than `margin`."""
        rivals = posterior * (may_begin > 0)
        if self._chosen is None or rivals.max() > posterior[self._chosen] + margin:
            self._chosen = int(rivals.argmax())
        return self._chosen

    def give(
        self, label: int, confidence: float, raw: Vector, grammatical: bool, following: Vector
    ) -> Intention:
        """`raw` is the frame's own scores, and `following` each label's chance of coming next."""
        if label != self._label:
            self._is_unexpected = bool(self._expected[label] < _UNEXPECTED)
        self._label, self._expected = label, following
        return Intention(
            label=self._labels[label],
            confidence=confidence,
            raw_label=self._labels[raw.argmax()],
            grammatical=grammatical,
            next_label=self._labels[following.argmax()] if following.any() else "",
            next_confidence=float(following.max()),
            unexpected=self._is_unexpected,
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


class OnlineDecoder(Decoder):
    """The default: frames count for what the classifier is worth, and the grammar can be left."""

    def __init__(self, grammar: Grammar) -> None:
        self._chain = Chain(grammar, grammar.labels)
        super().__init__(grammar)

    def reset(self) -> None:
        """Start a new procedure."""
        self._belief, self._evidence = self._chain.start, Evidence(self._grammar)
        self._answers = Answers(self.labels)

    def _decode(self, scores: Scores, time_s: float) -> Intention:
        chain, settings = self._chain, self._grammar.decoder
        self._belief = chain.update(self._belief, self._evidence.weigh(scores, time_s))
        self.posterior = posterior = self._belief @ chain.by_label
        label = self._answers.choose(posterior, settings.switch_margin)
        confidence = float(settings.confidence_at(posterior[label]))
        if confidence < settings.unknown_below or not self._evidence.is_informed:
            return unknown(self.labels, scores.probabilities)
        given = self._belief * chain.by_label[:, label] / posterior[label]
        grammatical, following = bool(given @ chain.on_grammar > 0.5), given @ chain.next_label
        return self._answers.give(label, confidence, scores.probabilities, grammatical, following)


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
        self._prior, self._answers = self._automaton.first, Answers(self.labels)

    def _decode(self, scores: Scores, time_s: float) -> Intention:
        belief = self._prior * scores.probabilities[self._automaton.label]
        grammatical = bool(belief.any())
        belief = belief if grammatical else self._prior
        belief = belief / belief.sum()
        self._prior = belief + self._into @ belief
        self.posterior = belief @ self._by_label
        label, confidence = int(self.posterior.argmax()), float(self.posterior.max())
        following = belief * self._by_label[:, label] / confidence @ self._next_label
        return self._answers.give(label, confidence, scores.probabilities, grammatical, following)


def online_decoder(grammar: Grammar, exact: bool) -> Decoder:
    """The paper's decoder if `exact`, or else the default. Raises GrammarError on recursion."""
    return ExactOnlineDecoder(grammar) if exact else OnlineDecoder(grammar)
