"""The intent node with a lab's triplets, and with the classifier that remembers frames."""

import cv2
import pytest
from probing import probing
from rendering import render
from sensor_msgs.msg import Image
from surgatt_ros.msg import IntentProbabilities, PrimaryIntention

from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        probe.listen("intent/primary", PrimaryIntention)
        yield probe


def test_triplets_give_unknown_and_then_an_intention(probe):
    probe.processes.start("intent", {"source": "external"})
    publisher = probe.node.create_publisher(IntentProbabilities, "intent/triplets", 1)
    labels, stamps = ["hook,dissect,omentum", "grasper,retract,liver"], iter(range(1, 10**6))

    def send(*scores):
        return lambda: publisher.publish(
            IntentProbabilities(
                header=to_header(next(stamps), ""), labels=labels, probabilities=scores
            )
        )

    first = probe.next("intent/primary", meanwhile=send(0.0, 0.0))
    assert (first.label, first.verb, first.target, first.confidence) == (
        "unknown",
        "unknown",
        "",
        0,
    )
    found = probe.next("intent/primary", lambda m: m.label == "dissect_fat", send(0.9, 0.9))
    assert (found.verb, found.target, found.raw_label) == ("dissect", "fat", "dissect_fat")


@pytest.mark.parametrize("architecture", ["tripnet", "rit"])
def test_trained_model_runs_in_the_node(probe, surgatt, tmp_path, architecture):
    image = render()
    cv2.imwrite(str(tmp_path / "a.png"), image)
    rows = "image,video,second,intention\na.png,v,0,cut_duct\na.png,v,1,clip_duct\n"
    (tmp_path / "frames.csv").write_text(rows)
    (tmp_path / "g.pcfg").write_text("S -> 'cut_duct' 'clip_duct' [1.0]\n")
    options = ("--input-size", 64, 64, "--pretrained", "none", "--batch-size", 2, "--epochs", 1)
    model = ("--out", tmp_path / "model", "--architecture", architecture)
    surgatt("train", "intent", tmp_path / "frames.csv", *model, *options)
    settings = {"model": str(tmp_path / "model"), "grammar": str(tmp_path / "g.pcfg")}
    # In the paper's model the first label is the grammar's, however undecided the classifier is.
    probe.processes.start("intent", settings | {"exact": True})
    camera = probe.node.create_publisher(Image, "image", 1)
    message = to_image_message(image, to_header(1.0, "scope"))
    probe.next("intent/primary", lambda m: m.label == "cut_duct", lambda: camera.publish(message))
