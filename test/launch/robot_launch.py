import unittest

from harness import FOLDER, GraphTest, description, parameter_file
from launch_testing import parametrize, post_shutdown_test
from launch_testing.asserts import assertExitCodes
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from surgatt_ros.msg import PlannerStatus

from surgatt_ros.data.bags.reader import BagReader


@parametrize("perception", [True, False])
def generate_test_description(perception):
    wrong, measured = {"trocar_m": [9.0, 9.0, 9.0]}, {"trocar_m": [0.5, 0.0, 0.2]}
    own = parameter_file(
        "own.yaml",
        planner={**wrong, "mode": "attention"},
        holder={**wrong, "output_topic": "my_controller/commands"},
    )
    calibration = parameter_file("calibration.yaml", planner=measured, holder=measured)
    return description(
        "robot",
        namespace="lab",
        holder="kuka_lbr",
        params_file=f"{own},{calibration}",
        use_sim_time=True,
        camera_info="/scope/info",
        mode="shadow",
        joy=True,
        record=True,
        record_folder=FOLDER / f"bags {perception}",
        perception=perception,
    )


class TestRunning(GraphTest):
    def test_the_asked_nodes_are_in_the_namespace(self, perception):
        vision = ["perception", "intent", "viz"] if perception else []
        self.assert_nodes("planner", "holder", "joy_adapter", "recorder", *vision)

    def test_arguments_win_over_files_and_files_over_the_preset(self):
        self.assertEqual(self.parameter("planner", "mode"), "shadow")
        self.assertEqual(list(self.parameter("holder", "trocar_m")), [0.5, 0.0, 0.2])
        self.assertEqual(self.parameter("holder", "output_topic"), "my_controller/commands")
        self.assertEqual(self.parameter("holder", "joint_states_topic"), "/lbr/joint_states")

    def test_images_are_recorded_only_beside_perception(self, perception):
        self.assertEqual(self.parameter("recorder", "images"), perception)

    def test_camera_info_is_remapped(self):
        self.probe.until(lambda: "planner" in self.subscribers("/scope/info"))

    def test_the_planner_follows_the_clock_and_stays_disabled(self):
        clock, ticks = self.probe.node.create_publisher(Clock, "/clock", 1), iter(range(10**6))

        def tick():
            clock.publish(Clock(clock=Time(seconds=500 + next(ticks) / 100).to_msg()))

        self.probe.until(lambda: "recorder" in self.subscribers("planner/status"))
        self.probe.listen("planner/status", PlannerStatus)
        self.probe.until(lambda: len(self.probe.heard["planner/status"]) > 10, tick)
        status = self.probe.heard["planner/status"][-1]
        self.assertTrue(500 <= status.header.stamp.sec < 600)
        self.assertEqual(status.state, PlannerStatus.DISABLED)


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        assertExitCodes(proc_info)

    def test_the_bag_is_whole(self, perception):
        (path,) = (FOLDER / f"bags {perception}").iterdir()
        counts = BagReader(path).counts
        self.assertTrue(any(counts[t] for t in counts if t.endswith("planner/status")))
