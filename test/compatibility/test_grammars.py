"""Each released grammar format opens whole. Never change the files in `grammars/`.

The scores are random. `v1_*` are from release 0.1.0 and `v2*` from 0.2.0; `v2.pcfg` is fitted.
"""

import csv
import json
from pathlib import Path

import nltk
import pytest

from surgatt_ros.api import IntentDecoder, SurgattError
from surgatt_ros.intent.grammar.file import read_grammar, write_grammar

STORED = Path(__file__).with_name("grammars")
GRAMMARS = {"v1": STORED.parent / "v1/grammar.pcfg", "v2": STORED / "v2.pcfg"}
GRAMMARS |= {name: STORED / f"{name}.pcfg" for name in ("v1_bundled", "v2_bundled")}
CORPUS = ("leave_grammar", "rejoin_grammar", "duration_s", "share", "first", "follows")


def stored_settings(path):
    return json.loads(path.read_text().splitlines()[0].removeprefix("# surgatt:"))["decoder"]


@pytest.mark.parametrize("path", GRAMMARS.values(), ids=GRAMMARS)
def test_grammar_keeps_its_rules_and_counts_and_opens_quietly(path, caplog):
    grammar, then = read_grammar(path), stored_settings(path)
    rules = nltk.PCFG.fromstring(path.read_text()).productions()
    assert [rule.probability for rule in grammar.rules] == pytest.approx([r.prob() for r in rules])
    assert grammar.decoder.model_dump(include=set(CORPUS)) == {k: then[k] for k in CORPUS}
    assert not caplog.text


def test_old_defaults_give_way_to_the_grammars_own_lengths_and_an_edit_stays(tmp_path):
    text = GRAMMARS["v2_bundled"].read_text().replace('"silence_s": 300.0', '"silence_s": 20.0')
    (tmp_path / "g.pcfg").write_text(text)
    now = read_grammar(tmp_path / "g.pcfg").decoder
    assert (now.evidence_per_s, now.steady_evidence_per_s, now.silence_s) == (None, None, 20)


def test_fitted_grammar_keeps_its_fit():
    now = read_grammar(GRAMMARS["v2"]).decoder.model_dump(mode="json")
    then = stored_settings(GRAMMARS["v2"])
    for name in ("errors", "confidence", "evidence_per_s", "steady_evidence_per_s"):
        assert now[name] == then[name]


def test_edited_tuning_of_the_first_filter_is_named(tmp_path, caplog):
    text = GRAMMARS["v1"].read_text().replace('"signal": 1.1', '"signal": 2')
    (tmp_path / "g.pcfg").write_text(text)
    assert read_grammar(tmp_path / "g.pcfg") == read_grammar(GRAMMARS["v1"])
    assert "line 1: retired, and no longer used: signal." in caplog.text


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(("name", "flags"), [("online", ["--online"]), ("offline", [])])
def test_grammar_finds_the_steps_that_it_found(surgatt, tmp_path, version, name, flags):
    """The decoder is not the release's, so a few of the 90 rows may differ."""
    out = tmp_path / "out.csv"
    surgatt("grammar", "parse", GRAMMARS[version], STORED / "scores.csv", "--out", out, *flags)
    now, then = (
        list(csv.reader(path.read_text().splitlines()))
        for path in (out, STORED / f"{version}_{name}.csv")
    )
    assert now[0] == then[0]
    assert sum(a[1] != b[1] for a, b in zip(now, then, strict=True)) <= 3


@pytest.mark.parametrize("path", GRAMMARS.values(), ids=GRAMMARS)
def test_grammar_is_written_back_whole(tmp_path, path):
    write_grammar(read_grammar(path), tmp_path / "g.pcfg")
    again, grammar = read_grammar(tmp_path / "g.pcfg"), read_grammar(path)
    assert again.decoder == grammar.decoder
    assert [rule[:2] for rule in again.rules] == [rule[:2] for rule in grammar.rules]
    assert [rule[2] for rule in again.rules] == pytest.approx(
        [r[2] for r in grammar.rules], abs=1e-9
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 9', "format version 9"),
        ("'cut_duct'", "'cut_artery'", "fitted with other intentions"),
        ('"bias": [', '"bias": [1, ', "one entry for each label"),
    ],
)
def test_edited_grammar_gets_its_cause(tmp_path, old, new, cause):
    (tmp_path / "g.pcfg").write_text(GRAMMARS["v2"].read_text().replace(old, new))
    with pytest.raises(SurgattError, match=cause):
        IntentDecoder(tmp_path / "g.pcfg")
