"""Fitting the decoder to one classifier: how it errs, and how far to trust it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import f1_score

from surgatt_ros.data.labels.intentions import Output
from surgatt_ros.errors import InputError
from surgatt_ros.intent.decoding.chain import Chain
from surgatt_ros.intent.decoding.evidence import (
    Evidence,
    Steadiness,
    default_trust,
    features,
    says_nothing,
)
from surgatt_ros.intent.grammar.automaton import Indices, Vector
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.grammar.settings import ErrorModel

_TRUSTS = np.array([(2, 2), (0.5, 1), (1, 1), (8, 2)])
"""Multiples of the default trust. A steady classifier gets the first: its errors last for whole
segments, so a few surgeries hold too few of them to choose by."""
_MAX_FOLDS = 6
_TAKEN_AT_ITS_WORD = 2.0  # In log odds: what an answer means until the data say otherwise.
_RIDGE = 3.0  # In rows: how firmly the regression is held to that.
_OTHERS_SCALE = 0.03  # They tell surgeries apart more readily than intentions, so are held tighter.
_CURVE_POINTS = 5


def best_of(candidates: Indices, outputs: Sequence[Output]) -> int:
    """The row of answers to the scored rows that has the highest sum of accuracy and macro F1."""
    truth = np.concatenate([output.truth for output in outputs])
    f1 = [f1_score(truth, row, average="macro") for row in candidates]
    return int(((candidates == truth).mean(1) + f1).argmax())


def fit_decoder(grammar: Grammar, outputs: Sequence[Output]) -> Grammar:
    """The same rules, with settings for the classifier that gave these outputs.

    The trust and the confidence are chosen on surgeries that the error model has not seen.
    """
    if len(outputs) < 2:
        raise InputError("Fitting needs the classifier's output on at least two surgeries.")
    labels, folds = grammar.labels, min(len(outputs), _MAX_FOLDS)
    # The rules may have been learned from these very surgeries, and would flatter.
    chain, is_steady = Chain(grammar.without_rules(), labels), _is_steady(grammar, outputs)
    errors = [
        _fit_errors([one for n, one in enumerate(outputs) if n % folds != fold], labels)
        for fold in range(folds)
    ]
    # Averaging can serve a flickering classifier better as it is, with no error model.
    choices = (True,) if is_steady else (True, False)
    posteriors = []
    for n, output in enumerate(outputs):
        tried = [
            grammar.with_settings(errors=errors[n % folds] if use else None) for use in choices
        ]
        posteriors.append(np.hstack([_posteriors(chain, one, output) for one in tried]))
    truth, posterior = np.concatenate([one.truth for one in outputs]), np.concatenate(posteriors)
    answers = posterior.argmax(2).T
    best = 0 if is_steady else best_of(answers, outputs)
    choice, trust = divmod(best, len(_TRUSTS))
    noisy, steady = (_TRUSTS[trust] * default_trust(grammar)).tolist()
    return grammar.with_settings(
        errors=_fit_errors(outputs, labels) if choices[choice] else None,
        evidence_per_s=noisy,
        steady_evidence_per_s=steady,
        confidence=confidence_curve(posterior[:, best].max(1), answers[best] == truth),
    )


def _is_steady(grammar: Grammar, outputs: Sequence[Output]) -> bool:
    found = []
    for _, table, *_ in outputs:
        steadiness = Steadiness(grammar)
        for row, time_s in zip(table.values, table.seconds, strict=True):
            if not says_nothing(row):
                found.append(steadiness.update(int(row.argmax()), time_s))
    return sum(found) > len(found) / 2


def _fit_errors(outputs: Sequence[Output], labels: list[str]) -> ErrorModel:
    """Logistic regression, drawn towards taking the classifier at its word.

    Every intention weighs the same, so the result is a likelihood and the grammar adds the prior.
    """
    rows = [one.table.rows[index] for one in outputs for index in one.scored]
    truth, count = np.concatenate([one.truth for one in outputs]), len(labels)
    surgeries = Counter(
        name for one in outputs for name in {name for row in one.table.rows for name in row.others}
    )
    names = sorted(name for name, seen in surgeries.items() if seen > 1)
    others = np.array([[row.others.get(name, 0.0) for name in names] for row in rows])
    shown = features(np.array([row.probabilities for row in rows]))
    inputs = np.column_stack([shown, others * _OTHERS_SCALE, np.ones(len(rows))])
    weights = 1 / np.bincount(truth)[truth]
    seen = np.bincount(truth, minlength=count) > 0
    # Equal rows, of which hard output has many, are merged. An unseen intention is left alone.
    inputs, merged = np.unique(inputs, axis=0, return_inverse=True)
    targets = np.zeros((len(inputs), count))
    np.add.at(targets, (merged.ravel(), truth), weights / weights.mean())
    targets = targets[:, seen]
    matrix = np.eye(inputs.shape[1], count) * _TAKEN_AT_ITS_WORD
    ridge = np.append(np.full(len(matrix) - 1, _RIDGE), 1e-3)[:, None]

    def loss(flat: Vector) -> tuple[float, Vector]:
        change = flat.reshape(len(matrix), -1)
        logs = log_softmax(inputs @ (matrix[:, seen] + change), axis=1)
        slope = inputs.T @ (np.exp(logs) * targets.sum(1, keepdims=True) - targets) + ridge * change
        return (ridge * change**2).sum() / 2 - (targets * logs).sum(), slope.ravel()

    found = minimize(loss, np.zeros(matrix[:, seen].size), jac=True, method="L-BFGS-B")
    matrix[:, seen] += found.x.reshape(len(matrix), -1)
    matrix[count:-1] *= _OTHERS_SCALE
    *evidence, bias = matrix.round(3).tolist()
    triplets = dict(zip(names, evidence[count:], strict=True))
    return ErrorModel(labels=labels, bias=bias, intentions=evidence[:count], triplets=triplets)


def _posteriors(chain: Chain, grammar: Grammar, output: Output) -> Vector:
    """(scored rows, trusts, labels): the online filter's, for every trust at once."""
    evidence = Evidence(grammar, _TRUSTS * default_trust(grammar))
    steps = map(evidence.weigh, output.table.rows, output.table.seconds)
    return np.array([belief @ chain.by_label for belief in chain.filter(steps)])[output.scored]


def confidence_curve(chances: Vector, is_right: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """How often the label was right in each fifth of the rows, by its probability, made to rise."""
    parts = np.array_split(chances.argsort(), min(_CURVE_POINTS, len(chances)))
    rates = isotonic_regression([(is_right[part].sum() + 1) / (len(part) + 2) for part in parts])
    points = np.column_stack([[chances[part].mean() for part in parts], rates]).round(4)
    return [(chance, rate) for chance, rate in points.tolist()]
