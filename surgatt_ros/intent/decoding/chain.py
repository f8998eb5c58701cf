"""The default decoder's Markov chain: the grammar's automaton, with a way off and back."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from surgatt_ros.intent.grammar.automaton import Indices, Vector, inline
from surgatt_ros.intent.grammar.pcfg import Grammar

_MIN_STAGES = 2  # So that a very short segment is unlikely, however much the lengths vary.
_MAX_STAGES = 6  # More cost time and memory, and gain little.
_MAX_LEAVING = 0.5  # The share of a stage's mass that moves at once. More would hide the spread.
_MAX_HOPS = 12  # In one frame, which bounds its time.
_UNSEEN_COUNT = 0.5  # Added to every count: Jeffreys' prior.
_TINY = 1e-30  # The least likelihood, so that a belief never sums to zero.


class Step(NamedTuple):
    """What one frame does to a belief."""

    elapsed_s: float
    """How long the chain moves first."""
    logs: Vector
    """Each label's log likelihood: (labels,), or (filters, labels) to run several at once."""


class Chain:
    """The automaton's states, then one state off the grammar for each label.

    Off the grammar, labels follow each other as often as they did in the corpus. Each state is a
    row of (mean / spread)² stages that are passed in turn, which gives its length an Erlang
    distribution like the corpus's. A belief has a probability for each stage.
    """

    def __init__(self, grammar: Grammar, labels: list[str]) -> None:
        label, first, moves = _states(grammar, labels)
        mean_s, spread_s = np.array([grammar.decoder.length_s(name) for name in labels])[label].T
        stages = ((mean_s / spread_s) ** 2).round().clip(_MIN_STAGES, _MAX_STAGES).astype(int)
        state = np.repeat(np.arange(len(label)), stages)
        size, exits = len(state), stages.cumsum() - 1
        identity = sparse.csr_array(sparse.identity(size))
        entering, inner = identity[exits - stages + 1], np.setdiff1d(np.arange(size), exits)
        within = identity[inner].T @ identity[inner + 1]
        self._moves = sparse.csr_array(identity[exits].T @ moves @ entering + within)
        self._moves_into = sparse.csr_array(self._moves.T)
        self._label = label[state]
        self._rate_hz = (stages / mean_s)[state]

        self.start: Vector = first @ entering
        """The belief before the first frame."""
        self.on_grammar = state < len(label) - len(labels)
        """Whether each stage is the automaton's."""
        self.by_label: Vector = np.eye(len(labels))[self._label]
        """(stages, labels): sums a belief over each label's stages."""
        self.next_label: Vector = (moves @ np.eye(len(labels))[label])[state]
        """(stages, labels): the chance of each label coming next."""

    def update(self, belief: Vector, step: Step) -> Vector:
        """The belief after one more frame."""
        for leaving in self._hops(step):
            moving = belief * leaving
            belief = belief - moving + (self._moves_into @ moving.T).T
        belief = belief * self._likelihood(step)
        return belief / belief.sum(-1, keepdims=True)

    def filter(self, steps: Iterable[Step]) -> Iterator[Vector]:
        """Each frame's belief, given the frames up to it."""
        belief = self.start
        for step in steps:
            belief = self.update(belief, step)
            yield belief

    def smooth(self, steps: Sequence[Step]) -> Vector:
        """(frames, stages): each frame's belief, given all frames."""
        beliefs = np.fromiter(self.filter(steps), (float, self.start.shape), len(steps))
        later = np.ones_like(self.start)
        for frame in range(len(steps) - 1, 0, -1):
            later = later * self._likelihood(steps[frame])
            for leaving in self._hops(steps[frame]):
                later += (self._moves @ later - later) * leaving
            later /= later.max()
            beliefs[frame - 1] *= later
        beliefs /= beliefs.sum(1, keepdims=True)
        return beliefs

    def _hops(self, step: Step) -> list[Vector]:
        """For each part of the step's time, the share of each stage's mass that moves on."""
        leaving = self._rate_hz * step.elapsed_s
        count = math.ceil(min(leaving.max() / _MAX_LEAVING, _MAX_HOPS))
        return [np.minimum(leaving / count, _MAX_LEAVING)] * count if count else []

    def _likelihood(self, step: Step) -> Vector:
        scaled = np.exp(step.logs - step.logs.max(-1, keepdims=True)) + _TINY
        return scaled.take(self._label, axis=-1)


def successors(grammar: Grammar, labels: list[str]) -> Vector:
    """(labels, labels): the chance that one follows another, by the corpus's counts alone."""
    counts, count = grammar.decoder.follows, len(labels)
    follows = np.array([[counts.get(a, {}).get(b, 0) for b in labels] for a in labels])
    follows = (follows + _UNSEEN_COUNT) * (1 - np.eye(count) * (count > 1))
    return follows / follows.sum(1, keepdims=True)


def _states(grammar: Grammar, labels: list[str]) -> tuple[Indices, Vector, sparse.csr_array]:
    """Each state's label, the chance of starting there, and the chances of the next state."""
    settings, automaton, count = grammar.decoder, inline(grammar, labels), len(labels)
    leave = settings.leave_grammar
    first = np.array([settings.first.get(label, 0) for label in labels]) + _UNSEEN_COUNT
    follows = successors(grammar, labels)
    detour = np.where(automaton.is_last, 1.0, leave)[:, None] * follows[automaton.label]
    # A label rejoins the grammar at each of its states as often as sentences pass there.
    visits = automaton.visits() * (automaton.label == np.arange(count)[:, None])
    back = settings.rejoin_grammar * visits / np.maximum(visits.sum(1, keepdims=True), 1e-300)
    blocks = [
        [automaton.step * (1 - leave), detour],
        [follows @ back, follows * (1 - back.sum(1))],
    ]
    return (
        np.append(automaton.label, np.arange(count)),
        np.append(automaton.first * (1 - leave), first / first.sum() * leave),
        sparse.csr_array(sparse.bmat([[sparse.coo_array(b) for b in row] for row in blocks])),
    )
