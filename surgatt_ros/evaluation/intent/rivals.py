"""Plain ways to decode a classifier, which a grammar has to beat."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.labels.intentions import Probabilities
from surgatt_ros.intent.decoding.chain import Vector
from surgatt_ros.intent.decoding.evidence import says_nothing
from surgatt_ros.intent.decoding.fitting import Output, labelled, merits
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.grammar.settings import ChainSettings, DriftSettings

Answers = NDArray[np.intp]
"""Each row's place among the labels."""
WINDOW_S = 30
_TEMPERINGS = 2.0 ** np.arange(-5, 2)


def last_label(table: Probabilities, first: int) -> Answers:
    """Each row's best, or the answer before it through a tie or a row that says nothing."""
    answers = [first]
    for row in table.values:
        answers.append(answers[-1] if row[answers[-1]] == row.max() else int(row.argmax()))
    return np.array(answers[1:])


def recent_mean(table: Probabilities) -> Answers:
    totals = np.pad(table.values.cumsum(0), ((1, 0), (0, 0)))
    oldest = table.seconds.searchsorted(table.seconds - WINDOW_S, side="right")
    return (totals[1:] - totals[oldest]).argmax(1)


def tuned_hmm(grammar: Grammar) -> Grammar:
    """Independent, tempered frames. The constants are the best of a grid on simulated output."""
    plain = grammar.without_rules()
    settings = DriftSettings(
        **plain.decoder.model_dump(include=set(ChainSettings.model_fields)),
        drift_share=0.0,
        signal=1.0,
        evidence_per_s=0.06,
        prior_correction=0.3,
        switch_margin=0.05,
    )
    return Grammar(plain.rules, settings)


class FittedHmm:
    """A state for each intention, with the corpus's durations and transition counts.

    It emits the classifier's best label, or none, as the confusion counts of `outputs` say. Those
    are raised to the power that scores best on the same surgeries.
    """

    def __init__(self, grammar: Grammar, outputs: Sequence[Output]) -> None:
        labels, counts, size = grammar.labels, grammar.decoder, len(grammar.labels)
        follows = np.array([[counts.follows.get(a, {}).get(b, 0) for b in labels] for a in labels])
        follows = follows + 0.5 * (1 - np.eye(size) * (size > 1))
        self._follows = follows / follows.sum(1, keepdims=True)
        self._duration_s = np.array([counts.duration_s.get(label, 60.0) for label in labels])
        self._first = np.array([counts.first.get(label, 0) + 0.5 for label in labels])
        data = [labelled(output, labels) for output in outputs]
        confusion = np.ones((size + 1, size))
        for table, truth in data:
            np.add.at(confusion, (_emitted(table)[truth >= 0], truth[truth >= 0]), 1)
        emissions = (confusion / confusion.sum(0))[:, None] ** _TEMPERINGS[:, None]
        answers = [self._forward(t, emissions)[truth >= 0].argmax(2) for t, truth in data]
        truths = np.concatenate([truth[truth >= 0] for _, truth in data])
        self._emissions = emissions[:, merits(truths, np.concatenate(answers).T).argmax()]

    def online(self, table: Probabilities) -> Answers:
        return self._forward(table, self._emissions).argmax(1)

    def offline(self, table: Probabilities) -> Answers:
        beliefs, later = self._forward(table, self._emissions), np.ones(len(self._first))
        leaving, likelihoods = self._leaving(table), self._emissions[_emitted(table)]
        for row in range(len(beliefs) - 1, 0, -1):
            later = later * likelihoods[row]
            later += (self._follows @ later - later) * leaving[row]
            later /= later.max()
            beliefs[row - 1] *= later
        return beliefs.argmax(1)

    def _leaving(self, table: Probabilities) -> Vector:
        steps_s = np.diff(table.seconds, prepend=table.seconds[0])
        return -np.expm1(-steps_s[:, None] / self._duration_s)

    def _forward(self, table: Probabilities, emissions: Vector) -> Vector:
        beliefs = [self._first]
        for emitted, leaving in zip(_emitted(table), self._leaving(table), strict=True):
            moving = beliefs[-1] * leaving
            belief = (beliefs[-1] - moving + moving @ self._follows) * emissions[emitted]
            beliefs.append(belief / belief.sum(-1, keepdims=True))
        return np.array(beliefs[1:])


def _emitted(table: Probabilities) -> Answers:
    return np.array([-1 if says_nothing(row) else row.argmax() for row in table.values])
