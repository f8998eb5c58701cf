"""Decoders and their rivals on a classifier's output, each on surgeries that it has not seen."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from surgatt_ros.data.labels.intentions import Probabilities, Surgery, read_outputs
from surgatt_ros.errors import GrammarError, InputError
from surgatt_ros.evaluation.intent import rivals
from surgatt_ros.evaluation.intent.metrics import (
    calibration_error,
    edit_score,
    label_metrics,
    segments_of,
)
from surgatt_ros.intent.decoding.fitting import Output, fit_decoder
from surgatt_ros.intent.decoding.online import OnlineDecoder
from surgatt_ros.intent.decoding.parsing import parse, parse_exactly
from surgatt_ros.intent.grammar.learning import learn_grammar, sample_surgeries
from surgatt_ros.intent.grammar.pcfg import Grammar

FRAMEWISE, ONLINE, OFFLINE = "each frame's best", "online", "offline"
_MAX_FITS = 10
_NEARLY_ZERO = 1e-4


class Answer(NamedTuple):
    labels: list[str]
    confidences: list[float] | None = None


Decoder = Callable[[Probabilities], Answer]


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
    def grammars(fold: str) -> tuple[Grammar, dict[str, Grammar]]:
        if grammar:
            return grammar, {"exact parser": grammar}
        return _learned([s for s in surgeries if s.fold != fold], labels, seed)

    groups = _groups(outputs)
    can_fit = fit and len(outputs) - max(map(len, groups)) >= 2
    results = []
    for group in tqdm(groups, desc="Decoding", unit="fold", disable=None):
        held_out = [outputs[index] for index in group]
        rules, exact = grammars(held_out[0][0].fold)
        decoders = _decoders(rules, exact)
        if can_fit:
            decoders |= _fitted(rules, [o for n, o in enumerate(outputs) if n not in group])
        results += [decode(output, decoders) for output in held_out]
    return results


def _groups(outputs: Sequence[Output]) -> list[list[int]]:
    """What to leave out of each fit: a fold, or a part of it if there is only one."""
    folds = [surgery.fold for surgery, _ in outputs]
    if len(set(folds)) == 1:
        folds = [str(index % _MAX_FITS) for index in range(len(folds))]
    return [[n for n, own in enumerate(folds) if own == fold] for fold in sorted(set(folds))]


def summarise(results: Sequence[Decoded]) -> dict[str, Any]:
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
    return {
        "surgeries": len(results),
        "frames": len(truth),
        "true_switches": _switches([result.truth for result in results]),
        "methods": methods,
    }


def _switches(sequences: Sequence[Sequence[str]]) -> float:
    return round(float(np.mean([len(segments_of(labels)) - 1 for labels in sequences])), 2)


def decode(output: Output, decoders: dict[str, Decoder]) -> Decoded:
    """Each decoder gets every row, and is scored on those that lie in a segment."""
    surgery, table = output
    truth = {i: label for i, s in enumerate(table.seconds) if (label := surgery.intention_at(s))}
    methods = {}
    for name, decoder in decoders.items():
        with suppress(_NoSentenceError):
            labels, sure = decoder(table)
            methods[name] = Answer([labels[i] for i in truth], sure and [sure[i] for i in truth])
    seconds = table.seconds[list(truth)].tolist()
    return Decoded(surgery.video, seconds, list(truth.values()), methods)


def online(grammar: Grammar, table: Probabilities) -> Answer:
    found = list(map(OnlineDecoder(grammar).update, table.rows, table.seconds.tolist()))
    return Answer([now.label for now in found], [now.confidence for now in found])


def offline(grammar: Grammar, table: Probabilities) -> Answer:
    return Answer(parse(grammar, table.rows, table.seconds).labels)


class _NoSentenceError(Exception):
    """The exact parser gave up, so the table goes without its row."""


def _exactly(grammar: Grammar, table: Probabilities) -> Answer:
    values = table.values
    try:  # The zeros of a hard classifier would rule out every sentence.
        return Answer(parse_exactly(grammar, np.where(values > 0, values, _NEARLY_ZERO)).labels)
    except GrammarError as error:
        raise _NoSentenceError from error


def _learned(
    training: Sequence[Surgery], labels: list[str], seed: int
) -> tuple[Grammar, dict[str, Grammar]]:
    def learn(count: int | None) -> Grammar:
        return learn_grammar(sample_surgeries(training, count, seed)).knowing(labels)

    sizes = [count for count in (10, 20) if count <= len(training)] or [len(training)]
    return learn(None), {f"exact parser, G{count}": learn(count) for count in sizes}


def _named(labels: list[str], rival: Callable[[Probabilities], rivals.Answers]) -> Decoder:
    return lambda table: Answer([labels[index] for index in rival(table)])


def _decoders(grammar: Grammar, exact: dict[str, Grammar]) -> dict[str, Decoder]:
    labels, hmm = grammar.labels, rivals.tuned_hmm(grammar)
    commonest = int(np.argmax([grammar.decoder.share.get(label, 0.0) for label in labels]))
    return {
        "most frequent class": lambda table: Answer([labels[commonest]] * len(table.rows)),
        FRAMEWISE: _named(labels, lambda table: table.values.argmax(1)),
        "last label seen": _named(labels, partial(rivals.last_label, first=commonest)),
        f"mean of the last {rivals.WINDOW_S} s": _named(labels, rivals.recent_mean),
        "HMM, online": partial(online, hmm),
        "HMM, offline": partial(offline, hmm),
        **{name: partial(_exactly, rules) for name, rules in exact.items()},
        **_with_and_without_rules(grammar, ""),
    }


def _fitted(grammar: Grammar, outputs: Sequence[Output]) -> dict[str, Decoder]:
    hmm = rivals.FittedHmm(grammar, outputs)
    return {
        "fitted HMM, online": _named(grammar.labels, hmm.online),
        "fitted HMM, offline": _named(grammar.labels, hmm.offline),
        **_with_and_without_rules(fit_decoder(grammar, outputs), "fitted, "),
    }


def _with_and_without_rules(grammar: Grammar, prefix: str) -> dict[str, Decoder]:
    return {
        f"{prefix}{ONLINE}, without the rules": partial(online, grammar.without_rules()),
        f"{prefix}{OFFLINE}, without the rules": partial(offline, grammar.without_rules()),
        prefix + ONLINE: partial(online, grammar),
        prefix + OFFLINE: partial(offline, grammar),
    }
