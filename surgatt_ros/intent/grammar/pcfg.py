"""The activity grammar: a probabilistic context-free grammar, and its decoder's settings."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from statistics import harmonic_mean
from typing import NamedTuple

from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.grammar.settings import DecoderSettings


class Node(NamedTuple):
    """A non-terminal. A terminal is a plain string: the intention's label."""

    name: str


Symbol = Node | str


class Rule(NamedTuple):
    """`left` expands to the symbols of `right`, with this probability."""

    left: Node
    right: tuple[Symbol, ...]
    probability: float


@dataclass(frozen=True)
class Grammar:
    """The first rule's left side is the start. No rule has an empty right side."""

    rules: tuple[Rule, ...]
    decoder: DecoderSettings = field(default_factory=DecoderSettings)

    @property
    def start(self) -> Node:
        """The node that expands to a whole surgery."""
        return self.rules[0].left

    @cached_property
    def labels(self) -> list[str]:
        """The terminals, and any intention that only the decoder's settings know."""
        symbols = (symbol for rule in self.rules for symbol in rule.right)
        return sorted({*(s for s in symbols if isinstance(s, str)), *self.decoder.duration_s})

    @cached_property
    def segment_s(self) -> float:
        """The mean length of the corpus's segments, of whatever intention."""
        means_s = [self.decoder.length_s(label)[0] for label in self.labels]
        shares = [self.decoder.share.get(label, 0.0) for label in self.labels]
        return harmonic_mean(means_s, shares if any(shares) else None)

    @cached_property
    def rules_of(self) -> dict[Node, list[Rule]]:
        """Each node's rules that can happen."""
        grouped = defaultdict(list)
        for rule in self.rules:
            if rule.probability > 0:
                grouped[rule.left].append(rule)
        return dict(grouped)

    def children_first(self) -> list[Node]:
        """The nodes, each after all that it expands to. Raises GrammarError on recursion."""
        children = {
            node: [s for rule in rules for s in rule.right if isinstance(s, Node)]
            for node, rules in self.rules_of.items()
        }
        try:
            return list(TopologicalSorter(children).static_order())
        except CycleError as error:
            cycle = " -> ".join(node.name for node in reversed(error.args[1]))
            raise GrammarError(
                f"The grammar is recursive ({cycle}). Only offline parsing takes recursion."
            ) from error

    @cached_property
    def is_recursive(self) -> bool:
        """Whether a rule leads back to itself."""
        try:
            self.children_first()
        except GrammarError:
            return True
        return False

    def with_settings(self, **changes: object) -> "Grammar":
        """The same rules, with these of the decoder's settings changed."""
        return Grammar(self.rules, self.decoder.model_copy(update=changes))

    def without_rules(self) -> "Grammar":
        """The same labels, which follow each other by the corpus's counts alone."""
        rules = (Rule(self.start, (label,), 1.0) for label in self.labels)
        return Grammar(normalise(rules), self.decoder).with_settings(
            leave_grammar=1.0, rejoin_grammar=0.0
        )

    def knowing(self, labels: Iterable[str]) -> "Grammar":
        """Also with labels that its surgeries lacked, which the decoder can reach off the rules."""
        known = self.decoder.duration_s
        shortest = min(known.values())
        return self.with_settings(
            duration_s={k: known.get(k, shortest) for k in sorted({*known, *labels})}
        )

    def unrolled(self, depth: int) -> "Grammar | None":
        """Without recursion: only the derivations that are at most `depth` rules deep, if any."""
        rules: list[Rule] = []
        below: dict[Symbol, Node] = {}
        for level in range(depth):
            usable = [
                rule
                for rule in self.rules
                if rule.probability and all(isinstance(s, str) or s in below for s in rule.right)
            ]
            here: dict[Symbol, Node] = {r.left: Node(f"{r.left.name}/{level}") for r in usable}
            rules += [
                Rule(here[r.left], tuple(below.get(s, s) for s in r.right), r.probability)
                for r in usable
            ]
            below = here
        if self.start not in below:
            return None
        rules.sort(key=lambda rule: rule.left != below[self.start])
        return Grammar(normalise(rules), self.decoder)


def verb_and_target(label: str) -> tuple[str, str]:
    """A label's parts before and after its first underscore or space."""
    verb, _, target = label.replace(" ", "_").partition("_")
    return verb, target


def normalise(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Scale each node's weights to sum to 1."""
    rules = list(rules)
    totals: dict[Node, float] = defaultdict(float)
    for rule in rules:
        totals[rule.left] += rule.probability
    return tuple(rule._replace(probability=rule.probability / totals[rule.left]) for rule in rules)
