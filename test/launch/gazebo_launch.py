import signal
import unittest

from ament_index_python import get_packages_with_prefixes
from harness import GraphTest, description, parameter_file
from launch_testing import parametrize, post_shutdown_test
from launch_testing.asserts import assertExitCodes
from surgatt_ros.msg import PlannerStatus

from surgatt_ros.errors import SurgattError
from surgatt_ros.sim.engines.gazebo_engine import find_gazebo


def engines():
    try:
        if "ros_gz_sim" not in get_packages_with_prefixes():
            find_gazebo()
    except SurgattError as error:
        print(f"Gazebo is skipped, and the launch file is tested on MuJoCo alone. {error}")
        return [("mujoco", "ecm")]
    return [("mujoco", "ecm"), ("gazebo", "lbr_med7")]


@parametrize("engine,robot", engines())
def generate_test_description(engine, robot):
    wiring = {"joint_states_topic": "/lbr/joint_states"}
    tuning = {"min_confidence": 0.2, "assistant": False}  # The assistant rests short of the centre.
    file = parameter_file("own.yaml", planner=wiring | tuning, holder=wiring)
    arguments = {"engine": engine, "robot": robot, "scenario": "step", "params_file": file}
    return description("gazebo", namespace="lab", image="scope/image", **arguments)


class TestRunning(GraphTest):
    def test_the_arm_centres_a_step_about_the_trocar(self):
        self.probe.listen("planner/status", PlannerStatus)
        moving = self.probe.next(
            "planner/status", lambda s: s.state == PlannerStatus.TRACKING and s.image_error > 0.1
        )
        centred = self.probe.next("planner/status", lambda s: s.has_target and s.image_error < 0.05)
        self.assertGreater(abs(centred.pivot_rad - moving.pivot_rad), 0.01)
        self.assertLess(centred.rcm_error_m, 0.001)
        self.assertLess(centred.header.stamp.sec, 10_000, "The planner is not on simulated time.")

    def test_the_first_press_arms_it(self, proc_output):
        self.assertFalse([said for said in proc_output if b"does not pass through" in said.text])

    def test_the_file_tunes_the_planner(self):
        self.assertEqual(self.parameter("planner", "min_confidence"), 0.2)


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_our_nodes_end_cleanly(self, proc_info):
        for node in ("perception", "planner", "holder", "viz"):
            assertExitCodes(proc_info, process=f"{node}_node")

    def test_no_gazebo_is_left_to_kill(self, proc_info):
        for ended in proc_info:
            if ended.process_name.startswith("gazebo-"):
                self.assertIn(ended.returncode, (0, -signal.SIGINT))
