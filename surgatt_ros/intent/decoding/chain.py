"""The default decoders' Markov chain: the grammar's automaton, with a way off and back."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surgatt_ros.intent.grammar.automaton import Automaton, inline
from surgatt_ros.intent.grammar.pcfg import Grammar

Vector = NDArray[np.float64]
PHASES = 2  # A segment passes through two in turn, which makes very short ones unlikely.
FIRST_STEP_S = 1.0
MAX_STEP_S = 5.0  # After a gap, one frame is still only one frame.
_DEFAULT_DURATION_S = 60.0
_UNSEEN_COUNT = 0.5


class Chain:
    """The automaton's states, then one state off the grammar for each label.

    A belief has the shape (PHASES, states). Off the grammar, labels follow each other as often as
    they did in the corpus.
    """

    def __init__(self, grammar: Grammar, labels: list[str]) -> None:
        settings = grammar.decoder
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
        self._leaving = (-1.0, self._rate_hz, self._rate_hz)

    def leaving(self, elapsed_s: float) -> tuple[Vector, Vector]:
        """The share of a phase's mass that moves on in this time: by label, and by state."""
        if elapsed_s != self._leaving[0]:  # Input mostly comes at one rate.
            shares = -np.expm1(-self._rate_hz * elapsed_s)
            self._leaving = (elapsed_s, shares[:, None], shares[self.label])
        return self._leaving[1:]

    def advance(self, belief: Vector, elapsed_s: float) -> Vector:
        """A belief after this time. Or several, of shape (PHASES, beliefs, states)."""
        moving = belief * self.leaving(elapsed_s)[1]
        after = belief - moving
        after[1:] += moving[:-1]
        after[0] += (self._moves_into @ moving[-1].T).T
        return after

    def pull_back(self, values: Vector, elapsed_s: float) -> Vector:
        """The transpose of `advance`."""
        onward = np.concatenate([values[1:], (self._moves @ values[0])[None]])
        return values + (onward - values) * self.leaving(elapsed_s)[1]


def _entries(automaton: Automaton, labels: int) -> Vector:
    """(labels, states): where each label rejoins the grammar, by how often sentences pass there."""
    visits = automaton.visits() * (automaton.label == np.arange(labels)[:, None])
    return visits / np.maximum(visits.sum(1, keepdims=True), 1e-300)
