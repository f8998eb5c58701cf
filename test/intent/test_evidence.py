"""The default decoder on classifiers of every habit, and on triplets."""

from itertools import pairwise

import numpy as np
import pytest

from surgatt_ros.api import IntentDecoder, SurgattError
from surgatt_ros.data.labels.intentions import Scores, Segment, Surgery, read_probabilities
from surgatt_ros.evaluation.intent.metrics import calibration_error, label_metrics
from surgatt_ros.intent.decoding.online import OnlineDecoder
from surgatt_ros.intent.grammar.file import bundled_grammar, read_grammar
from surgatt_ros.intent.grammar.learning import learn_grammar

DUCT, ARTERY = "dissect_cystic_duct", "dissect_cystic_artery"
LABELS = IntentDecoder().labels
NOTHING = dict.fromkeys(LABELS, 0)
TRIPLETS = (
    *("hook,dissect,cystic_duct", "hook,dissect,omentum", "bipolar,coagulate,liver"),
    *("grasper,retract,gallbladder", "grasper,grasp,specimen_bag", "clipper,clip,cystic_duct"),
)


def says(label):
    return NOTHING | {label: 1}


def shows(*names, on=1, off=0):
    return {triplet: on if triplet in names else off for triplet in TRIPLETS}


def run(rows, grammar=None):
    decoder = IntentDecoder(grammar)
    return [decoder.update(row, second) for second, row in enumerate(rows)]


def test_steady_classifier_is_followed_within_seconds():
    found = run([says(DUCT)] * 100 + [says(ARTERY)] * 5)
    assert [found[t].label for t in (99, 101)] == [DUCT, ARTERY]


@pytest.mark.parametrize("is_hard", [False, True])
def test_noisy_classifier_is_averaged(is_hard):
    truth = np.repeat([2, 1, 2], 200)
    scores = np.exp(np.random.default_rng(0).normal(size=(600, 6)) + np.eye(6)[truth])
    assert np.mean(scores.argmax(1) == truth) < 0.5
    rows = np.eye(6)[scores.argmax(1)] if is_hard else scores
    found = run([dict(zip(LABELS, row, strict=True)) for row in rows])
    assert np.mean([LABELS.index(now.label) for now in found] == truth) > 0.8


@pytest.mark.parametrize("hz", [1, 5, 30])
def test_steps_of_seconds_are_decoded_better_than_by_the_classifier_alone(hz):
    rng = np.random.default_rng(0)
    ends = rng.integers(3, 10, (10, 24)).cumsum(1)
    corpus = [
        Surgery(
            "", "", [Segment("abcd"[n % 4], *span) for n, span in enumerate(pairwise([0, *row]))]
        )
        for row in ends.tolist()
    ]
    decoder = OnlineDecoder(learn_grammar(corpus[1:]))
    times_s = np.arange(0, ends[0, -1], 1 / hz)
    truth = ends[0].searchsorted(times_s, side="right") % 4
    said = (truth + (rng.random(len(truth)) > 0.82) * rng.integers(1, 4, len(truth))) % 4
    found = map(decoder.update, map(Scores, 0.1 + 0.6 * np.eye(4)[said]), times_s)
    assert np.mean([now.label for now in found] == np.array(list("abcd"))[truth]) > np.mean(
        said == truth
    )


@pytest.mark.parametrize("factor", [1 / 32, 32])
def test_decoder_has_no_time_scale_of_its_own(factor):
    grammar = read_grammar(bundled_grammar())
    lengths = grammar.decoder.model_dump(include={"duration_s", "spread_s"})
    scaled = {name: {k: s * factor for k, s in one.items()} for name, one in lengths.items()}
    rows = np.random.default_rng(0).dirichlet(np.ones(6), 200).repeat(4, axis=0)
    rows[200:600] = 1 / 6
    usual, other = (
        [now.confidence for now in map(OnlineDecoder(one).update, map(Scores, rows), times_s)]
        for one, times_s in (
            (grammar, np.arange(800)),
            (grammar.with_settings(**scaled), np.arange(800) * factor),
        )
    )
    assert other == pytest.approx(usual)


