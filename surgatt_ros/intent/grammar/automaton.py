"""A grammar without recursion, inlined into a weighted automaton."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.grammar.pcfg import Grammar, Node, Rule, Symbol

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]
# Limits on a grammar once it is written out, which bound the time and the memory that it takes.
MAX_STATES = 5000
MAX_DEPTH = 200
MAX_EDGES = 200_000

_Ends = tuple[list[tuple[int, float, tuple[Rule, ...]]], list[int]]


@dataclass(frozen=True)
class Automaton:
    """A state for each occurrence of a terminal, so a path is a derivation."""

    label: Indices
    """(Q,): each state's index among the labels."""
    first: Vector
    """(Q,): the chance of starting there."""
    step: sparse.csr_array
    """(Q, Q): the chance of the next state. Each edge leads to a higher state."""
    rules_into: dict[tuple[int, int], tuple[Rule, ...]]
    """The rules that each edge chooses. A start is an edge from state -1."""

    @property
    def is_last(self) -> NDArray[np.bool_]:
        """Whether a sentence ends at each state."""
        return np.diff(self.step.indptr) == 0

    def visits(self) -> Vector:
        """The chance that a sentence passes through each state."""
        total, reached = np.zeros_like(self.first), self.first
        while reached.any():
            total, reached = total + reached, reached @ self.step
        return total


def inline(grammar: Grammar, labels: Sequence[str] | None = None) -> Automaton:
    """Write every rule out. Raises GrammarError if the grammar is recursive, or too large."""
    size, depth = expanded_size(grammar)
    if size > MAX_STATES or depth > MAX_DEPTH:
        raise GrammarError(
            f"The grammar expands to {size} states, {depth} deep. "
            f"The limits are {MAX_STATES} and {MAX_DEPTH}: learn it from fewer surgeries."
        )
    index = {label: number for number, label in enumerate(labels or grammar.labels)}
    states: list[int] = []
    weights: dict[tuple[int, int], float] = {}
    rules_into: dict[tuple[int, int], tuple[Rule, ...]] = {}

    def expand(symbol: Symbol) -> _Ends:
        """Add the symbol's states. Return the ways in, with their weights, and the last states."""
        if not isinstance(symbol, Node):
            states.append(index[symbol])
            return [(len(states) - 1, 1.0, ())], [len(states) - 1]
        entries, exits = [], []
        for rule in grammar.rules_of[symbol]:
            parts = [expand(child) for child in rule.right]
            for (_, lasts), (firsts, _) in pairwise(parts):
                if len(weights) + len(lasts) * len(firsts) > MAX_EDGES:
                    raise GrammarError(f"The grammar has over {MAX_EDGES} ways between intentions.")
                for last in lasts:
                    for state, weight, rules in firsts:
                        weights[last, state], rules_into[last, state] = weight, rules
            entries += [(s, w * rule.probability, (rule, *rules)) for s, w, rules in parts[0][0]]
            exits += parts[-1][1]
        return entries, exits

    entries, _ = expand(grammar.start)
    first = np.zeros(len(states))
    for state, weight, rules in entries:
        first[state], rules_into[-1, state] = weight, rules
    edges = np.array(list(weights), dtype=int).reshape(-1, 2).T
    step = sparse.csr_array((list(weights.values()), tuple(edges)), shape=(len(states),) * 2)
    return Automaton(np.array(states), first, step, rules_into)


def expanded_size(grammar: Grammar) -> tuple[int, int]:
    """The automaton's number of states, and the depth of the deepest derivation."""
    size: dict[Symbol, int] = {}
    depth: dict[Symbol, int] = {}
    for node in grammar.children_first():
        children = [symbol for rule in grammar.rules_of[node] for symbol in rule.right]
        size[node] = sum(size.get(child, 1) for child in children)
        depth[node] = 1 + max(depth.get(child, 0) for child in children)
    return size[grammar.start], depth[grammar.start]
