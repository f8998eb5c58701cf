"""Decoders and their rivals on a classifier's output, each on surgeries that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from surgatt_ros.data.labels.intentions import Output, Probabilities, Surgery, read_outputs
from surgatt_ros.errors import GrammarError, InputError
from surgatt_ros.evaluation.intent import rivals
from surgatt_ros.evaluation.intent.metrics import (
    calibration_error,
    edit_score,
    label_metrics,
    next_accuracy,
    next_labels,
    segments_of,
)
from surgatt_ros.intent.decoding.fitting import fit_decoder
from surgatt_ros.intent.decoding.online import OnlineDecoder
from surgatt_ros.intent.decoding.parsing import parse, parse_exactly
from surgatt_ros.intent.grammar.automaton import Indices
from surgatt_ros.intent.grammar.learning import learn_grammar, sample_surgeries
from surgatt_ros.intent.grammar.pcfg import Grammar

FRAMEWISE, ONLINE, OFFLINE = "each frame's best", "online", "offline"
_MAX_FITS = 10


class Answer(NamedTuple):
    """A method's label for each row, and its confidences and next steps if it has any."""

    labels: list[str]
    confidences: list[float] | None = None
    next_labels: list[str] | None = None

    def at(self, rows: Indices) -> "Answer":
        """Only these rows."""
        parts: list[Any] = [part and [part[row] for row in rows] for part in self]
        return Answer(*parts)


Method = Callable[[Probabilities], Answer | None]
"""One that gives None is left out of the table."""


@dataclass(frozen=True)
class Decoded:
    """One surgery's labelled rows: the truth, and each method's answer."""

    video: str
    seconds: list[float]
    truth: list[str]
    methods: dict[str, Answer]


def decode_surgeries(
    surgeries: Sequence[Surgery],
    folder: Path,
    grammar: Grammar | None,
    seed: int = 0,
    *,
    fit: bool = True,
) -> list[Decoded]:
    """Decode each `<folder>/<video>.csv`. With no grammar, learn one for each fold."""
    folds = {surgery.fold for surgery in surgeries}
    if grammar is None and (len(folds) < 2 or "" in folds):
        raise InputError(
            "Cross-validation needs a `fold` on every segment, and two folds. Or give --grammar."
        )
    labels = grammar.labels if grammar else sorted({k for s in surgeries for k in s.sentence})
    outputs = read_outputs(folder, surgeries, labels)

    @cache
    def unfitted(fold: str) -> tuple[Grammar, dict[str, Method]]:
        if grammar:
            return grammar, _methods(grammar, {"exact parser": grammar}, outputs)
        rules, exact = _learned([s for s in surgeries if s.fold != fold], labels, seed)
        return rules, _methods(rules, exact, outputs)

    groups = _groups(outputs)
    can_fit = fit and len(outputs) - max(map(len, groups)) >= 2
    results = []
    for group in tqdm(groups, desc="Decoding", unit="fold", disable=None):
        rules, methods = unfitted(outputs[group[0]].surgery.fold)
        if can_fit:
            methods = methods | _fitted(rules, [o for n, o in enumerate(outputs) if n not in group])
        results += [decode(outputs[index], methods) for index in group]
    return results


def _groups(outputs: Sequence[Output]) -> list[list[int]]:
    """What to leave out of each fit: a fold, or a part of it if there is only one."""
    folds = [output.surgery.fold for output in outputs]
    if len(set(folds)) == 1:
        folds = [str(index % _MAX_FITS) for index in range(len(folds))]
    return [[n for n, own in enumerate(folds) if own == fold] for fold in sorted(set(folds))]


def summarise(results: Sequence[Decoded]) -> dict[str, Any]:
    """The figures of each method that answered for every surgery, over all their rows."""
    truth = [label for result in results for label in result.truth]
    methods = {}
    for name in results[0].methods:
        if not all(name in result.methods for result in results):
            continue
        answers = [result.methods[name].labels for result in results]
        edits = [edit_score(r.truth, a) for r, a in zip(results, answers, strict=True)]
        pooled = [label for answer in answers for label in answer]
        methods[name] = {
            **label_metrics(truth, pooled),
            "edit_score": round(float(np.mean(edits)), 2),
            "switches": _switches(answers),
        }
        if sure := [value for r in results for value in r.methods[name].confidences or ()]:
            is_right = [a == b for a, b in zip(truth, pooled, strict=True)]
            methods[name]["calibration_error"] = calibration_error(sure, is_right)
        if foreseen := [label for r in results for label in r.methods[name].next_labels or ()]:
            coming = [label for result in results for label in next_labels(result.truth)]
            methods[name]["next_accuracy"] = next_accuracy(coming, foreseen)
    return {
        "surgeries": len(results),
        "frames": len(truth),
        "true_switches": _switches([result.truth for result in results]),
        "methods": methods,
    }


