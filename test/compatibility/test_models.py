"""Each architecture that a release could store gives what that release's own code gave.

A folder of `models/` has a manifest and the list of tensors as the release wrote them, but with no
check of the scene. `outputs.json` is what it made of the seeded weights. Never change those files.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from seeding import pictures, seeded_model

from surgatt_ros.attention.observer import Memory, Observer
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.networks.engines import EngineSettings

STORED = Path(__file__).with_name("models")


def seeded(name, tmp_path):
    """The settings that run a stored model, and its outputs for each picture."""
    folder = seeded_model(STORED / name, tmp_path / name)
    outputs = json.loads((STORED / name / "outputs.json").read_text())
    return EngineSettings(model=str(folder), backend="torch", device="cpu"), outputs


@pytest.mark.parametrize("name", ["v1_attention", "v2_attention"])
def test_attention_model_sees_what_it_saw(name, tmp_path):
    settings, outputs = seeded(name, tmp_path)
    observer, memory = Observer(settings), None
    for number, (picture, then) in enumerate(zip(pictures(), outputs, strict=True)):
        seen = observer.observe(picture, picture.shape[1] / picture.shape[0], memory, number / 25)
        memory = Memory(seen.embedding, seen.box, seen.scores[seen.chosen], number / 25)
        assert seen.scores[:3] == pytest.approx(then["scores"], abs=1e-4)
        assert list(seen.box) == pytest.approx(then["box"], abs=1e-3)
        assert seen.embedding[0, :8] == pytest.approx(then["embedding"], abs=1e-3)


@pytest.mark.parametrize("name", ["v1_light", "v1_rendezvous", "v2_light", "v2_tripnet", "v2_rit"])
def test_intent_model_gives_the_probabilities_that_it_gave(name, tmp_path):
    settings, outputs = seeded(name, tmp_path)
    classifier = Classifier(settings)
    for picture, then in zip(pictures(), outputs, strict=True):
        logs = np.log(classifier.probabilities(picture))
        assert logs == pytest.approx(then["log_probabilities"], abs=1e-3)
    assert classifier.answers == (name != "v2_light")
