"""The models and the grammar that release 0.1.0 bundled. Never change those files."""

from pathlib import Path

import pytest
from rendering import render

from surgatt_ros.api import AttentionTracker, IntentDecoder
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.networks.interface import EngineSettings

BUNDLED = Path(__file__).with_name("v1_bundled")


def test_attention_model_finds_the_hook_and_refuses_a_black_frame():
    tracker = AttentionTracker(model=BUNDLED / "attention", backend="torch", device="cpu")
    seen = tracker.update(render(), 0.0)
    assert seen.valid
    assert seen.box == pytest.approx((0.7, 0.4, 0.165, 0.242), abs=0.003)
    assert [one.id for one in seen.instruments] == [seen.attended_id]
    assert tracker.update(render() // 20, 0.04).reason == "black_frame"


def test_grammar_keeps_its_intentions():
    decoder = IntentDecoder(BUNDLED / "cholecystectomy.pcfg")
    assert (len(decoder.labels), decoder.labels[0]) == (6, "aspirate_fluid")


def test_intent_model_answers_with_the_probabilities_that_it_gave():
    settings = EngineSettings(model=str(BUNDLED / "intent"), backend="torch", device="cpu")
    classifier = Classifier(settings, IntentDecoder(BUNDLED / "cholecystectomy.pcfg").labels)
    then = [0.0169, 0.0168, 0.0532, 0.0054, 0.0197, 0.8881]
    assert classifier.probabilities(render()) == pytest.approx(then, abs=1e-3)
    assert classifier.answers