def _switches(sequences: Sequence[Sequence[str]]) -> float:
    return round(float(np.mean([len(segments_of(labels)) - 1 for labels in sequences])), 2)


def decode(output: Output, methods: dict[str, Method]) -> Decoded:
    """Each method gets every row, and is scored on those that lie in a segment."""
    surgery, table, scored, _ = output
    answers = {
        name: answer.at(scored) for name, method in methods.items() if (answer := method(table))
    }
    seconds = table.seconds[scored].tolist()
    return Decoded(
        surgery.video, seconds, [surgery.intention_at(s) or "" for s in seconds], answers
    )


def online(grammar: Grammar, table: Probabilities) -> Answer:
    """The default decoder, from past rows alone."""
    found = list(map(OnlineDecoder(grammar).update, table.rows, table.seconds.tolist()))
    labels, confidences = [now.label for now in found], [now.confidence for now in found]
    return Answer(labels, confidences, [now.next_label for now in found])


def offline(grammar: Grammar, table: Probabilities) -> Answer:
    """The default decoder, with hindsight."""
    return Answer(parse(grammar, table.rows, table.seconds).labels)


def _exactly(grammar: Grammar, table: Probabilities) -> Answer | None:
    values = np.where(table.values > 0, table.values, rivals.NEARLY_ZERO)
    try:
        return Answer(parse_exactly(grammar, values).labels)
    except GrammarError:
        return None


def _learned(
    training: Sequence[Surgery], labels: list[str], seed: int
) -> tuple[Grammar, dict[str, Grammar]]:
    def learn(count: int | None) -> Grammar:
        return learn_grammar(sample_surgeries(training, count, seed)).knowing(labels)

    sizes = [count for count in (10, 20) if count <= len(training)] or [len(training)]
    return learn(None), {f"exact parser, G{count}": learn(count) for count in sizes}


def _named(labels: list[str], rival: Callable[[Probabilities], Indices]) -> Method:
    return lambda table: Answer([labels[index] for index in rival(table)])


def _methods(
    grammar: Grammar, exact: dict[str, Grammar], outputs: Sequence[Output]
) -> dict[str, Method]:
    """The HMM is tuned on the very `outputs` that it is scored on, which favours it."""
    labels, hmm = grammar.labels, rivals.Hmm(grammar, rivals.own_scores, outputs)
    commonest = int(np.argmax([grammar.decoder.share.get(label, 0.0) for label in labels]))
    return {
        "most frequent class": lambda table: Answer([labels[commonest]] * len(table.rows)),
        FRAMEWISE: _named(labels, lambda table: table.values.argmax(1)),
        "last label seen": _named(labels, partial(rivals.last_label, first=commonest)),
        f"mean of the last {rivals.WINDOW_S} s": _named(labels, rivals.recent_mean),
        **{name: partial(_exactly, rules) for name, rules in exact.items()},
        **_beside_hmm(grammar, hmm, ""),
    }


def _fitted(grammar: Grammar, outputs: Sequence[Output]) -> dict[str, Method]:
    hmm = rivals.Hmm(grammar, rivals.confusions(outputs, len(grammar.labels)), outputs)
    return _beside_hmm(fit_decoder(grammar, outputs), hmm, "fitted")


def _beside_hmm(grammar: Grammar, hmm: rivals.Hmm, kind: str) -> dict[str, Method]:
    """The HMM, and the default decoder without its rules and with them."""
    rival, prefix = f"{kind} HMM, ".lstrip(), kind and f"{kind}, "
    return {
        rival + ONLINE: _named(grammar.labels, hmm.online),
        rival + OFFLINE: _named(grammar.labels, hmm.offline),
        f"{prefix}{ONLINE}, without the rules": partial(online, grammar.without_rules()),
        f"{prefix}{OFFLINE}, without the rules": partial(offline, grammar.without_rules()),
        prefix + ONLINE: partial(online, grammar),
        prefix + OFFLINE: partial(offline, grammar),
    }
