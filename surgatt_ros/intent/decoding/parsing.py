"""Parsing a finished video, with hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.decoding.chain import Chain, Vector
from surgatt_ros.intent.decoding.earley import Earley
from surgatt_ros.intent.decoding.filter import start_filter
from surgatt_ros.intent.decoding.gep import MAX_CELLS, best_sentence
from surgatt_ros.intent.decoding.online import UNKNOWN
from surgatt_ros.intent.grammar.automaton import expanded_size
from surgatt_ros.intent.grammar.pcfg import Grammar, Node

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


def parse(grammar: Grammar, rows: Sequence[Scores], seconds: Vector) -> Parse:
    """The default: each frame's likeliest label under the online model, given all frames."""
    chain = Chain(_finite(grammar), grammar.labels)
    if len(seconds) > (limit := MAX_CELLS // (chain.start.size + len(grammar.labels) ** 2)):
        raise GrammarError(f"This grammar parses at most {limit} rows offline. Use --online.")
    forward, beliefs = start_filter(chain, grammar), np.empty((len(rows), *chain.start.shape))
    steps, informed = [], []
    for frame, row in enumerate(zip(rows, seconds.tolist(), strict=True)):
        steps.append(forward.update(*row))
        informed.append(forward.is_informed)
        beliefs[frame] = forward.belief
    later = np.ones_like(chain.start)
    for frame in range(len(steps) - 1, 0, -1):
        if step := steps[frame]:
            elapsed_s, likelihood = step
            later = chain.pull_back(later * likelihood.take(chain.label, axis=-1), elapsed_s)
            later /= later.max()
        beliefs[frame - 1] *= later

    posterior = (beliefs @ chain.by_label).sum(1)
    on_grammar = (beliefs @ (chain.by_label * chain.on_grammar[:, None])).sum(1)
    best = (np.arange(len(steps)), posterior.argmax(1))
    chances = (posterior[best] / posterior.sum(1)).tolist()
    known = np.array(informed) & [forward.confidence(chance) is not None for chance in chances]
    labels = [grammar.labels[k] if on else UNKNOWN for k, on in zip(best[1], known, strict=True)]
    grammatical = (known & (on_grammar[best] > posterior[best] / 2)).tolist()
    sentence = [label for label, _ in groupby(compress(labels, known))]
    return Parse(grammar, labels, sentence, grammatical)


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
