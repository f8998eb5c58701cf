"""What is released and must not drift."""

import subprocess
import sys
from pathlib import Path

import pytest
from probing import probing
from seeding import seeded_model

from surgatt_ros import msg
from surgatt_ros.control.status import HolderState, PlannerState
from surgatt_ros.data.bags.reader import typestore
from surgatt_ros.data.topics import GRAPH

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("FovTarget", "cd72bd491cde64c2"),
        ("HolderCommand", "1a4aab261088e59a"),
        ("HolderStatus", "9480b234dbb3ab85"),
        ("IntentProbabilities", "9254c002a1be519d"),
        ("PlannerStatus", "f49569263d11049b"),
        ("PrimaryIntention", "aeafa7f87b563f0b"),
    ],
)
def test_messages_keep_their_type_hash(name, digest):
    """A new hash would orphan every bag that users have recorded."""
    assert typestore().hash_rihs01(f"surgatt_ros/msg/{name}").startswith(f"RIHS01_{digest}")


def test_states_equal_the_messages_constants():
    for states, message in ((PlannerState, msg.PlannerStatus), (HolderState, msg.HolderStatus)):
        assert all(getattr(message, state.name) == state for state in states)


def test_reference_page_is_current():
    written = subprocess.check_output([sys.executable, ROOT / "scripts/reference.py"])
    assert written == (ROOT / "docs/reference.md").read_bytes(), "Run `make reference`."


def test_topic_table_is_what_the_running_nodes_do(tmp_path):
    ecm = {"robot": "ecm"}
    nodes = {"perception": {}, "joy_adapter": {}}
    model = seeded_model(ROOT / "test/compatibility/models/v2_light", tmp_path / "model")
    nodes |= {"intent": {"image_transport": "compressed", "model": str(model)}}
    nodes |= {"planner": ecm | {"mode": "shadow"}, "holder": ecm}
    table = {
        (f"/{topic}", row.type.replace("/", "/msg/"), node, is_publisher)
        for topic, row in GRAPH.items()
        for is_publisher, names in ((True, row.publisher), (False, row.subscribers))
        for node in nodes.keys() & names.split(", ")
        if (topic, node) not in (("image", "intent"), ("image/compressed", "perception"))
    }
    with probing(tmp_path) as probe:
        for name, parameters in nodes.items():
            probe.processes.start(name, parameters)
        infos = (
            probe.node.get_subscriptions_info_by_topic,
            probe.node.get_publishers_info_by_topic,
        )

        def live():
            return {
                (topic, end.topic_type, end.node_name, bool(is_publisher))
                for topic, _ in probe.node.get_topic_names_and_types()
                for is_publisher, info in enumerate(infos)
                for end in info(topic)
                if topic not in ("/rosout", "/parameter_events", "/diagnostics")
                and not topic.startswith("/controller_manager/")  # The driver's: see docs/arms.md.
            }

        probe.until(lambda: live() >= table)
        assert live() == table
