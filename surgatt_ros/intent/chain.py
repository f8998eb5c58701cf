"""The default decoders' Markov chain: the grammar's automaton, with a way off and back."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surgatt_ros.intent.automaton import Automaton, inline
from surgatt_ros.intent.grammar import Grammar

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
        self.next_label: Vector = self._moves @ self.by_label
        """(states, labels): the chance of each label coming next."""
        first = np.array([settings.first.get(label, 0) for label in labels]) + _UNSEEN_COUNT
        self.start = np.zeros((PHASES, len(self.label)))
        self.start[0] = np.append(automaton.first * (1 - leave), first / first.sum() * leave)
        durations = [settings.duration_s.get(label, _DEFAULT_DURATION_S) for label in labels]
        self._rate_hz = PHASES / np.array(durations)
        shares = np.array([settings.share.get(label, 0.0) for label in labels])
        self.bias = settings.prior_correction * np.log(shares + 0.01)

    def leaving(self, elapsed_s: float) -> Vector:
        """For each label, the share of a phase's mass that moves on in this time."""
        return -np.expm1(-self._rate_hz * elapsed_s)

    def advance(self, belief: Vector, leaving: Vector) -> Vector:
        moving = belief * leaving[self.label]
        after = belief - moving
        after[1:] += moving[:-1]
        after[0] += self._moves_into @ moving[-1]
        return after

    def pull_back(self, values: Vector, leaving: Vector) -> Vector:
        """The transpose of `advance`."""
        onward = np.vstack([values[1:], self._moves @ values[0]])
        return values + (onward - values) * leaving[self.label]


class Filter:
    """The belief given the frames so far, in constant time and memory.

    A classifier's errors last for many seconds, so frames are not independent evidence. Each
    label's phase keeps the recent error that it implies, and is scored on what that leaves
    unexplained: a sudden change counts for much, and a steady lean for little.
    """

    def __init__(self, chain: Chain) -> None:
        self._chain, count = chain, len(chain.bias)
        self.belief = chain.start
        self._started = False
        self._expected = chain.settings.signal * (np.eye(count) - 1 / count)
        self._drift = np.zeros((PHASES, count, count))

    def update(self, probabilities: Vector, elapsed_s: float) -> None:
        chain, settings = self._chain, self._chain.settings
        if self._started:
            self._advance(chain.leaving(elapsed_s))
        self._started = True
        elapsed_s = min(elapsed_s, MAX_STEP_S)
        scores = np.log(probabilities + _FLOOR) - chain.bias
        error = scores - scores.sum() / len(scores) - self._expected
        surprise = ((error - self._drift) ** 2).sum(2) * (settings.evidence_per_s * elapsed_s / 2)
        self._drift += (settings.drift_share * error - self._drift) * -math.expm1(
            -elapsed_s / settings.drift_s
        )
        belief = self.belief * (np.exp(surprise.min() - surprise) + _TINY)[:, chain.label]
        self.belief = belief / belief.sum()

    def _advance(self, leaving: Vector) -> None:
        """Move the belief on. The mass that moves takes its estimate of the drift along."""
        chain = self._chain
        mass = self.belief @ chain.by_label
        flow = (chain.by_label.T * self.belief[-1]) @ chain.next_label * leaving[:, None]
        carried = self._drift * (mass * (1 - leaving))[..., None]
        carried[1:] += self._drift[:-1] * (mass[:-1] * leaving)[..., None]
        carried[0] += flow.T @ self._drift[-1]
        self.belief = chain.advance(self.belief, leaving)
        self._drift = carried / (self.belief @ chain.by_label + 1e-300)[..., None]


def _entries(automaton: Automaton, labels: int) -> Vector:
    """(labels, states): where each label rejoins the grammar, by how often sentences pass there."""
    visits = automaton.visits() * (automaton.label == np.arange(labels)[:, None])
    return visits / np.maximum(visits.sum(1, keepdims=True), 1e-300)
