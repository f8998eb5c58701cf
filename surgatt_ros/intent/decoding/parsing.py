"""Parsing a finished video, with hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import TYPE_CHECKING

import numpy as np

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.decoding.chain import Chain
from surgatt_ros.intent.decoding.earley import Earley
from surgatt_ros.intent.decoding.evidence import Evidence
from surgatt_ros.intent.decoding.gep import MAX_CELLS, best_sentence
from surgatt_ros.intent.decoding.online import UNKNOWN
from surgatt_ros.intent.grammar.automaton import Vector, expanded_size
from surgatt_ros.intent.grammar.pcfg import Grammar, Node

if TYPE_CHECKING:
    from nltk import Tree

# How far a recursive grammar is written out.
_UNROLLED_STATES = 1000
_UNROLLED_DEPTH = 40


@dataclass(frozen=True)
class Parse:
    """A video's intentions, with hindsight."""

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
    """Whether it is a sentence of the grammar."""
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
    evidence, steps, informed = Evidence(grammar), [], []
    for row, time_s in zip(rows, seconds.tolist(), strict=True):
        steps.append(evidence.weigh(row, time_s))
        informed.append(evidence.is_informed)
    beliefs, settings = chain.smooth(steps), grammar.decoder
    posterior = beliefs @ chain.by_label
    best, chance = posterior.argmax(1), posterior.max(1)
    known = np.array(informed) & (settings.confidence_at(chance) >= settings.unknown_below)
    labels = [grammar.labels[k] if on else UNKNOWN for k, on in zip(best, known, strict=True)]
    on_grammar = beliefs @ (chain.by_label * chain.on_grammar[:, None])
    grammatical = (known & (on_grammar[np.arange(len(best)), best] > chance / 2)).tolist()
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
