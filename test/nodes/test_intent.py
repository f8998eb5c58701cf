"""The intent node on the instruments, with a lab's triplets, and with a classifier of its own."""

import os
from pathlib import Path

import psutil
import pytest
from probing import probing
from rendering import render
from seeding import seeded_model
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from surgatt_ros.msg import Instrument, IntentProbabilities, Observation, PrimaryIntention, Workflow

from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message

STORED = Path(__file__).parents[1] / "compatibility/models"


@pytest.fixture
def probe(tmp_path):
    with probing(tmp_path) as probe:
        probe.listen("intent/primary", PrimaryIntention)
        yield probe


def test_default_node_answers_from_the_instruments_until_triplets_come(probe):
    probe.processes.start("intent", {})
    probe.listen("intent/workflow", Workflow)
    camera = probe.node.create_publisher(Image, "image", 1)
    perception = probe.node.create_publisher(Observation, "attention/observation", 1)
    stamps = iter(range(1, 10**6))

    def show(kind):
        return lambda: perception.publish(
            Observation(header=to_header(next(stamps)), instruments=[Instrument()], types=[kind])
        )

    assert probe.next("intent/primary", meanwhile=show("grasper")).label == "unknown"
    found = probe.next("intent/primary", lambda m: m.confidence, show("hook"))
    assert (found.label, found.verb, found.target) == ("dissect", "dissect", "")
    early = probe.next("intent/workflow", lambda m: m.unexpected, show("specimenbag"))
    assert (early.phase, early.next_phase) == ("calot_triangle_dissection", "clipping_cutting")
    assert camera.get_subscription_count() == 0
    assert probe.call(Trigger, "intent/reset", Trigger.Request()).success
    probe.next("intent/workflow", lambda m: m.phase == "unknown", show("clipper"))

    publisher = probe.node.create_publisher(IntentProbabilities, "intent/triplets", 1)
    labels = ["hook,dissect,omentum", "grasper,retract,liver"]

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
    intent = psutil.Process(probe.processes.running["intent"].pid)
    idle = [t.id for t in intent.threads() if os.sched_getscheduler(t.id) == os.SCHED_IDLE]
    assert idle
    assert intent.pid not in idle  # The thread that publishes.
