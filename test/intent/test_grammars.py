import math

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgatt_ros.data.labels.intentions import Segment, Surgery, read_segments
from surgatt_ros.errors import SurgattError
from surgatt_ros.intent.decoding.parsing import accepts
from surgatt_ros.intent.grammar.automaton import inline
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar, write_grammar
from surgatt_ros.intent.grammar.learning import learn_grammar, reestimate
from surgatt_ros.intent.grammar.pcfg import Grammar, Node, Rule


def surgeries(sentences):
    return [
        Surgery(
            str(n), "", [Segment(word, 10.0 * i, 10.0 * i + 10) for i, word in enumerate(words)]
        )
        for n, words in enumerate(sentences)
    ]


def from_text(tmp_path, text):
    (tmp_path / "g.pcfg").write_text(text)
    return read_grammar(tmp_path / "g.pcfg")


@given(st.lists(st.text("abcd", min_size=1, max_size=8), min_size=1, max_size=15))
def test_learned_grammar_accepts_its_corpus_and_is_proper(sentences):
    grammar = learn_grammar(surgeries(sentences))
    assert all(accepts(grammar, sentence) for sentence in sentences)
    automaton = inline(grammar)
    assert automaton.visits()[automaton.is_last].sum() == pytest.approx(1)


def test_adios_finds_a_planted_pattern_and_generalises():
    sentences = [
        f"{a}xy{b}z{c}" for a, b, c in zip("abcdefghijkl", "pqr" * 4, "ABCDEFGHIJKL", strict=True)
    ]
    grammar = learn_grammar(surgeries(sentences))
    classes = [{rule.right[0] for rule in rules} for rules in grammar.rules_of.values()]
    assert set("pqr") in classes
    assert accepts(grammar, "axyqzA")
    assert not accepts(grammar, "axyzA")


def test_reestimation_shares_an_ambiguous_sentence_by_likelihood():
    start, other = Node("S"), Node("X")
    rules = [
        (start, ("a",), 0.5),
        (start, (other,), 0.5),
        (other, ("a",), 0.5),
        (other, ("b",), 0.5),
    ]
    grammar = reestimate(Grammar(tuple(Rule(*rule) for rule in rules)), ["a", "b", "b", "b"])
    _, to_other, _, to_b = (rule.probability for rule in grammar.rules)
    assert to_other * to_b == pytest.approx(0.75, abs=1e-3)


def test_file_is_nltks_and_round_trips(tmp_path):
    grammar = learn_grammar(surgeries([["clip duct", "surgeon's #1"], ["präparieren"]]))
    write_grammar(grammar, tmp_path / "g.pcfg")
    again = read_grammar(tmp_path / "g.pcfg")
    assert (again.rules, again.decoder) == (grammar.rules, grammar.decoder)
    assert len(nltk.PCFG.fromstring((tmp_path / "g.pcfg").read_text()).productions()) == 2


def test_hand_written_file(tmp_path):
    text = "%start S\nX -> 'b' [0.33] | 'c' [0.33] \\\n | 'd' [0.33]  # any\n\n"
    text += "S -> 'SIL' 'a' X 'SIL' [1.0]\n"
    grammar = from_text(tmp_path, text)
    assert grammar.labels == list("abcd")
    assert accepts(grammar, "ad")
    assert math.isclose(sum(rule.probability for rule in grammar.rules), 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "has no rules"),
        ("S -> 'a' [1.0]\nX = 'b'\n", "line 2: Expected an arrow"),
        ("\nS -> a [1.0]\n", "line 2: a has no rule"),
        ("S -> 'a' [0.5]\n", "line 1: the rules of S sum to 0.5"),
        ("S -> 'a [1.0]\n", "line 1: Unterminated string"),
        ("S -> [1.0]\n", "line 1: a rule needs"),
        ("S -> 'a' S [1.0]\n", "line 1: S never expands"),
        ("# surgatt: {oops\nS -> 'a' [1.0]", "line 1: the settings are not JSON"),
        ('# surgatt: {"format_version": 9}\nS -> "a" [1.0]', "format version 9"),
        (
            '# surgatt: {"format_version": 1, "decoder": {"leave_grammar": -1}}',
            "line 1: the setting leave_grammar",
        ),
    ],
)
def test_wrong_file_gets_its_line_and_cause(tmp_path, text, cause):
    with pytest.raises(SurgattError, match=cause):
        from_text(tmp_path, text)


def test_exponential_grammar_is_refused_without_expanding_it(tmp_path):
    text = "".join(f"N{i} -> N{i + 1} N{i + 1} [1.0]\n" for i in range(60)) + "N60 -> 'a' [1.0]"
    with pytest.raises(SurgattError, match="limits are 5000"):
        inline(from_text(tmp_path, text))


def test_bundled_grammar_accepts_all_forty_surgeries(real_data):
    grammar, corpus = (
        read_grammar(bundled_grammar()),
        read_segments(real_data / "intent/segments.csv"),
    )
    assert sum(accepts(grammar, surgery.sentence) for surgery in corpus) == 40
