"""What the live view says, and which frame it shows."""

from types import SimpleNamespace

from diagnostic_msgs.msg import DiagnosticStatus
from surgatt_ros.msg import HolderStatus, PlannerStatus, PrimaryIntention, Workflow

from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.viewer import WAITING_FRAMES
from surgatt_ros.nodes.console.panel import Panel
from surgatt_ros.nodes.console.pictures import Pairing
from surgatt_ros.nodes.console.remedies import remedy

TRACKING = PlannerStatus(state=PlannerStatus.TRACKING, insertion_m=0.09, rcm_error_m=0.00025)


def test_holders_fault_wins_over_a_planner_that_has_not_heard_of_it_or_is_dead():
    reason = Reason.PROTECTIVE_STOP
    holder = HolderStatus(state=HolderStatus.FAULT, reason_code=reason, reason=reason.sentence)
    for planner in (PlannerStatus(state=PlannerStatus.FAULT, reason_code=42), TRACKING, None):
        said = Panel("/").read(planner, holder, None, {}, 0)
        assert (said["state"], said["reason"]) == ("FAULT", reason.sentence)
        assert said["remedy"].startswith("Clear it on the arm's own controls. Then release")
    released = PlannerStatus(state=PlannerStatus.DISABLED, reason_code=Reason.PEDAL_RELEASED)
    assert Panel("/").read(released, holder, None, {}, 0)["state"] == "DISABLED"
    assert Panel("/").read(None, None, None, {}, 0)["state"] == "NO PLANNER"


def test_figures_and_a_late_or_repeated_picture():
    panel, unknown = Panel("/"), PrimaryIntention(label="unknown")
    for stamp_s, source_s in ((1.0, 0.9), (1.04, 1.0), (1.05, 1.0)):  # The first use counts.
        panel.on_command(stamp_s, source_s, 0)
    said = panel.read(TRACKING, None, unknown, {}, 0)
    assert (said["latency"], said["trocar"], said["intention"]) == ("40 ms", "0.25 mm", "unknown")
    assert said["warning"] == ""
    panel.on_command(9.0, 7.0, 5)
    assert panel.read(TRACKING, None, None, {}, 5)["warning"] == "The picture is 2.0 s late."
    for now_s, is_repeat in ((10, False), (10.2, True), (10.4, True)):
        panel.on_target(is_repeat, now_s)
    assert (
        panel.read(TRACKING, None, None, {}, 10.4)["warning"] == "The camera repeats one picture."
    )


def test_timeline_has_spans_with_gaps_and_a_flag_whichever_message_comes_first():
    panel = Panel("/")
    for now_s, label in ((0, "dissect"), (2, "dissect"), (4, "pack"), (50, "pack"), (52, "pack")):
        header = to_header(now_s)
        intent = PrimaryIntention(header=header, label=label, confidence=0.5, next_label="clip")
        workflow = Workflow(header=header, phase="a_b", phase_confidence=1.0, unexpected=now_s > 3)
        calls = [(panel.on_intention, intent), (panel.on_workflow, workflow)]
        for take, message in calls[:: 1 if now_s < 50 else -1]:
            take(message, now_s)
    said = panel.read(None, None, intent, {}, 52)
    assert (said["intention"], said["phase"]) == ("pack 50%, unexpected", "a b 100%")
    assert said["timeline"] == {
        "phases": [("a b", False, 52, 48), ("a b", False, 2, 0)],
        "steps": [("dissect", False, 52, 48), ("pack", True, 48, 48), ("pack", True, 2, 0)],
    }
    assert panel.read(None, None, None, {}, 651)["timeline"]["steps"] == [("pack", True, 600, 599)]


def test_health_is_that_of_its_own_namespace_and_ages():
    panel = Panel("/left")
    for name in ("left/planner", "right/holder"):
        panel.on_report(DiagnosticStatus(name=name), 0)

    def texts(now_s):
        return {n["name"]: n["text"] for n in panel.read(None, None, None, {}, now_s)["nodes"]}

    assert (texts(1)["planner"], texts(1)["holder"]) == ("OK", "Not heard from")
    assert texts(5)["planner"] == "Silent for 5 s"


def test_every_fault_says_how_to_go_on():
    for code in {*Reason, 255} - {Reason.NEEDS_PRESS}:
        assert remedy(PlannerState.FAULT, code).endswith("elease the pedal and press it again.")


def test_frame_is_shown_with_its_own_results_and_bare_when_perception_is_silent():
    shown = []
    pairing = Pairing(lambda picture: shown.append((picture.shot.stamp_ns, picture.results)))
    for stamp_ns in (1, 2, 3):
        pairing.on_shot(SimpleNamespace(stamp_ns=stamp_ns))
    for stamp_ns in (2, 1):  # The older one comes too late.
        for role in (topics.TARGET, topics.HEATMAP):
            pairing.on_result(role, stamp_ns, stamp_ns)
    assert shown == [(2, {topics.TARGET: 2, topics.HEATMAP: 2})]
    for stamp_ns in range(10, 11 + WAITING_FRAMES):
        pairing.on_shot(SimpleNamespace(stamp_ns=stamp_ns))
    assert shown[1:] == [(10 + WAITING_FRAMES, {})]
