"""The default decoders' Markov chain: the grammar's automaton, with a way off and back."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surgatt_ros.intent.grammar.automaton import Automaton, inline
from surgatt_ros.intent.grammar.pcfg import Grammar

Vector = NDArray[np.float64]
PHASES = 2  # A segment passes through two in turn, which makes very short ones unlikely.
MAX_STEP_S = 5.0  # After a gap, one frame is still only one frame.
_DEFAULT_DURATION_S = 60.0
_UNSEEN_COUNT = 0.5
_FLOOR = 1e-4  # No single frame can rule an intention out.
_TINY = 1e-30


class Chain:
    """The automaton's states, then one state off the grammar for each label.

    A belief has the shape (PHASES, states). Off the grammar, labels follow each other as often as
    they did in the corpus.
    """

    def __init__(self, grammar: Grammar, labels: list[str]) -> None:
        self.settings = settings = grammar.decoder
        automaton, count = inline(grammar, labels), len(labels)
        follows = np.array(
            [[settings.follows.get(a, {}).get(b, 0) for b in labels] for a in labels]
        )
        follows = (follows + _UNSEEN_COUNT) * (1 - np.eye(count) * (count > 1))
        follows /= follows.sum(1, keepdims=True)
        leave = settings.leave_grammar
        detour = np.where(automaton.is_last, 1.0, leave)[:, None] * follows[automaton.label]
        back = _entries(automaton, count) * settings.rejoin_grammar
        blocks = [
            [automaton.step * (1 - leave), detour],
            [follows @ back, follows * (1 - back.sum(1))],
        ]
        self._moves = sparse.csr_array(
            sparse.bmat([[sparse.coo_array(b) for b in row] for row in blocks])
        )
        self._moves_into = sparse.csr_array(self._moves.T)

        self.label = np.append(automaton.label, np.arange(count))
        self.on_grammar = np.arange(len(self.label)) < len(automaton.label)
        self.by_label: Vector = np.eye(count)[self.label]
        """(states, labels): sums a belief over each label's states."""
        self.next_label: Vector = np.asfortranarray(self._moves @ self.by_label)
        """(states, labels): the chance of each label coming next."""
        first = np.array([settings.first.get(label, 0) for label in labels]) + _UNSEEN_COUNT
        self.start = np.zeros((PHASES, len(self.label)))
        self.start[0] = np.append(automaton.first * (1 - leave), first / first.sum() * leave)
        durations = [settings.duration_s.get(label, _DEFAULT_DURATION_S) for label in labels]
        self._rate_hz = PHASES / np.array(durations)
        shares = np.array([settings.share.get(label, 0.0) for label in labels])
        self.bias = settings.prior_correction * np.log(shares + 0.01)
        self._expected = settings.signal * (np.eye(count) - 1 / count)
        self._leaving = (-1.0, shares, shares)

    def errors(self, probabilities: Vector) -> Vector:
        """(..., labels, labels): the classifier's error in log space, were each label true."""
        scores = np.log(probabilities + _FLOOR) - self.bias
        return (scores - scores.mean(-1, keepdims=True))[..., None, :] - self._expected

    def leaving(self, elapsed_s: float) -> tuple[Vector, Vector]:
        """The share of a phase's mass that moves on in this time: by label, and by state."""
        if elapsed_s != self._leaving[0]:  # Input mostly comes at one rate.
            shares = -np.expm1(-self._rate_hz * elapsed_s)
            self._leaving = (elapsed_s, shares[:, None], shares[self.label])
        return self._leaving[1:]

    def advance(self, belief: Vector, elapsed_s: float) -> Vector:
        moving = belief * self.leaving(elapsed_s)[1]
        after = belief - moving
        after[1:] += moving[:-1]
        after[0] += self._moves_into @ moving[-1]
        return after

    def pull_back(self, values: Vector, elapsed_s: float) -> Vector:
        """The transpose of `advance`."""
        onward = np.concatenate([values[1:], (self._moves @ values[0])[None]])
        return values + (onward - values) * self.leaving(elapsed_s)[1]


class Filter:
    """The belief given the frames so far, in constant time and memory.

    A classifier's errors last for many seconds, so frames are not independent evidence. Each
    label's phase keeps the recent error that it implies, and is scored on what that leaves
    unexplained: a sudden change counts for much, and a steady lean for little.
    """

    def __init__(self, chain: Chain) -> None:
        self._chain, count = chain, len(chain.bias)
        self.belief = chain.start
        self._mass: Vector | None = None  # The belief by label: (PHASES, labels, 1).
        self._drift = np.zeros((PHASES, count, count))

    def update(self, errors: Vector, elapsed_s: float) -> Vector:
        """Take one frame's `Chain.errors`. Returns its likelihood, (PHASES, labels)."""
        chain, settings = self._chain, self._chain.settings
        belief, mass = self._advance(elapsed_s)
        elapsed_s = min(elapsed_s, MAX_STEP_S)
        unexplained = errors - self._drift
        surprise = (unexplained * unexplained).sum(2) * (settings.evidence_per_s * elapsed_s / 2)
        renewal = -math.expm1(-elapsed_s / settings.drift_s)
        self._drift += (settings.drift_share * errors - self._drift) * renewal
        likelihood = np.exp(surprise.min() - surprise) + _TINY
        likelihood /= np.vdot(likelihood, mass)
        self.belief = belief * likelihood.take(chain.label, axis=1)
        self._mass = mass * likelihood[..., None]
        return likelihood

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


def _entries(automaton: Automaton, labels: int) -> Vector:
    """(labels, states): where each label rejoins the grammar, by how often sentences pass there."""
    visits = automaton.visits() * (automaton.label == np.arange(labels)[:, None])
    return visits / np.maximum(visits.sum(1, keepdims=True), 1e-300)
