"""Fitting the decoder to one classifier: how it errs, and how far to trust it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import f1_score

from surgatt_ros.data.labels.intentions import Probabilities, Surgery
from surgatt_ros.errors import InputError
from surgatt_ros.intent.decoding.chain import Chain, Vector
from surgatt_ros.intent.decoding.evidence import Evidence, Steadiness, features, says_nothing
from surgatt_ros.intent.decoding.filter import likelihood_of
from surgatt_ros.intent.grammar.pcfg import Grammar
from surgatt_ros.intent.grammar.settings import DecoderSettings, ErrorModel

Output = tuple[Surgery, Probabilities]
_TRUSTS = np.array([(0.14, 2.0), (0.035, 1.0), (0.07, 1.0), (0.56, 2.0)])
"""Pairs of `evidence_per_s` and `steady_evidence_per_s`. A steady classifier gets the first: its
errors last for minutes, so a few surgeries hold too few of them to choose by."""
_MAX_FOLDS = 6
_TAKEN_AT_ITS_WORD = 2.0  # In log odds: what an answer means until the data say otherwise.
_RIDGE = 3.0
_OTHERS_SCALE = 0.03  # They tell surgeries apart more readily than intentions, so are held tighter.
_CURVE_POINTS = 5


class Labelled(NamedTuple):
    table: Probabilities
    truth: NDArray[np.intp]
    """Each row's place among the labels, or -1 outside the segments."""


def labelled(output: Output, labels: list[str]) -> Labelled:
    (surgery, table), places = output, {label: place for place, label in enumerate(labels)}
    truth = [places.get(surgery.intention_at(second) or "", -1) for second in table.seconds]
    return Labelled(table, np.array(truth))


def merits(truth: NDArray[np.intp], candidates: NDArray[np.intp]) -> Vector:
    """The sum of accuracy and macro F1, for each row of answers."""
    f1 = [f1_score(truth, row, average="macro") for row in candidates]
    return (candidates == truth).mean(1) + np.array(f1)


def fit_decoder(grammar: Grammar, outputs: Sequence[Output]) -> Grammar:
    """The same rules, with settings for the classifier that gave these outputs.

    The trust and the confidence are chosen on surgeries that the error model has not seen.
    """
    if len(outputs) < 2:
        raise InputError("Fitting needs the classifier's output on at least two surgeries.")
    grammar, labels = grammar.with_default_settings(), grammar.labels
    data = [labelled(output, labels) for output in outputs]
    # The rules may have been learned from these very surgeries, and would flatter.
    chain, folds = Chain(grammar.without_rules(), labels), min(len(data), _MAX_FOLDS)
    is_steady = _is_steady(data)
    # Averaging can serve a flickering classifier better as it is, with no error model.
    choices = (True,) if is_steady else (True, False)
    truths, posteriors = [], []
    for fold in range(folds):
        errors = _fit_errors([one for n, one in enumerate(data) if n % folds != fold], labels)
        share = grammar.decoder.share
        settings = [DecoderSettings(share=share, errors=errors if use else None) for use in choices]
        for one in data[fold::folds]:
            truths.append(one.truth[one.truth >= 0])
            found = [_posteriors(chain, Evidence(choice, labels), one) for choice in settings]
            posteriors.append(np.concatenate(found, axis=1))
    truth, posterior = np.concatenate(truths), np.concatenate(posteriors)
    answers = posterior.argmax(2).T
    best = 0 if is_steady else int(merits(truth, answers).argmax())
    choice, trust = divmod(best, len(_TRUSTS))
    noisy, steady = _TRUSTS[trust].tolist()
    return grammar.with_settings(
        errors=_fit_errors(data, labels) if choices[choice] else None,
        evidence_per_s=noisy,
        steady_evidence_per_s=steady,
        confidence=_curve(posterior[:, best].max(1), answers[best] == truth),
    )


def _is_steady(data: Sequence[Labelled]) -> bool:
    found = []
    for table, _ in data:
        steadiness = Steadiness()
        for row, time_s in zip(table.values, table.seconds, strict=True):
            if not says_nothing(row):
                found.append(steadiness.update(int(row.argmax()), time_s))
    return sum(found) > len(found) / 2


def _fit_errors(data: Sequence[Labelled], labels: list[str]) -> ErrorModel:
    """Logistic regression, drawn towards taking the classifier at its word.

    Every intention weighs the same, so the result is a likelihood and the grammar adds the prior.
    """
    rows = [one.table.rows[index] for one in data for index in np.flatnonzero(one.truth >= 0)]
    truth, count = np.concatenate([one.truth[one.truth >= 0] for one in data]), len(labels)
    surgeries = Counter(
        name for one in data for name in {name for row in one.table.rows for name in row.others}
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


def _posteriors(chain: Chain, evidence: Evidence, one: Labelled) -> Vector:
    """(labelled rows, trusts, labels): the online filter's, for every trust at once."""
    rows = np.flatnonzero(one.truth >= 0)
    belief = np.repeat(chain.start[:, None], len(_TRUSTS), axis=1)
    found = []
    for row, time_s in zip(one.table.rows[: rows[-1] + 1], one.table.seconds, strict=False):
        if weighed := evidence.weigh(row, time_s):
            likelihood = likelihood_of(_TRUSTS @ weighed[1])
            belief = chain.advance(belief, weighed[0]) * likelihood[:, chain.label]
            belief /= belief.sum((0, 2), keepdims=True)
        found.append(belief)
    return np.array(found)[rows].sum(1) @ chain.by_label


def _curve(chances: Vector, is_right: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """How often the label was right in each fifth of the rows, by its probability, made to rise."""
    parts = np.array_split(chances.argsort(), min(_CURVE_POINTS, len(chances)))
    rates = isotonic_regression([(is_right[part].sum() + 1) / (len(part) + 2) for part in parts])
    points = np.column_stack([[chances[part].mean() for part in parts], rates]).round(4)
    return [(chance, rate) for chance, rate in points.tolist()]
