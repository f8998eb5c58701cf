"""Decoders and plain baselines on a classifier's probabilities, cross-validated by fold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surgatt_ros.data.labels.intentions import Probabilities, Surgery, read_probabilities
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.intent.metrics import edit_score, label_metrics, segments_of
from surgatt_ros.intent.decoding.online import OnlineDecoder
from surgatt_ros.intent.decoding.parsing import parse, parse_exactly
from surgatt_ros.intent.grammar.learning import learn_grammar, sample_surgeries
from surgatt_ros.intent.grammar.pcfg import Grammar

Decoder = Callable[[Probabilities], list[str]]
FRAMEWISE, ONLINE, OFFLINE = "each frame's best", "online", "offline"
_WINDOW_S = 30


@dataclass(frozen=True)
class Decoded:
    """One surgery's labelled rows: the truth, and each method's answer."""

    video: str
    seconds: list[float]
    truth: list[str]
    methods: dict[str, list[str]]


def decode_surgeries(
    surgeries: Sequence[Surgery], folder: Path, grammar: Grammar | None, seed: int = 0
) -> list[Decoded]:
    """Decode `<folder>/<video>.csv` for each surgery. With no grammar, learn one for each fold."""
    folds = defaultdict(list)
    for surgery in surgeries:
        folds["" if grammar else surgery.fold].append(surgery)
    if grammar is None and (len(folds) < 2 or "" in folds):
        raise InputError(
            "Cross-validation needs a `fold` on every segment, and two folds. Or give --grammar."
        )
    labels = sorted({label for surgery in surgeries for label in surgery.sentence})
    if grammar and (unknown := set(labels) - set(grammar.labels)):
        raise InputError(f"The grammar does not know {', '.join(sorted(unknown))}.")
    labels = grammar.labels if grammar else labels
    results = []
    with tqdm(total=len(surgeries), desc="Decoding", unit="surgery", disable=None) as bar:
        for fold, held_out in sorted(folds.items()):
            if grammar:
                decoders = _decoders(grammar, {"exact parser": grammar})
            else:
                decoders = _learned([s for s in surgeries if s.fold != fold], labels, seed)
            for surgery in held_out:
                rows = read_probabilities(folder / f"{surgery.video}.csv", labels)
                results.append(_decode(surgery, rows, decoders))
                bar.update()
    return results


def summarise(results: Sequence[Decoded]) -> dict[str, Any]:
    truth = [label for result in results for label in result.truth]
    methods = {}
    for name in results[0].methods:
        answers = [result.methods[name] for result in results]
        edits = [edit_score(r.truth, a) for r, a in zip(results, answers, strict=True)]
        methods[name] = {
            **label_metrics(truth, [label for answer in answers for label in answer]),
            "edit_score": round(float(np.mean(edits)), 2),
            "switches": _switches(answers),
        }
    true_switches = _switches([result.truth for result in results])
    return {
        "surgeries": len(results),
        "frames": len(truth),
        "true_switches": true_switches,
        "methods": methods,
    }


def _switches(sequences: Sequence[Sequence[str]]) -> float:
    return round(float(np.mean([len(segments_of(labels)) - 1 for labels in sequences])), 2)


def _decode(surgery: Surgery, rows: Probabilities, decoders: dict[str, Decoder]) -> Decoded:
    truth = {
        i: label for i, second in enumerate(rows.seconds) if (label := surgery.intention_at(second))
    }
    if not truth:
        raise InputError(
            f"No second of {surgery.video}'s probabilities lies in one of its segments."
        )
    answers = {name: decode(rows) for name, decode in decoders.items()}
    methods = {name: [answer[index] for index in truth] for name, answer in answers.items()}
    return Decoded(surgery.video, rows.seconds[list(truth)].tolist(), list(truth.values()), methods)


def _learned(training: Sequence[Surgery], labels: list[str], seed: int) -> dict[str, Decoder]:
    def learn(count: int | None) -> Grammar:
        return learn_grammar(sample_surgeries(training, count, seed)).knowing(labels)

    sizes = [count for count in (10, 20) if count <= len(training)] or [len(training)]
    return _decoders(learn(None), {f"exact parser, G{count}": learn(count) for count in sizes})


def _decoders(grammar: Grammar, exact: dict[str, Grammar]) -> dict[str, Decoder]:
    names = np.array(grammar.labels)
    commonest = Counter(grammar.decoder.share or dict.fromkeys(grammar.labels, 1.0)).most_common(1)[
        0
    ][0]

    def recent_mean(rows: Probabilities) -> list[str]:
        totals = np.vstack([np.zeros(len(names)), rows.values.cumsum(0)])
        oldest = rows.seconds.searchsorted(rows.seconds - _WINDOW_S, side="right")
        return names[(totals[1:] - totals[oldest]).argmax(1)].tolist()

    def online(rules: Grammar) -> Decoder:
        def decode(rows: Probabilities) -> list[str]:
            decoder = OnlineDecoder(rules)
            return [
                decoder.update(*row).label for row in zip(rows.values, rows.seconds, strict=True)
            ]

        return decode

    def offline(rules: Grammar) -> Decoder:
        return lambda rows: parse(rules, rows.values, rows.seconds).labels

    def exactly(rules: Grammar) -> Decoder:
        return lambda rows: parse_exactly(rules, rows.values).labels

    no_rules = grammar.with_settings(leave_grammar=1.0, rejoin_grammar=0.0)
    # Independent, tempered frames; the constants are the best of a grid on the simulated data.
    hmm = no_rules.with_settings(
        drift_share=0.0, signal=1.0, evidence_per_s=0.06, prior_correction=0.3, switch_margin=0.05
    )
    return {
        "most frequent class": lambda rows: [commonest] * len(rows.seconds),
        FRAMEWISE: lambda rows: names[rows.values.argmax(1)].tolist(),
        f"mean of the last {_WINDOW_S} s": recent_mean,
        "HMM, online": online(hmm),
        "HMM, offline": offline(hmm),
        **{name: exactly(rules) for name, rules in exact.items()},
        "online, without the rules": online(no_rules),
        "offline, without the rules": offline(no_rules),
        ONLINE: online(grammar),
        OFFLINE: offline(grammar),
    }
