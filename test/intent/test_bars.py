"""The decoders' figures on the real surgeries. docs/intent.md has the full tables."""

from functools import partial

import pytest

from surgatt_ros.data.labels.intentions import read_outputs, read_segments
from surgatt_ros.evaluation.intent.decoders import Answer, decode, offline, online, summarise
from surgatt_ros.evaluation.intent.rivals import last_label
from surgatt_ros.intent.decoding.fitting import fit_decoder
from surgatt_ros.intent.grammar.learning import learn_grammar

pytestmark = pytest.mark.slow


def test_default_beats_the_tuned_hmm_on_simulated_output(real_data):
    surgeries, results = read_segments(real_data / "intent/segments.csv"), []
    for fold in "1245":
        grammar = learn_grammar([s for s in surgeries if s.fold != fold])
        decoders = {"online": partial(online, grammar), "offline": partial(offline, grammar)}
        held_out = [s for s in surgeries if s.fold == fold]
        outputs = read_outputs(real_data / "intent/simulated", held_out, grammar.labels)
        results += [decode(output, decoders) for output in outputs]
    methods = summarise(results)["methods"]
    for name, accuracy, f1, switches in (("online", 53, 37, 15), ("offline", 55, 39, 10)):
        assert methods[name]["accuracy"] >= accuracy
        assert methods[name]["macro_f1"] >= f1
        assert methods[name]["switches"] <= switches


def test_default_and_fit_beat_the_last_label_on_a_real_recogniser(real_data):
    surgeries = read_segments(real_data / "intent/segments.csv")
    grammar = learn_grammar([s for s in surgeries if s.fold != "1"])
    outputs = read_outputs(real_data / "intent/recogniser/predicted", surgeries, grammar.labels)
    first, results = grammar.labels.index("dissect_gallbladder"), []
    for output in outputs:
        fitted = fit_decoder(grammar, [other for other in outputs if other is not output])
        decoders = {
            "last": lambda table: Answer([grammar.labels[k] for k in last_label(table, first)]),
            "default": partial(online, grammar),
            "fitted": partial(online, fitted),
        }
        results.append(decode(output, decoders))
    last, default, fitted = summarise(results)["methods"].values()
    assert default["accuracy"] >= last["accuracy"]
    assert fitted["accuracy"] >= last["accuracy"] + 5
    assert min(default["macro_f1"], fitted["macro_f1"]) >= last["macro_f1"]
    assert default["switches"] < last["switches"]
