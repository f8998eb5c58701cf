"""Stolcke's probabilistic Earley chart: how likely a grammar finds each next symbol."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.intent.grammar.pcfg import Grammar, Node, Rule, Symbol


class _Item(NamedTuple):
    rule: Rule
    dot: int
    origin: int
    forward: float
    inner: float


@dataclass(frozen=True)
class Chart:
    """The parser after a prefix. Every probability is conditional on that prefix."""

    columns: tuple[dict[Symbol, list[_Item]], ...]
    """For each position, the items by the symbol that they wait for."""
    ending: float
    """The chance that the sentence ends here."""

    def chance_of(self, label: str) -> float:
        """The ratio of prefix probabilities, g."""
        return sum(item.forward for item in self.columns[-1].get(label, ()))


class Earley:
    """Extends a prefix one label at a time. It takes any grammar, with recursion or without."""

    def __init__(self, grammar: Grammar) -> None:
        self._rules = [rule for rules in grammar.rules_of.values() for rule in rules]
        self._nodes = {node: index for index, node in enumerate(grammar.rules_of)}
        self._start = self._nodes[grammar.start]
        left, unit = np.zeros((2, len(self._nodes), len(self._nodes)))
        for rule in self._rules:
            if isinstance(child := rule.right[0], Node):
                edge = self._nodes[rule.left], self._nodes[child]
                left[edge] += rule.probability
                unit[edge] += rule.probability * (len(rule.right) == 1)
        # Summing the chains of first symbols in closed form is what gets left recursion right.
        self._left_corners, self._units = _closure(left), _closure(unit)

    def start(self) -> Chart:
        """The chart of the empty prefix."""
        return Chart((self._predict([], np.eye(len(self._nodes))[self._start], 0),), 0.0)

    def scan(self, chart: Chart, label: str) -> Chart:
        """The chart after one more label, whose `chance_of` must not be zero."""
        position, scale = len(chart.columns), 1 / chart.chance_of(label)
        open_items: dict[tuple[Rule, int, int], Vector] = defaultdict(lambda: np.zeros(2))
        finished = np.zeros((position, len(self._nodes)))

        def advance(item: _Item, weight: float) -> None:
            if item.dot + 1 == len(item.rule.right):
                finished[item.origin, self._nodes[item.rule.left]] += item.inner * weight
            else:
                open_items[item.rule, item.dot + 1, item.origin] += (
                    item.forward * weight,
                    item.inner * weight,
                )

        for item in chart.columns[-1][label]:
            advance(item, scale)
        for origin in reversed(range(position)):  # Completing only ever finishes earlier origins.
            inner = self._units @ finished[origin]
            for node, index in self._nodes.items():
                for item in chart.columns[origin].get(node, ()) if inner[index] else ():
                    advance(item, inner[index])
        items = [_Item(*key, *values.tolist()) for key, values in open_items.items()]
        wanted = np.zeros(len(self._nodes))
        for item in items:
            if isinstance(symbol := item.rule.right[item.dot], Node):
                wanted[self._nodes[symbol]] += item.forward
        column = self._predict(items, wanted, position)
        return Chart((*chart.columns, column), float(inner[self._start]))

    def _predict(
        self, items: list[_Item], wanted: Vector, position: int
    ) -> dict[Symbol, list[_Item]]:
        reached = (wanted @ self._left_corners).tolist()
        column = defaultdict(list)
        for item in items:
            column[item.rule.right[item.dot]].append(item)
        for rule in self._rules:
            forward = reached[self._nodes[rule.left]] * rule.probability
            is_unit = len(rule.right) == 1 and isinstance(rule.right[0], Node)
            if forward and not is_unit:
                column[rule.right[0]].append(_Item(rule, 0, position, forward, rule.probability))
        return dict(column)


def _closure(step: Vector) -> Vector:
    """I + step + step² + ..., with exact zeros where no chain exists."""
    connected = np.isfinite(shortest_path(step > 0, unweighted=True))
    return np.linalg.inv(np.eye(len(step)) - step) * connected
