"""Each grammar format gives the results that it gave. Never change the files in `grammars/`.

The scores are random. `v1_*.csv` are from release 0.1.0, and `v2.pcfg` is a fitted grammar.
"""

from pathlib import Path

import pytest

from surgatt_ros.api import IntentDecoder, SurgattError
from surgatt_ros.intent.grammar.file import read_grammar, write_grammar

STORED = Path(__file__).with_name("grammars")
GRAMMARS = {"v1": STORED.parent / "v1/grammar.pcfg", "v2": STORED / "v2.pcfg"}


@pytest.mark.parametrize("version", GRAMMARS)
@pytest.mark.parametrize(("name", "flags"), [("online", ["--online"]), ("offline", [])])
def test_grammar_decodes_as_it_did(surgatt, tmp_path, version, name, flags):
    out = tmp_path / "out.csv"
    surgatt("grammar", "parse", GRAMMARS[version], STORED / "scores.csv", "--out", out, *flags)
    assert out.read_text() == (STORED / f"{version}_{name}.csv").read_text()


@pytest.mark.parametrize("path", GRAMMARS.values())
def test_grammar_is_written_back_whole(tmp_path, path):
    write_grammar(read_grammar(path), tmp_path / "g.pcfg")
    assert read_grammar(tmp_path / "g.pcfg") == read_grammar(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 3', "format version 3"),
        ("'cut_duct'", "'cut_artery'", "fitted with other intentions"),
        ('"bias": [', '"bias": [1, ', "one entry for each label"),
    ],
)
def test_edited_grammar_gets_its_cause(tmp_path, old, new, cause):
    (tmp_path / "g.pcfg").write_text(GRAMMARS["v2"].read_text().replace(old, new))
    with pytest.raises(SurgattError, match=cause):
        IntentDecoder(tmp_path / "g.pcfg")
