"""The generalized Earley parser (Qi, Jia and Zhu 2018): the likeliest sentence for a video.

A sentence's score is its probability under the grammar, times its likelihood summed over every
alignment to the frames. Prefixes are searched best first. Each is ranked by an upper bound on its
completions that looks at all the later frames, so the first complete sentence taken is the best.
"""

import heapq
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.decoding.earley import Earley
from surgatt_ros.intent.grammar.automaton import Indices, Vector, inline
from surgatt_ros.intent.grammar.pcfg import Grammar

MAX_PREFIXES = 20_000
MAX_CELLS = 100_000_000
"""Frames times prefixes, or frames times states."""
_IMPOSSIBLE = -1e4  # Stands for log 0, which running sums could not subtract again.
_NO_SENTENCE = "No sentence of the grammar fits: too few frames, or zeros rule each one out."


class BestSentence(NamedTuple):
    """The likeliest sentence, and for each frame its label on the best alignment."""

    sentence: list[str]
    labels: list[str]
    log_probability: float


def best_sentence(grammar: Grammar, probabilities: Vector) -> BestSentence:
    """Parse (frames, `grammar.labels`). Raises GrammarError if no sentence fits."""
    logs = np.log(
        probabilities.T, out=np.full(probabilities.T.shape, _IMPOSSIBLE), where=probabilities.T > 0
    )
    frames, earley, order = logs.shape[1], Earley(grammar), itertools.count()
    bound = _AnyContinuation(logs) if grammar.is_recursive else _AllCompletions(grammar, logs)
    # An entry is a prefix that is still to be scanned, with its parent's chart and the log weight
    # of entering its last label at each frame; or, with no chart, a complete sentence.
    queue: list[Any] = []
    words: tuple[int, ...] = ()
    chart, entering, states = earley.start(), np.append(0.0, np.full(frames - 1, -np.inf)), None
    for _ in range(min(MAX_PREFIXES, MAX_CELLS // frames // len(logs))):
        for index, label in enumerate(grammar.labels):
            if len(words) < frames and (chance := chart.chance_of(label)):
                weights = entering + math.log(chance)
                score, after = bound.extend(states, index, weights)
                heapq.heappush(queue, (-score, next(order), (*words, index), chart, weights, after))
        if not queue:
            raise GrammarError(_NO_SENTENCE)
        cost, _, words, chart, weights, states = heapq.heappop(queue)
        if chart is None:
            path = _align(logs[list(words)])
            aligned = np.array(words)[path]
            if not probabilities[np.arange(frames), aligned].all():
                raise GrammarError(_NO_SENTENCE)
            names = grammar.labels
            return BestSentence([names[k] for k in words], [names[k] for k in aligned], -cost)
        chart = earley.scan(chart, grammar.labels[words[-1]])
        within = _accumulate(weights, logs[words[-1]])  # f(l, t)
        if chart.ending > 0:
            score = float(within[-1]) + math.log(chart.ending)
            heapq.heappush(queue, (-score, -next(order), words, None, None, None))
        entering = np.append(-np.inf, within[:-1])
    raise GrammarError("The exact search passed its limit on prefixes. Parse without --exact.")


def _accumulate(entering: Vector, logs: Vector) -> Vector:
    """Solve f[t] = y[t] (f[t-1] + entering[t]) in logs, for all frames at once."""
    running = np.cumsum(logs)
    return running + np.logaddexp.accumulate(entering - (running - logs))


def _log_sum(values: Vector) -> Vector:
    """Over the first axis."""
    top = np.maximum(values.max(0), -1e300)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(values - top).sum(0))


def _align(logs: Vector) -> Indices:
    """For logs (words, frames): each frame's place in the sentence, on the best alignment."""
    frames = logs.shape[1]
    entering, gains = np.append(0.0, np.full(frames - 1, -np.inf)), []
    for row in logs:
        running = np.cumsum(row)
        gains.append(entering - (running - row))
        entering = np.append(-np.inf, (running + np.maximum.accumulate(gains[-1]))[:-1])
    path, end = np.empty(frames, int), frames
    for place in reversed(range(len(logs))):
        start = int(gains[place][:end].argmax())
        path[start:end], end = place, start
    return path


class _AllCompletions:
    """The summed score of a prefix's completions, from a backward pass over the automaton."""

    def __init__(self, grammar: Grammar, logs: Vector) -> None:
        self._automaton = automaton = inline(grammar)
        step, frames = automaton.step, logs.shape[1]
        if frames * len(automaton.label) > MAX_CELLS:
            raise GrammarError(
                f"This grammar parses at most {MAX_CELLS // len(automaton.label)} frames."
            )
        self._into = step.T.tocsr()
        self._rest = np.empty((len(automaton.label), frames))
        for state in reversed(range(len(automaton.label))):
            edges = slice(step.indptr[state], step.indptr[state + 1])
            leaving = np.append(np.full(frames - 1, -np.inf), 0.0)
            if edges.stop > edges.start:
                onward = self._rest[step.indices[edges], 1:] + np.log(step.data[edges])[:, None]
                leaving = np.append(_log_sum(onward), -np.inf)
            self._rest[state] = _accumulate(leaving[::-1], logs[automaton.label[state], ::-1])[::-1]

    def extend(self, states: Any, label: int, entering: Vector) -> tuple[float, Any]:
        """A bound on each sentence that starts with the longer prefix, and its states."""
        reached = self._automaton.first if states is None else self._into @ states
        reached = reached * (self._automaton.label == label)
        reached /= reached.sum()
        active = np.flatnonzero(reached)
        terms = self._rest[active] + np.log(reached[active])[:, None] + entering
        return float(_log_sum(terms.ravel())), reached


class _AnyContinuation:
    """For a recursive grammar: as if the best label could always come next, and for free."""

    def __init__(self, logs: Vector) -> None:
        self._rest = logs.copy()
        for frame in reversed(range(logs.shape[1] - 1)):
            later = self._rest[:, frame + 1]
            self._rest[:, frame] += np.logaddexp(later, later.max())

    def extend(self, states: Any, label: int, entering: Vector) -> tuple[float, Any]:
        return float(_log_sum(self._rest[label] + entering)), None
