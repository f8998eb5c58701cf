"""From surgeries to a grammar: ADIOS, then the rules' probabilities, then the decoder's counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from surgatt_ros.data.labels.intentions import Surgery
from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.grammar.adios import AdiosSettings, induce
from surgatt_ros.intent.grammar.automaton import MAX_STATES, Automaton, inline
from surgatt_ros.intent.grammar.pcfg import Grammar, Rule, normalise
from surgatt_ros.intent.grammar.settings import VARIATION, DecoderSettings

MAX_SENTENCE = 150
_EM_STEPS = 20
_EM_TOLERANCE = 1e-4  # Of a rule's probability.


def sample_surgeries(surgeries: Sequence[Surgery], count: int | None, seed: int) -> list[Surgery]:
    """`count` of them at random, as for the paper's G10 and G20; or all."""
    if count is None:
        return list(surgeries)
    if not 1 <= count <= len(surgeries):
        raise GrammarError(f"{count} surgeries were asked for, and there are {len(surgeries)}.")
    chosen = np.random.default_rng(seed).permutation(len(surgeries))[:count]
    return [surgeries[index] for index in sorted(chosen)]


def learn_grammar(surgeries: Sequence[Surgery], settings: AdiosSettings | None = None) -> Grammar:
    """The rules and the decoder's counts. Raises GrammarError for too large a corpus."""
    sentences = [surgery.sentence for surgery in surgeries]
    if not sentences:
        raise GrammarError("There are no surgeries to learn from.")
    if sum(map(len, sentences)) > MAX_STATES or max(map(len, sentences)) > MAX_SENTENCE:
        raise GrammarError(
            f"The limits are {MAX_STATES} segments in all and {MAX_SENTENCE} in a surgery. "
            "Use --surgeries, or coarser labels."
        )
    rules = normalise(induce(sentences, settings or AdiosSettings()))
    return reestimate(Grammar(rules, count_statistics(surgeries)), sentences)


def reestimate(grammar: Grammar, sentences: Sequence[Sequence[str]]) -> Grammar:
    """Eq. 10: raise the corpus's likelihood, summed over all parse trees, by EM."""
    for _ in range(_EM_STEPS):
        automaton, counts = inline(grammar), defaultdict[Rule, float](float)
        for sentence in sentences:
            _count_rules(automaton, [grammar.labels.index(word) for word in sentence], counts)
        # The floor keeps a rule that the others explain away, and so keeps the language.
        rules = normalise(rule._replace(probability=counts[rule] + 1e-4) for rule in grammar.rules)
        change = max(
            abs(a.probability - b.probability) for a, b in zip(rules, grammar.rules, strict=True)
        )
        grammar = Grammar(rules, grammar.decoder)
        if change < _EM_TOLERANCE:
            break
    return grammar


def _count_rules(automaton: Automaton, words: list[int], counts: dict[Rule, float]) -> None:
    """Add each rule's expected number of uses in one sentence."""
    fits = [automaton.label == word for word in words]
    forward, backward = [automaton.first * fits[0]], [1.0 * automaton.is_last * fits[-1]]
    for ahead, behind in zip(fits[1:], fits[-2::-1], strict=True):
        forward.append(forward[-1] @ automaton.step * ahead)
        backward.insert(0, automaton.step @ backward[0] * behind)
    edges = automaton.step.tocoo()
    starts, flow = forward[0] * backward[0], np.zeros_like(edges.data)
    for before, after in zip(forward, backward[1:], strict=False):
        flow += before[edges.row] * edges.data * after[edges.col]
    used = {(-1, state): starts[state] for state in np.flatnonzero(starts).tolist()}
    used |= {(edges.row[edge], edges.col[edge]): flow[edge] for edge in np.flatnonzero(flow)}
    for edge, weight in used.items():
        for rule in automaton.rules_into[edge]:
            counts[rule] += float(weight / starts.sum())


def count_statistics(surgeries: Sequence[Surgery]) -> DecoderSettings:
    """Each intention's length and share of the time, and how often it starts or follows another."""
    lengths: dict[str, list[float]] = defaultdict(list)
    follows: dict[str, Counter[str]] = defaultdict(Counter)
    for surgery in surgeries:
        for segment in surgery.segments:
            lengths[segment.intention] += [segment.end_s - segment.start_s] if segment.end_s else []
        for before, after in pairwise(surgery.sentence):
            follows[before][after] += 1
    known = [length for values in lengths.values() for length in values if length > 0] or [60.0]
    typical, labels = float(np.mean(known)), sorted(lengths)
    # One typical segment is added to each, which steadies the intentions seen once or twice.
    mean_s = {k: round(float(np.mean([*lengths[k], typical])), 3) for k in labels}
    return DecoderSettings(
        duration_s=mean_s,
        spread_s={k: round(mean_s[k] * _variation(lengths[k]), 4) for k in labels},
        share={k: round(sum(lengths[k]) / sum(known), 4) for k in labels},
        first=dict(sorted(Counter(surgery.sentence[0] for surgery in surgeries).items())),
        follows={k: dict(sorted(follows[k].items())) for k in labels},
    )


def _variation(lengths: list[float]) -> float:
    """Standard deviation over mean, steadied by one more segment that is typical."""
    squares = len(lengths) * np.var(lengths) / np.mean(lengths) ** 2 if any(lengths) else 0.0
    return float(np.sqrt((squares + VARIATION**2) / (len(lengths) + 1)))
