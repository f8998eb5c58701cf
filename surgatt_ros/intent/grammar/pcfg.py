"""The activity grammar: a probabilistic context-free grammar, and its decoder's settings."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, NamedTuple

from pydantic import Field

from surgatt_ros.errors import GrammarError
from surgatt_ros.settings import Settings

Weight = Annotated[float, Field(ge=0)]


class Node(NamedTuple):
    """A non-terminal. A terminal is a plain string: the intention's label."""

    name: str


Symbol = Node | str


class Rule(NamedTuple):
    left: Node
    right: tuple[Symbol, ...]
    probability: float


class DecoderSettings(Settings):
    """How the default decoders weigh the grammar against a classifier."""

    evidence_per_s: float = Field(0.45, gt=0, le=100)
    """The weight of one second of probabilities."""
    signal: float = Field(1.1, gt=0, le=20)
    """How much the classifier raises the log probability of the true intention."""
    drift_share: float = Field(0.88, ge=0, lt=1)
    """How much of the classifier's recent error lasts. 0 is for independent frames."""
    drift_s: float = Field(7.0, gt=0)
    """The time over which that error is averaged."""
    prior_correction: float = Field(0.65, ge=0, le=1)
    """How much of the classifier's bias towards common intentions to divide out."""
    leave_grammar: float = Field(0.15, gt=0, le=1)
    """The chance that the next intention is not taken from the grammar."""
    rejoin_grammar: float = Field(0.1, ge=0, lt=1)
    """The chance, off the grammar, that the next intention is back on it."""
    switch_margin: float = Field(0.15, ge=0, lt=1)
    """How far another intention's probability must lead before the online label changes."""
    duration_s: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Each intention's mean length. 60 s where none is given."""
    share: dict[str, Weight] = {}
    """Each intention's share of the corpus's time."""
    first: dict[str, Weight] = {}
    """How often each intention starts a surgery."""
    follows: dict[str, dict[str, Weight]] = {}
    """How often each intention follows each other. Off the grammar, these are the odds."""


@dataclass(frozen=True)
class Grammar:
    """The first rule's left side is the start. No rule has an empty right side."""

    rules: tuple[Rule, ...]
    decoder: DecoderSettings = field(default_factory=DecoderSettings)

    @property
    def start(self) -> Node:
        return self.rules[0].left

    @cached_property
    def labels(self) -> list[str]:
        """The terminals, and any intention that only the decoder's settings know."""
        symbols = (symbol for rule in self.rules for symbol in rule.right)
        return sorted({*(s for s in symbols if isinstance(s, str)), *self.decoder.duration_s})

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
        try:
            self.children_first()
        except GrammarError:
            return True
        return False

    def with_settings(self, **changes: object) -> "Grammar":
        return Grammar(self.rules, self.decoder.model_copy(update=changes))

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
    verb, _, target = label.replace(" ", "_").partition("_")
    return verb, target


def normalise(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Scale each node's weights to sum to 1."""
    rules = list(rules)
    totals: dict[Node, float] = defaultdict(float)
    for rule in rules:
        totals[rule.left] += rule.probability
    return tuple(rule._replace(probability=rule.probability / totals[rule.left]) for rule in rules)
