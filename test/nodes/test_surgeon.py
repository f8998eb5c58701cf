"""The virtual surgeon, beside a real planner."""

import time

from probing import probing
from std_msgs.msg import Bool, Header
from surgatt_ros.msg import FovTarget, PlannerStatus

from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.data import topics
from surgatt_ros.data.observation import Observation
from surgatt_ros.nodes.common.observations import to_target
from surgatt_ros.nodes.virtual.surgeon import Surgeon

SEEN = Observation(0.0, True, 0.9, (0.5, 0.5), (0.5, 0.5, 0.1, 0.1))


def test_pedal_waits_until_the_planner_hears_targets_too(tmp_path):
    """A topic of its own keeps them from the planner, as a slow discovery does."""
    planner = loose_timing(5.0)[0] | {"robot": "ecm", "field_of_view_deg": 70.0}
    with probing(tmp_path) as probe:
        node, surgeon = probe.node, Surgeon(probe.node, time.monotonic)
        probe.listen(topics.STATUS, PlannerStatus)
        probe.listen(topics.PEDAL, Bool)
        probe.listen(topics.TARGET, FovTarget)
        publishers = [node.create_publisher(FovTarget, topics.TARGET, 1)]
        probe.processes.start("virtual_arm", {"robot": "ecm", "arm": "ideal", "rate_hz": 50.0})
        probe.processes.start("planner", planner, ["-r", f"{topics.TARGET}:=late"])

        def work():
            header = Header(stamp=node.get_clock().now().to_msg())
            for publisher in publishers:
                publisher.publish(to_target(SEEN, header, (640, 360)))
            surgeon.work_pedal(may_press=True)

        for _ in range(3):
            probe.next(topics.STATUS, lambda m: m.reason_code == Reason.TARGET_SILENT)
        probe.until(lambda: len(probe.heard[topics.TARGET]) > 20, work)
        probe.next(topics.PEDAL, meanwhile=work)
        assert not any(message.data for message in probe.heard[topics.PEDAL])

        publishers.append(node.create_publisher(FovTarget, "late", 1))
        probe.next(topics.STATUS, lambda m: m.state == PlannerState.TRACKING, work)
        assert PlannerState.FAULT not in {message.state for message in probe.heard[topics.STATUS]}
