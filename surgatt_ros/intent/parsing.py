"""Parsing a finished video, with hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.automaton import expanded_size
from surgatt_ros.intent.chain import Chain, Filter, Vector
from surgatt_ros.intent.earley import Earley
from surgatt_ros.intent.gep import MAX_CELLS, best_sentence
from surgatt_ros.intent.grammar import Grammar, Node
from surgatt_ros.intent.online import FIRST_STEP_S

if TYPE_CHECKING:
    from nltk import Tree

_UNROLLED_STATES = 1000
_UNROLLED_DEPTH = 40


@dataclass(frozen=True)
class Parse:
    grammar: Grammar
    labels: list[str]
    """One for each frame."""
    sentence: list[str]
    grammatical: list[bool]
    """For each frame, whether it lies on the grammar."""

    @property
    def tree(self) -> "Tree | None":
        """The sentence's likeliest parse tree. None if it is no sentence of the grammar."""
        import nltk

        if not accepts(self.grammar, self.sentence):
            return None
        rules = [
            nltk.ProbabilisticProduction(
                nltk.Nonterminal(rule.left.name),
                [nltk.Nonterminal(s.name) if isinstance(s, Node) else s for s in rule.right],
                prob=rule.probability,
            )
            for rule in self.grammar.rules
        ]
        parser = nltk.ViterbiParser(nltk.PCFG(rules[0].lhs(), rules))
        return nltk.Tree.convert(next(parser.parse(self.sentence)))


def accepts(grammar: Grammar, sentence: Sequence[str]) -> bool:
    earley = Earley(grammar)
    chart = earley.start()
    for label in sentence:
        if not chart.chance_of(label):
            return False
        chart = earley.scan(chart, label)
    return chart.ending > 0


def parse_exactly(grammar: Grammar, probabilities: Vector) -> Parse:
    """The paper's method: the one best sentence of the grammar."""
    best = best_sentence(grammar, probabilities)
    return Parse(grammar, best.labels, best.sentence, [True] * len(best.labels))


def parse(grammar: Grammar, probabilities: Vector, seconds: Vector) -> Parse:
    """The default: each frame's likeliest label under the online model, given all frames."""
    chain = Chain(_finite(grammar), grammar.labels)
    if len(seconds) * chain.start.size > MAX_CELLS:
        limit = MAX_CELLS // chain.start.size
        raise GrammarError(f"This grammar parses at most {limit} rows offline. Use --online.")
    steps = np.append(FIRST_STEP_S, np.diff(seconds)).tolist()
    forward, beliefs = Filter(chain), []
    for row, elapsed_s in zip(probabilities, steps, strict=True):
        forward.update(row, elapsed_s)
        beliefs.append(forward.belief)

    smoothed, labels, grammatical = beliefs.pop(), [], []
    while True:
        mass = smoothed.sum(0)
        posterior = mass @ chain.by_label
        best = int(posterior.argmax())
        labels.append(grammar.labels[best])
        grammatical.append(
            bool(mass @ (chain.on_grammar & (chain.label == best)) > posterior[best] / 2)
        )
        if not beliefs:
            break
        belief, leaving = beliefs.pop(), chain.leaving(steps.pop())
        ratio = smoothed / (chain.advance(belief, leaving) + 1e-300)
        smoothed = belief * chain.pull_back(ratio, leaving)
    labels.reverse()
    return Parse(grammar, labels, [label for label, _ in groupby(labels)], grammatical[::-1])


def _finite(grammar: Grammar) -> Grammar:
    """A recursive grammar is unrolled as deep as fits. Deeper sentences leave it and come back."""
    if not grammar.is_recursive:
        return grammar
    deepest = None
    for depth in range(1, _UNROLLED_DEPTH):
        if unrolled := grammar.unrolled(depth):
            if deepest and expanded_size(unrolled)[0] > _UNROLLED_STATES:
                break
            deepest = unrolled
    return deepest or grammar
