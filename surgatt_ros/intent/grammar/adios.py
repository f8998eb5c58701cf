"""ADIOS (Solan, Horn, Ruppin and Edelman 2005): patterns and equivalence classes from sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import Field
from scipy.special import bdtr

from surgatt_ros.intent.grammar.pcfg import Node, Rule, Symbol
from surgatt_ros.settings import Settings

_BEGIN, _END = Node("<begin>"), Node("<end>")
Slot = frozenset[Symbol]
"""A place in a search path: one symbol, or an equivalence class that matches any member."""


class AdiosSettings(Settings):
    """The defaults are the activity-grammar paper's."""

    eta: float = Field(0.9, gt=0, le=1)
    """A pattern ends where the chance of going on falls to under this share."""
    alpha: float = Field(0.08, gt=0, lt=1)
    """The significance level of that fall."""
    window: int = Field(3, ge=3, le=10)
    """The symbols of context in which an equivalence class is sought, the slot included."""
    bootstrap: float = Field(0.65, gt=0, le=1)
    """The overlap above which an existing class is used again."""


class _Pattern(NamedTuple):
    p_value: float
    slots: tuple[Slot, ...]


def induce(sentences: Sequence[Sequence[str]], settings: AdiosSettings) -> list[Rule]:
    """Rules weighted by their use in the corpus, the start's first. They are never recursive."""
    corpus = _Corpus(sentences, settings)
    found = True
    while found:
        found = False
        for index in range(len(corpus.paths)):
            if pattern := corpus.best_pattern(corpus.paths[index]):
                corpus.rewire(pattern.slots)
                found = True
    starts = Counter(path[1:-1] for path in corpus.paths)
    rules = [Rule(Node("S"), right, count) for right, count in starts.most_common()]
    return rules + [Rule(left, right, count) for (left, right), count in corpus.uses.items()]


class _Corpus:
    def __init__(self, sentences: Sequence[Sequence[str]], settings: AdiosSettings) -> None:
        self._settings = settings
        self.paths: list[tuple[Symbol, ...]] = [(_BEGIN, *words, _END) for words in sentences]
        self.uses: Counter[tuple[Node, tuple[Symbol, ...]]] = Counter()
        self._classes: dict[Slot, Node] = {}
        self._patterns = 0
        self._index()

    def best_pattern(self, path: tuple[Symbol, ...]) -> _Pattern | None:
        """The most significant pattern in the path, or in a variant with one slot generalised."""
        plain = tuple(frozenset([symbol]) for symbol in path)
        found = list(self._patterns_in(plain, None))
        for place, members in self._candidate_classes(plain):
            found += self._patterns_in((*plain[:place], members, *plain[place + 1 :]), place)
        return min(found, key=lambda pattern: pattern.p_value, default=None)

    def rewire(self, slots: tuple[Slot, ...]) -> None:
        """Replace every occurrence of the pattern with a new node."""
        self._patterns += 1
        node, size = Node(f"P{self._patterns}"), len(slots)
        right = tuple(self._symbol_for(slot) for slot in slots)
        for index, path in enumerate(self.paths):
            start = 1
            while start + size < len(path):
                span = path[start : start + size]
                if all(symbol in slot for symbol, slot in zip(span, slots, strict=True)):
                    self.uses[node, right] += 1
                    for symbol, stand_in in zip(span, right, strict=True):
                        if isinstance(stand_in, Node) and symbol != stand_in:
                            self.uses[stand_in, (symbol,)] += 1
                    path = (*path[:start], node, *path[start + size :])
                start += 1
            self.paths[index] = path
        self._index()

    def _symbol_for(self, slot: Slot) -> Symbol:
        if len(slot) == 1:
            return next(iter(slot))
        return self._classes.setdefault(slot, Node(f"E{len(self._classes) + 1}"))

    def _index(self) -> None:
        """Lay the paths end to end, and note each symbol's places as the bits of an integer."""
        self._text = [symbol for path in self.paths for symbol in (*path, Node("<gap>"))]
        self._places: dict[Symbol, int] = {}
        for place, symbol in enumerate(self._text):
            self._places[symbol] = self._places.get(symbol, 0) | 1 << place

    def _where(self, slot: Slot) -> int:
        return sum(self._places.get(symbol, 0) for symbol in slot)

    def _candidate_classes(self, path: tuple[Slot, ...]) -> Iterator[tuple[int, Slot]]:
        size = self._settings.window
        for start in range(len(path) - size + 1):
            for inner in range(1, size - 1):
                context = -1
                for offset in range(size):
                    if offset != inner:
                        context &= self._where(path[start + offset]) >> offset
                seen = frozenset(s for s, at in self._places.items() if at >> inner & context)
                if len(seen) > 1:
                    own = path[start + inner]
                    known = [members for members in self._classes if own <= members]
                    best = max(known, key=lambda m: len(m & seen) / len(m), default=seen)
                    reuse = len(best & seen) / len(best) > self._settings.bootstrap
                    yield start + inner, best if reuse else seen

    def _patterns_in(self, path: tuple[Slot, ...], covering: int | None) -> Iterator[_Pattern]:
        size, places = len(path), [self._where(slot) for slot in path]
        # counts[i][j] is how often slots i to j occur; counts[i][i - 1] is the corpus's size.
        counts = [
            dict.fromkeys(range(i, size), 0) | {i - 1: len(self._text)} for i in range(size + 1)
        ]
        for i in range(size):
            starts = -1
            for j in range(i, size):
                starts &= places[j] >> (j - i)
                counts[i][j] = starts.bit_count()
        eta = self._settings.eta
        right = [1.0] * size  # For each end: the best p-value from any start so far.
        for s in range(size - 2):
            row = counts[s]
            for e in range(s + 1, size - 1):
                right[e] = min(right[e], _drop(row[e - 1], row[e], row[e + 1], eta))
            left = 1.0
            for e in range(size - 1, s, -1) if s else ():
                left = min(left, _drop(counts[s + 1][e], row[e], counts[s - 1][e], eta))
                p_value = max(left, right[e])
                covers = covering is None or s <= covering <= e
                if covers and e < size - 1 and p_value < self._settings.alpha:
                    yield _Pattern(p_value, path[s : e + 1])


@lru_cache(maxsize=2**16)
def _drop(shorter: int, count: int, longer: int, eta: float) -> float:
    """The p-value that a sub-path is extended less readily than it was reached. 1 if it is not."""
    expected = eta * count / shorter
    return float(bdtr(longer, count, expected)) if longer < expected * count else 1.0
