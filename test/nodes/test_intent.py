"""The intent node by default, with a lab's triplets, and with a classifier of its own."""

from pathlib import Path

import pytest
from probing import probing
from rendering import render
from seeding import seeded_model
from sensor_msgs.msg import Image
from surgatt_ros.msg import IntentProbabilities, PrimaryIntention

from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message

STORED = Path(__file__).parents[1] / "compatibility/models"


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        probe.listen("intent/primary", PrimaryIntention)
        yield probe


def test_default_node_takes_no_image_and_says_unknown_until_triplets_show_more(probe):
    probe.processes.start("intent", {})
    camera = probe.node.create_publisher(Image, "image", 1)
    alone = probe.next("intent/primary")
    assert alone.label == alone.raw_label == "unknown"
    assert camera.get_subscription_count() == 0
    publisher = probe.node.create_publisher(IntentProbabilities, "intent/triplets", 1)
    labels, stamps = ["hook,dissect,omentum", "grasper,retract,liver"], iter(range(1, 10**6))

    def send(*scores):
        return lambda: publisher.publish(
            IntentProbabilities(
                header=to_header(next(stamps), "lab"), labels=labels, probabilities=scores
            )
        )

    first = probe.next("intent/primary", lambda m: m.header.frame_id == "lab", send(0.0, 0.0))
    assert (first.label, first.verb, first.target, first.confidence) == (
        "unknown",
        "unknown",
        "",
        0,
    )
    found = probe.next("intent/primary", lambda m: m.label == "dissect_fat", send(0.9, 0.9))
    assert (found.verb, found.target, found.raw_label) == ("dissect", "fat", "dissect_fat")


@pytest.mark.parametrize("architecture", ["tripnet", "rit"])
def test_stored_model_runs_in_the_node(probe, tmp_path, architecture):
    seeded_model(STORED / f"v2_{architecture}", tmp_path / "model")
    (tmp_path / "g.pcfg").write_text("S -> 'cut_duct' 'clip_duct' [1.0]\n")
    settings = {"model": str(tmp_path / "model"), "grammar": str(tmp_path / "g.pcfg")}
    # In the paper's model the first label is the grammar's, however undecided the classifier is.
    probe.processes.start("intent", settings | {"exact": True})
    camera = probe.node.create_publisher(Image, "image", 1)
    message = to_image_message(render(), to_header(1.0, "scope"))
    probe.next("intent/primary", lambda m: m.label == "cut_duct", lambda: camera.publish(message))
