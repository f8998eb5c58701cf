import os
import unittest

import numpy as np
import yaml
from harness import FOLDER, GraphTest, description, parameter_file
from launch_testing import parametrize, post_shutdown_test
from launch_testing.asserts import assertExitCodes
from rclpy.qos import DurabilityPolicy, QoSProfile
from rendering import render
from sensor_msgs.msg import Image, PointCloud2
from surgatt_ros.msg import PlannerStatus
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from surgatt_ros.data.files.resources import share
from surgatt_ros.data.frames.video import VideoWriter

LAYOUT = yaml.safe_load((share() / "config/surgatt.rviz").read_text())["Visualization Manager"]
TYPES = {f"rviz_default_plugins/{k.__name__}": k for k in (Image, MarkerArray, PointCloud2)}
INPUTS = ("image", "attention/target", "attention/heatmap", "planner/status", "joint_states")


@parametrize("robot,use_sim_time", [("lbr_med7", False), ("ecm", True)])
def generate_test_description(robot, use_sim_time):
    real_arm = {"trocar_m": [9.0, 9.0, 9.0], "joint_states_topic": "/lbr/joint_states"}
    file = parameter_file("own.yaml", planner={**real_arm, "min_confidence": 0.01}, holder=real_arm)
    with VideoWriter(video := FOLDER / "a clip.mp4", 25) as writer:
        for x in np.linspace(0.8, 0.2, 100):  # Far enough for the assistant to pan.
            writer.write(render((x, 0.4), seed=round(1000 * x)))
    arguments = {"robot": robot, "use_sim_time": use_sim_time, "params_file": file}
    launch = description("replay", namespace="lab", input=video, loop=True, **arguments)
    return launch, {"outer_domain": os.environ["ROS_DOMAIN_ID"]}


class TestRunning(GraphTest):
    def test_it_has_a_domain_of_its_own(self, outer_domain):
        self.assert_nodes(
            "player", "virtual_arm", "perception", "intent", "planner", "holder", "viz"
        )
        self.assertNotEqual(str(self.probe.node.context.get_domain_id()), outer_domain)

    def test_the_planner_is_tuned_by_the_file_but_drives_the_virtual_arm(self, use_sim_time):
        self.assertEqual(self.parameter("planner", "min_confidence"), 0.01)
        self.assertEqual(self.parameter("holder", "use_sim_time"), use_sim_time)
        self.probe.listen("planner/status", PlannerStatus)
        armed = (PlannerStatus.HOLD, PlannerStatus.TRACKING)
        status = self.probe.next("planner/status", lambda status: status.state in armed)
        self.assertLess(status.rcm_error_m, 0.001)

    def test_viz_fills_the_rviz_layout_and_is_idle_before_and_after(self):
        probe, node = self.probe, self.probe.node
        displays = {d["Topic"]["Value"]: d for d in LAYOUT["Displays"] if "Topic" in d}

        def is_idle():
            return not any("viz" in self.subscribers(topic) for topic in INPUTS)

        probe.until(lambda: all(node.count_publishers(f"/lab/{topic}") for topic in displays))
        self.assertTrue(is_idle())
        before, live = set(node.subscriptions), dict(node.get_topic_names_and_types())
        for topic, display in displays.items():
            kind = TYPES[display["Class"]]
            self.assertEqual(
                [name.split("/")[-1] for name in live[f"/lab/{topic}"]], [kind.__name__]
            )
            probe.listen(topic, kind)
        self.assertEqual(probe.next("viz/overlay").encoding, "bgr8")
        wanted = set(displays["viz/markers"]["Namespaces"])
        heard = probe.heard["viz/markers"]
        probe.until(lambda: {m.ns for array in list(heard) for m in array.markers} >= wanted)

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", probe.heard["tf"].append, latched)
        transforms = probe.until(lambda: probe.heard["tf"])[0].transforms
        parents = {t.child_frame_id: t.header.frame_id for t in transforms}
        frames = LAYOUT["Global Options"]["Fixed Frame"], LAYOUT["Views"]["Current"]["Target Frame"]
        self.assertEqual(parents, dict.fromkeys(frames, heard[-1].markers[-1].header.frame_id))

        for subscription in set(node.subscriptions) - before:
            node.destroy_subscription(subscription)
        probe.until(is_idle)


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        assertExitCodes(proc_info)
