import csv
import json
import resource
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
    assert methods["last label seen"]["accuracy"] == 100
    assert methods["fitted HMM, offline"]["switches"] == methods["offline"]["switches"] == 1
    assert methods["offline"]["accuracy"] > 98  # At most one row off.
    assert (folder / "out/report.html").read_text().count("data:image/png") == 7


@pytest.fixture
def triplets(tmp_path):
    """Three surgeries. The recogniser takes the artery for the duct, and drops some seconds."""
    names = ("hook,dissect,gallbladder", "clipper,clip,cystic_artery", "clipper,clip,cystic_duct")
    header = "second," + ",".join(f'"{name}"' for name in names) + "\n"
    true = ["1,0,0"] * 20 + ["0,0,0"] * 3 + ["1,0,0"] * 17 + ["0,1,0"] * 30 + ["0,0,0"] * 20
    predicted = [row.replace("0,1,0", "0,0,1") for row in true]
    for name, rows in (("true", true), ("predicted", predicted)):
        (tmp_path / name).mkdir()
        for video in "abc":
            text = header + "".join(f"{second},{row}\n" for second, row in enumerate(rows))
            (tmp_path / name / f"{video}.csv").write_text(text)
    return tmp_path


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text().splitlines())]


def test_true_triplets_become_segments_and_a_fit_corrects_the_recogniser(surgatt, triplets):
    segments, fitted, out = triplets / "segments.csv", triplets / "fit.pcfg", triplets / "out.csv"
    surgatt("grammar", "segments", triplets / "true", "--out", segments)
    assert column(segments, "intention")[:3] == [
        "dissect_gallbladder",
        "clip_cystic_artery",
        "idle",
    ]
    assert column(segments, "end_s")[:3] == ["40.0", "70.0", "90.0"]
    whole = "cholecystectomy_whole"
    printed = surgatt("grammar", "fit", whole, segments, triplets / "predicted", "--out", fitted)
    assert "3 of 3 surgeries" in printed
    for grammar, clipped in ((whole, "clip_cystic_duct"), (fitted, "clip_cystic_artery")):
        for flags in ([], ["--online"]):
            surgatt("grammar", "parse", grammar, triplets / "predicted/a.csv", "--out", out, *flags)
            labels = column(out, "intention")
            assert [labels[t] for t in (35, 60, 85)] == ["dissect_gallbladder", clipped, "idle"]
    assert float(column(out, "confidence")[60]) > 0.9


def test_fit_names_what_it_lacks(surgatt, refused, triplets):
    segments = triplets / "segments.csv"
    surgatt("grammar", "segments", triplets / "true", "--out", segments)
    assert "--overwrite" in refused("grammar", "segments", triplets / "true", "--out", segments)

    def fit(grammar, folder):
        return refused("grammar", "fit", grammar, segments, folder, "--out", triplets / "g.pcfg")

    assert "does not know clip_cystic_artery, idle" in fit("cholecystectomy", triplets / "true")
    assert "such as a.csv" in fit("cholecystectomy_whole", triplets / "none")
    for video in "ab":
        (triplets / f"true/{video}.csv").unlink()
    assert "at least two surgeries" in fit("cholecystectomy_whole", triplets / "true")


def test_full_disk_keeps_the_old_grammar(surgatt, refused, folder):
    learn = ("grammar", "learn", folder / "segments.csv", "--out", folder / "g.pcfg")
    surgatt(*learn)
    before, limits = (folder / "g.pcfg").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        message = refused(*learn, "--overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "g.pcfg" in message
    assert (folder / "g.pcfg").read_bytes() == before
