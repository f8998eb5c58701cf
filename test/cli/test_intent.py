import csv
import json
import shutil

import pytest

from surgatt_ros.intent.grammar.file import read_grammar

LABELS = ("=cut <b>", "clip $x_$")


@pytest.fixture
def folder(tmp_path):
    """Four surgeries in two folds, each 30 s of one intention and then 30 s of the other."""
    rows = [
        f"v{v},{v % 2},{label},{30 * i},{30 * i + 30}\n"
        for v in range(4)
        for i, label in enumerate(LABELS)
    ]
    (tmp_path / "segments.csv").write_text("video,fold,intention,start_s,end_s\n" + "".join(rows))
    for video in range(4):
        rows = [f"{1 + 8 * (t >= 30)},{t},{1 + 8 * (t < 30)}\n" for t in reversed(range(60))]
        (tmp_path / f"v{video}.csv").write_text(f"{LABELS[1]},second,{LABELS[0]}\n" + "".join(rows))
    return tmp_path


@pytest.mark.parametrize("flags", [[], ["--online"], ["--exact"], ["--exact", "--online"]])
def test_learn_then_parse(surgatt, folder, flags):
    surgatt("grammar", "learn", folder / "segments.csv", "--out", folder / "g.pcfg")
    surgatt(
        "grammar",
        "parse",
        folder / "g.pcfg",
        folder / "v0.csv",
        "--out",
        folder / "out.csv",
        *flags,
    )
    rows = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))
    assert [int(row["second"]) for row in rows] == list(reversed(range(60)))
    assert {row["intention"] for row in rows[:26]} == {LABELS[1]}
    assert {row["intention"] for row in rows[32:]} == {"'" + LABELS[0]}


def test_learn_keeps_an_edited_grammar_and_checks_its_options(surgatt, refused, folder):
    learn = ("grammar", "learn", folder / "segments.csv", "--out", folder / "g.pcfg")
    assert "9 surgeries were asked for" in refused(*learn, "--surgeries", 9)
    assert "eta is 7.0" in refused(*learn, "--eta", 7)
    assert "from 2 surgeries" in surgatt(*learn, "--surgeries", 2)
    assert "--overwrite" in refused(*learn)
    assert read_grammar(folder / "g.pcfg").labels == sorted(LABELS)


def test_draw(surgatt, tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> 'a' '<b>' [0.75] | 'c' [0.25]")
    suffix = "svg" if shutil.which("dot") else "dot"
    surgatt("grammar", "draw", tmp_path / "g.pcfg", "--out", tmp_path / f"g.{suffix}")
    text = (tmp_path / f"g.{suffix}").read_text()
    assert all(
        part in text for part in ("0.75", "(2)", "&lt;b&gt;" if suffix == "svg" else '"<b>"')
    )


def test_eval_writes_figures_and_keeps_labels_as_text(surgatt, folder):
    surgatt("eval", "intent", folder / "segments.csv", folder, "--out", folder / "out")
    (summary,) = json.loads((folder / "out/results.json").read_text())["probabilities"].values()
    methods = summary["methods"]
    assert (
        methods["most frequent class"]["accuracy"],
        methods["most frequent class"]["edit_score"],
    ) == (50, 50)
    assert methods["most frequent class"]["macro_f1"] == pytest.approx(100 / 3, abs=0.01)
    assert methods["offline"]["switches"] == 1
    assert methods["offline"]["accuracy"] > 98  # At most one row off.
    assert (folder / "out/report.html").read_text().count("data:image/png") == 6


def test_decoders_meet_their_bars_on_simulated_probabilities(surgatt, real_data, tmp_path):
    surgatt(
        "eval",
        "intent",
        real_data / "intent/segments.csv",
        real_data / "intent/simulated",
        "--out",
        tmp_path,
    )
    methods = json.loads((tmp_path / "results.json").read_text())["probabilities"]["simulated"][
        "methods"
    ]
    assert methods["each frame's best"]["accuracy"] == pytest.approx(41.5, abs=0.1)
    for name, accuracy, f1, switches in (("online", 53, 37, 15), ("offline", 55, 39, 10)):
        assert methods[name]["accuracy"] >= accuracy
        assert methods[name]["macro_f1"] >= f1
        assert methods[name]["switches"] <= switches
