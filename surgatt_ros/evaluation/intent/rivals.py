"""Plain ways to decode a classifier, which a grammar has to beat."""

from collections.abc import Callable, Sequence

import numpy as np

from surgatt_ros.data.labels.intentions import Output, Probabilities
from surgatt_ros.intent.decoding.chain import Chain, Step
from surgatt_ros.intent.decoding.evidence import says_nothing
from surgatt_ros.intent.decoding.fitting import best_of
from surgatt_ros.intent.grammar.automaton import Indices, Vector
from surgatt_ros.intent.grammar.pcfg import Grammar

WINDOW_S = 30
NEARLY_ZERO = 1e-4  # Stands for a hard classifier's zeros, which would rule a label out.
_POWERS = 2.0 ** np.arange(-5, 2)
Emission = Callable[[Probabilities], Vector]
"""(rows, labels): the likelihood of each row under each label."""


def last_label(table: Probabilities, first: int) -> Indices:
    """Each row's best, or the answer before it through a tie or a row that says nothing."""
    answers = [first]
    for row in table.values:
        answers.append(answers[-1] if row[answers[-1]] == row.max() else int(row.argmax()))
    return np.array(answers[1:])


def recent_mean(table: Probabilities) -> Indices:
    """The best of each row's last `WINDOW_S`."""
    totals = np.pad(table.values.cumsum(0), ((1, 0), (0, 0)))
    oldest = table.seconds.searchsorted(table.seconds - WINDOW_S, side="right")
    return (totals[1:] - totals[oldest]).argmax(1)


def own_scores(table: Probabilities) -> Vector:
    """The emission that takes the classifier at its word."""
    return table.values + NEARLY_ZERO


def confusions(outputs: Sequence[Output], labels: int) -> Emission:
    """The emission of the classifier's best label, or of none, by the counts in `outputs`."""

    def said(table: Probabilities) -> Indices:
        return np.array([-1 if says_nothing(row) else row.argmax() for row in table.values])

    counts = np.ones((labels + 1, labels))
    for output in outputs:
        np.add.at(counts, (said(output.table)[output.scored], output.truth), 1)
    return lambda table: (counts / counts.sum(0))[said(table)]


class Hmm:
    """A hidden Markov model with the corpus's lengths and transition counts, and no rules.

    Its emission is raised to the power that scores best online on `outputs`.
    """

    def __init__(self, grammar: Grammar, emission: Emission, outputs: Sequence[Output]) -> None:
        self._chain, self._emission = Chain(grammar.without_rules(), grammar.labels), emission
        self._power = _POWERS[:, None]
        answers = [self.online(output.table)[output.scored] for output in outputs]
        self._power = _POWERS[best_of(np.concatenate(answers).T, outputs)]

    def online(self, table: Probabilities) -> Indices:
        """Each row's likeliest label, given the rows up to it."""
        beliefs = self._chain.filter(self._steps(table))
        return np.array([belief @ self._chain.by_label for belief in beliefs]).argmax(-1)

    def offline(self, table: Probabilities) -> Indices:
        """Each row's likeliest label, given all rows."""
        return (self._chain.smooth(self._steps(table)) @ self._chain.by_label).argmax(1)

    def _steps(self, table: Probabilities) -> list[Step]:
        rows = zip(
            np.diff(table.seconds, prepend=table.seconds[0]), self._emission(table), strict=True
        )
        return [Step(elapsed_s, self._power * np.log(row)) for elapsed_s, row in rows]
