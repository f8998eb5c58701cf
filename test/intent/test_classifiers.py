import json
import re

import cv2
import numpy as np
import pytest
import torch
from rendering import render

from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.classifiers.network import IntentNetwork
from surgatt_ros.intent.decoding.online import online_decoder
from surgatt_ros.intent.grammar.file import read_grammar
from surgatt_ros.networks.engines import EngineSettings

SMALL = ("--input-size", 64, 64, "--pretrained", "none", "--batch-size", 4)


def picture(second):
    """The scene changes colour after four seconds."""
    return np.roll(render(size=(96, 64), seed=second), second >= 4, axis=2)


def label(second):
    return "cut_duct" if second >= 4 else "clip_duct"


@pytest.fixture
def frames(tmp_path):
    for second in range(8):
        cv2.imwrite(str(tmp_path / f"{second}.png"), picture(second))
    rows = "".join(f"{second}.png,a,{second},{label(second)}\n" for second in range(8))
    (tmp_path / "frames.csv").write_text("image,video,second,intention\n" + rows)
    return tmp_path / "frames.csv"


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "epochs"), [("tripnet", 30), ("rit", 15)])
def test_learns_by_heart_and_runs_live_as_it_was_trained(surgatt, frames, architecture, epochs):
    model = frames.parent / "model"
    options = ("--architecture", architecture, "--weighted-loss", "--epochs", epochs, *SMALL)
    surgatt("train", "intent", frames, "--out", model, *options)
    classifier = Classifier(EngineSettings(model=str(model), backend="torch", device="cpu"))
    assert classifier.folder.manifest["scores"]["training frames"]["accuracy"] == 100
    images = np.stack([cv2.resize(picture(second), (64, 64)) for second in range(8)])
    live = [classifier.probabilities(image) for image in images]
    assert [classifier.labels[row.argmax()] for row in live] == list(map(label, range(8)))
    if architecture == "rit":
        network, clip = IntentNetwork.load(classifier.folder), torch.from_numpy(images)
        with torch.no_grad():
            logits = network(clip[None, 7], clip[None, 2:7], torch.ones(1, 5))[0]
        assert np.log(live[7]) == pytest.approx(logits.log_softmax(1)[0].numpy(), abs=1e-4)
        classifier.reset()
        assert not np.array_equal(classifier.probabilities(images[7]), live[7])


def test_training_names_what_an_architecture_needs(refused, frames):
    train = ("train", "intent", frames, "--out", frames.parent / "model", "--architecture")
    assert "only --architecture light" in refused(*train, "tripnet", "--pretrained", "detector")
    frames.write_text(frames.read_text().replace("second", "remark"))
    assert "needs a `second`" in refused(*train, "rit")


@pytest.mark.parametrize(
    "architecture", ["light", "light_mobilenet", "tripnet", "rendezvous", "rit"]
)
def test_live_graph_reads_no_value_on_the_host(architecture):
    """A meta tensor has no values, so a branch on one, or `item`, fails as in a CUDA graph."""
    with torch.device("meta"), torch.no_grad():
        network = IntentNetwork(architecture, ["cut_duct", "clip_duct"]).eval()
        network.views = torch.ones(3, sum(network.encoder.backbone.channels[2:]))
        past = [torch.zeros(1, 5, 10, 2, 2)] * (architecture == "rit")
        maps = network.look(torch.zeros(1, 64, 64, 3, dtype=torch.uint8))
        assert network.answer(*maps, *past, remembers=bool(past))[0].shape == (1, 2)


@pytest.mark.slow
def test_table_scores_each_classifier_and_goes_on_where_it_stopped(surgatt, refused, tmp_path):
    root, out = tmp_path / "CholecT50", tmp_path / "out"
    triplets = {"0": "hook,dissect,cystic_duct", "1": "irrigator,aspirate,fluid"}
    annotations = {second: [[int(second >= 4), 1]] for second in range(2, 6)}
    (root / "labels").mkdir(parents=True)
    for video in ("VID01", "VID02"):
        document = {"categories": {"triplet": triplets}, "annotations": annotations}
        (root / f"labels/{video}.json").write_text(json.dumps(document))
    assert "000002.png is missing" in refused("train", "table", root, "--out", out)
    names = [name + end for name in ("tripnet", "rit", "rendezvous") for end in ("", "_weighted")]
    for video in ("VID01", "VID02"):
        (root / "videos" / video).mkdir(parents=True)
        for second in annotations:
            cv2.imwrite(str(root / f"videos/{video}/{second:06d}.png"), picture(second))
        for name in names:  # An earlier run left one fold to do, and got the others all wrong.
            (out / "unfinished" / name).mkdir(parents=True, exist_ok=True)
            if (name, video) != ("rit_weighted", "VID01"):
                text = "second,aspirate_fluid,dissect_cystic_duct\n2,1,0\n3,1,0\n4,0,1\n5,0,1\n"
                (out / f"unfinished/{name}/{video}.csv").write_text(text)
    command = ("train", "table", root, "--out", out, "--epochs", 1, *SMALL)
    assert "does not say what it learnt from" in refused(*command)
    printed = surgatt(*command, "--resume")
    assert "rendezvous_weighted: exact parser" in printed
    results = json.loads((out / "results.json").read_text())["probabilities"]
    accuracy = {name: r["methods"]["each frame's best"]["accuracy"] for name, r in results.items()}
    assert accuracy | {"rit_weighted": 0} == dict.fromkeys(names, 0)
    assert len((out / "probabilities/rit_weighted/VID01.csv").read_text().splitlines()) == 5
    assert not (out / "unfinished").exists()


def recognise(images, model):
    decoder = online_decoder(read_grammar(model.with_name("g.pcfg")), exact=True)
    settings = EngineSettings(model=str(model), backend="torch", device="cpu")
    classifier = Classifier(settings, decoder.labels)
    return [classifier.recognise(image, decoder, second) for second, image in enumerate(images)]


def test_only_a_model_that_answers_names_an_intention_and_only_in_its_scene(surgatt, frames):
    frames.write_text(re.sub(r"([1357]\.png),a", r"\1,b", frames.read_text()))  # Two surgeries.
    model = frames.with_name("model")
    model.with_name("g.pcfg").write_text("S -> 'clip_duct' 'cut_duct' [1.0]\n")
    options = ("--architecture", "light", "--pretrained", "detector", "--input-size", 64, 64)
    surgatt("train", "intent", frames, "--out", model, "--epochs", 5, "--batch-size", 4, *options)
    (_, own), (probabilities, black) = recognise([picture(0), picture(0) * 0], model)
    assert own.label == "clip_duct"
    assert (black.label, black.raw_label, black.confidence) == ("unknown", "unknown", 0)
    assert probabilities == pytest.approx([0.5, 0.5])
    manifest = model / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"answers": False}))
    ((_, guess),) = recognise([picture(0)], model)
    assert (guess.label, guess.confidence) == ("unknown", 0)
