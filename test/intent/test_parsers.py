import json
import math
from collections import defaultdict
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from surgatt_ros.data.labels.intentions import Scores
from surgatt_ros.errors import GrammarError
from surgatt_ros.intent.decoding.chain import Chain, Step
from surgatt_ros.intent.decoding.earley import Earley
from surgatt_ros.intent.decoding.gep import best_sentence
from surgatt_ros.intent.decoding.online import ExactOnlineDecoder, OnlineDecoder
from surgatt_ros.intent.decoding.parsing import parse, parse_exactly
from surgatt_ros.intent.grammar.pcfg import Grammar, Node, Rule, normalise
from surgatt_ros.intent.grammar.settings import DecoderSettings

CASES = json.loads((Path(__file__).parents[1] / "golden/gep_cases.json").read_text())["cases"]


def grammar_of(rules, labels="abc"):
    """Lower case is a terminal."""
    built = (Rule(Node(a), tuple(s if s in labels else Node(s) for s in b), p) for a, b, p in rules)
    return Grammar(normalise(built), DecoderSettings(duration_s=dict.fromkeys(labels, 30)))


def frames_of(sentence, each=30, sure=0.9):
    rows = np.repeat(np.eye(3)[["abc".index(label) for label in sentence]], each, axis=0)
    return rows * sure + (1 - rows) * (1 - sure) / 2


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_parser_matches_golden(case):
    grammar, rows = grammar_of(case["rules"], case["classes"]), np.array(case["probs"])
    if (expected := case["best_sentence"]) is None:
        with pytest.raises(GrammarError, match="No sentence"):
            best_sentence(grammar, rows)
        return
    best = best_sentence(grammar, rows)
    assert best.sentence == expected["sentence"]
    assert best.log_probability == pytest.approx(expected["log_prob"], abs=1e-9)
    assert best.labels == expected["frame_labels"] or not expected["alignment_unique"]
    assert parse_exactly(grammar, rows).tree.leaves() == expected["sentence"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_exact_online_decoder_matches_golden(case):
    grammar = grammar_of(case["rules"], case["classes"])
    if grammar.is_recursive:
        with pytest.raises(GrammarError, match=r"recursive \(S -> S\)"):
            ExactOnlineDecoder(grammar)
        return
    decoder = ExactOnlineDecoder(grammar)
    posteriors = [decoder.posterior for _ in steps(decoder, np.array(case["probs"]))]
    assert np.allclose(posteriors, case["causal_filter"], atol=1e-9)


def language(grammar, longest):
    """Every sentence's probability, by expanding leftmost derivations."""
    sentences, forms = defaultdict(float), {(grammar.start,): 1.0}
    while forms:
        following = defaultdict(float)
        for form, weight in forms.items():
            place = next((i for i, symbol in enumerate(form) if isinstance(symbol, Node)), None)
            if place is None:
                sentences[form] += weight
                continue
            for rule in grammar.rules_of[form[place]]:
                if len(form) + len(rule.right) - 1 <= longest and weight > 1e-16:
                    following[form[:place] + rule.right + form[place + 1 :]] += (
                        weight * rule.probability
                    )
        forms = following
    return sentences


def likelihood(sentence, rows):
    splits = combinations(range(1, len(rows)), len(sentence) - 1)
    return sum(
        math.prod(
            rows[a:b, "abc".index(k)].prod()
            for k, (a, b) in zip(sentence, pairwise((0, *cuts, len(rows))), strict=True)
        )
        for cuts in splits
    )


@pytest.mark.parametrize("seed", range(80))
def test_parser_matches_brute_force(seed):
    rng, rules = np.random.default_rng(seed), []
    for index, node in enumerate("SXY"):
        symbols = list("abc" + ("SXY" if seed % 2 else "SXY"[index + 1 :]))
        rules.append((node, [str(rng.choice(list("abc")))], rng.uniform(0.3, 1)))
        rules += [
            (node, rng.choice(symbols, rng.integers(1, 4)).tolist(), rng.uniform(0.1, 1))
            for _ in range(2)
        ]
    grammar, rows = grammar_of(rules), rng.dirichlet([0.5] * 3, rng.integers(1, 6))
    scores = {s: p * likelihood(s, rows) for s, p in language(grammar, len(rows)).items()}
    best = best_sentence(grammar, rows)
    assert math.exp(best.log_probability) == pytest.approx(max(scores.values()), rel=1e-7)
    assert scores[tuple(best.sentence)] == pytest.approx(max(scores.values()), rel=1e-7)


def test_prefix_probability_under_left_recursion():
    earley = Earley(grammar_of([("S", "Sb", 0.3), ("S", "a", 0.7)]))
    assert earley.start().chance_of("a") == pytest.approx(1)
    chart = earley.scan(earley.start(), "a")
    assert (chart.chance_of("b"), chart.ending) == pytest.approx((0.3, 0.7))


LINEAR = grammar_of([("S", "abc", 1)])


def steps(decoder, rows, hz=1):
    return (decoder.update(Scores(row), t / hz) for t, row in enumerate(rows.repeat(hz, axis=0)))


def run(decoder, rows, hz=1):
    return list(steps(decoder, rows, hz))[hz - 1 :: hz]


def test_online_follows_the_grammar_and_predicts_the_next():
    results = run(OnlineDecoder(LINEAR), frames_of("abc"))[25::30]
    assert [(r.label, r.grammatical) for r in results] == [("a", True), ("b", True), ("c", True)]
    assert [r.next_label for r in results[:2]] == ["b", "c"]


def test_online_leaves_the_grammar_and_comes_back():
    grammar = grammar_of([("S", "abcabcabc", 1)])
    results = run(OnlineDecoder(grammar), frames_of("acabcabc"))[25::30]
    assert "".join(r.label for r in results) == "acabcabc"
    assert [results[i].grammatical for i in (0, 1, -1)] == [True, False, True]


def test_one_odd_frame_changes_nothing():
    rows = frames_of("a", sure=0.5)
    rows[20] = 0.2, 0.2, 0.6
    result = run(OnlineDecoder(LINEAR), rows)[20]
    assert (result.label, result.raw_label) == ("a", "c")


def test_label_changes_only_once_another_leads_by_the_margin():
    decoder = OnlineDecoder(LINEAR.with_settings(evidence_per_s=0.07, steady_evidence_per_s=1))
    results = steps(decoder, frames_of("abc", sure=0.4))
    leads = [decoder.posterior.max() - decoder.posterior["abc".index(r.label)] for r in results]
    assert 0 < max(leads) <= LINEAR.decoder.switch_margin


def test_fast_and_slow_input_agree():
    rows = frames_of("abc", sure=0.6)
    slow, fast = (run(OnlineDecoder(LINEAR), rows, hz) for hz in (1, 25))
    assert sum(a.label != b.label for a, b in zip(slow, fast, strict=True)) <= 2


def test_time_going_back_starts_a_new_procedure():
    decoder, rows = OnlineDecoder(LINEAR), frames_of("abc")
    first, second = run(decoder, rows), run(decoder, rows)
    assert [r.confidence for r in first] == [r.confidence for r in second]


def test_zeros_cannot_trap_the_default_decoders():
    rows = frames_of("ca", sure=1.0)
    assert run(OnlineDecoder(LINEAR), rows)[-1].label == "a"
    result = parse(LINEAR, list(map(Scores, rows)), np.arange(60.0))
    assert (result.labels, result.tree) == (["c"] * 30 + ["a"] * 30, None)


def test_default_parser_takes_recursion():
    grammar = grammar_of([("S", "abS", 0.6), ("S", "c", 0.4)])
    result = parse(grammar, list(map(Scores, frames_of("ababc"))), np.arange(150.0))
    assert str(result.tree) == "(S a b (S a b (S c)))"
    assert all(result.grammatical)


@pytest.mark.parametrize("hz", [1, 30])
@pytest.mark.parametrize("spread_s", [5.0, 7.0])
def test_chain_leaves_a_step_after_the_corpus_s_mean_and_spread(spread_s, hz):
    grammar = LINEAR.with_settings(
        duration_s={"a": 10, "b": 1e9, "c": 1e9}, spread_s={"a": spread_s}, leave_grammar=1e-9
    )
    chain = Chain(grammar, grammar.labels)
    beliefs = chain.filter([Step(1 / hz, np.zeros(3))] * 100 * hz)
    ending = -np.diff([belief @ chain.by_label[:, 0] for belief in beliefs], prepend=1)
    times_s = np.arange(1, len(ending) + 1) / hz
    assert ending @ times_s == pytest.approx(10, rel=1e-3)
    assert math.sqrt(ending @ (times_s - 10) ** 2) == pytest.approx(spread_s, rel=0.25)


def test_smoothing_matches_every_path_s_probability():
    chain, rng = Chain(LINEAR, LINEAR.labels), np.random.default_rng(0)
    steps = [Step(elapsed_s, rng.normal(size=3)) for elapsed_s in (0, 40, 5)]
    likelihoods = [chain.by_label @ np.exp(step.logs) for step in steps]
    certain = np.eye(len(chain.start))
    moves = [chain.update(certain, Step(step.elapsed_s, np.zeros(3))) for step in steps[1:]]
    paths = np.einsum(
        "a,a,ab,b,bc,c->abc",
        chain.start,
        likelihoods[0],
        moves[0],
        likelihoods[1],
        moves[1],
        likelihoods[2],
    )
    expected = [paths.sum(others) / paths.sum() for others in ((1, 2), (0, 2), (0, 1))]
    assert np.allclose(chain.smooth(steps), expected)