def test_intention_lasts_through_empty_rows_until_the_next_answer():
    rows = [says(ARTERY)] * 40 + [NOTHING] * 100 + [says(DUCT)] * 40
    assert {now.label for now in run(rows)[20:140]} == {ARTERY}
    assert IntentDecoder().parse(rows, range(180)) == [ARTERY] * 140 + [DUCT] * 40


def test_unknown_before_any_evidence_and_after_a_long_silence():
    """Three mean segments of the bundled grammar are a little over 300 s."""
    faint = dict.fromkeys(LABELS, 1) | {DUCT: 1.1}
    rows = [NOTHING] * 5 + [faint] * 5 + [says(DUCT)] * 30 + [NOTHING] * 330 + [says(DUCT)] * 5
    found, expected = run(rows), {0: "unknown", 9: "unknown", 339: DUCT, 355: "unknown", 374: DUCT}
    assert {t: found[t].label for t in expected} == expected
    assert (found[0].confidence, found[0].grammatical, found[0].next_label) == (0, False, "")
    parsed = IntentDecoder().parse(rows, range(len(rows)))
    assert {t: parsed[t] for t in expected} == expected


def test_unknown_while_no_intention_is_likely(tmp_path):
    labels = "abcdefghij"
    (tmp_path / "g.pcfg").write_text("S -> " + " | ".join(f"'{k}' [0.1]" for k in labels))
    weak = dict.fromkeys(labels, 1) | {"c": 1.3}
    found = run([weak] * 60, tmp_path / "g.pcfg")
    assert [(now.label, now.raw_label) for now in found[::59]] == [("unknown", "c"), ("c", "c")]


@pytest.mark.parametrize(("on", "off"), [(1, 0), (0.6, 0.04)])
@pytest.mark.parametrize(
    ("triplet", "of_six", "of_whole"),
    [
        ("hook,dissect,omentum", "dissect_fat", "dissect_fat"),
        ("bipolar,coagulate,liver", DUCT, "coagulate"),
        ("grasper,retract,gallbladder", DUCT, "idle"),
        ("grasper,grasp,specimen_bag", DUCT, "pack_gallbladder"),
        ("clipper,clip,cystic_duct", "unknown", "clip_cystic_duct"),
    ],
)
def test_triplets_show_intentions(triplet, of_six, of_whole, on, off):
    rows = [shows(TRIPLETS[0], on=on, off=off)] * 30 + [shows(triplet, on=on, off=off)] * 110
    assert run(rows)[-1].label == of_six
    assert run(rows, "cholecystectomy_whole")[-1].label == of_whole


def test_instruments_at_work_start_the_procedure():
    found = run([shows(), shows("grasper,retract,gallbladder")])
    assert [now.label for now in found] == ["unknown", "dissect_gallbladder"]


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ({"hook,dissect,cystic_duct": -2}, r"in 0\.\.1"),
        ({"hook,dissect,cystic_duct": float("nan")}, r"in 0\.\.1"),
        ({"dissect,cystic_duct,hook": 1}, "no triplet shows an intention"),
        ({"hook,dissect,omentum": 1, "Hook, dissect, omentum": 0}, "omentum is repeated"),
        (NOTHING | {"hook,dissect,omentum": 1}, "unknown to the grammar: hook,dissect,omentum"),
    ],
)
def test_wrong_triplets_get_their_cause(scores, cause):
    with pytest.raises(SurgattError, match=cause):
        run([scores])


def test_triplet_columns_as_a_spreadsheet_saves_them(tmp_path):
    text = "Second;Hook, Dissect, Cystic Duct;grasper,retract,liver;note\n1;0,4;1;fine\n"
    (tmp_path / "t.csv").write_text(text)
    (row,) = read_probabilities(tmp_path / "t.csv", LABELS).rows
    assert row.probabilities == pytest.approx([0.1, 0.1, 0.5, 0.1, 0.1, 0.1])
    assert row.others == {"grasper,retract,liver": 1}


def test_unknown_is_a_miss_and_no_class():
    scores = label_metrics(list("aabb"), ["a", "unknown", "b", "b"])
    assert (scores["accuracy"], scores["macro_f1"]) == (75, 83.33)
    assert calibration_error([0.9, 0.9, 0.5, 0.5], [True, False, True, False]) == 20
