"""The decoders' figures on the real surgeries. docs/benchmarks.md has the full tables."""

from functools import partial

import numpy as np
import pytest

from surgatt_ros.data.labels.intentions import Probabilities, read_outputs, read_segments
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


def against_each_frames_best(grammar, outputs):
    methods = {
        "alone": lambda table: Answer([grammar.labels[k] for k in table.values.argmax(1)]),
        "online": partial(online, grammar),
    }
    alone, decoded = summarise([decode(output, methods) for output in outputs])["methods"].values()
    return decoded["accuracy"] - alone["accuracy"]


def test_default_gains_three_points_on_a_real_network_s_phases(real_data):
    folder = real_data / "intent/cholec80/phase_recogniser"
    surgeries = read_segments(folder.with_name("phases.csv"), "phase")
    unseen = {"VID01", *(path.stem for path in folder.iterdir())}
    grammar = learn_grammar([s for s in surgeries if s.video not in unseen])
    assert against_each_frames_best(grammar, read_outputs(folder, surgeries, grammar.labels)) >= 3


@pytest.mark.parametrize("hz", [1, 5, 30])
def test_default_does_no_harm_to_gestures_at_any_rate(real_data, hz):
    surgeries = read_segments(real_data / "intent/gestures/segments.csv")
    grammar, outputs = learn_grammar(surgeries[:6]), []
    for output in read_outputs(real_data / "intent/gestures/scores", surgeries[6:], grammar.labels):
        ticks = np.arange(len(output.truth) * hz // 5)
        held = ticks * 5 // hz  # The stored rows come at 5 Hz.
        table = Probabilities(ticks / hz, [output.table.rows[row] for row in held], ticks)
        outputs.append(output._replace(table=table, scored=ticks, truth=output.truth[held]))
    assert against_each_frames_best(grammar, outputs) >= 0
