"""Each preset through ros2_control's own manager and controllers, on its mock hardware."""

import itertools
import unittest
from xml.etree import ElementTree

import numpy as np
import yaml
from controller_manager_msgs.srv import SwitchController
from harness import FOLDER, GraphTest, description, parameter_file
from launch_ros.actions import Node
from launch_testing import parametrize, post_shutdown_test
from launch_testing.asserts import assertExitCodes
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String
from surgatt_ros.msg import FovTarget, HolderStatus, PlannerStatus

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.status import Reason
from surgatt_ros.control.virtual_arm import FIELD_OF_VIEW_DEG, TISSUE_DISTANCE_M, trocar_for
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.data.files.resources import find_config
from surgatt_ros.nodes.driver.messages import to_message
from surgatt_ros.sim.drivers import PRESETS, find_driver

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FOCAL = Camera.from_field_of_view(FIELD_OF_VIEW_DEG, 1.0).focal[0]
FORWARD = "forward_command_controller/ForwardCommandController"
CONTROLLERS = {
    "kuka_lbr": "position_controllers/JointGroupPositionController",
    "ur": "position_controllers/JointGroupPositionController",
    # The real one commands efforts, which mock hardware does not answer.
    "franka_fr3": "joint_trajectory_controller/JointTrajectoryController",
    "ros2_control_position": FORWARD,
    "ros2_control_velocity": FORWARD,
}


class Arm:
    """What a preset expects of its driver."""

    def __init__(self, preset):
        given = read_parameters([find_config("holder", preset)], "holder")
        self.preset, self.robot_name = preset, given.get("robot", "ur5e")
        self.robot = Robot(self.robot_name)
        self.trocar = trocar_for(self.robot, self.robot.home)
        self.namespace, self.controller, _ = given["output_topic"].rsplit("/", 2)
        self.joints_topic = given.get("joint_states_topic", "/lab/joint_states")
        self.interface = "velocity" if given["output"] == "velocity" else "position"

    def urdf(self):
        joints = "".join(
            f'<joint name="{name}"><command_interface name="{self.interface}"/>'
            f'<state_interface name="position"><param name="initial_value">{home}</param>'
            '</state_interface><state_interface name="velocity"/></joint>'
            for name, home in zip(self.robot.joint_names, self.robot.home, strict=True)
        )
        root = ElementTree.parse(self.robot.urdf).getroot()
        hardware = (
            '<ros2_control name="mock" type="system"><hardware>'
            "<plugin>mock_components/GenericSystem</plugin>"
            f'<param name="calculate_dynamics">true</param></hardware>{joints}</ros2_control>'
        )
        root.append(ElementTree.fromstring(hardware))
        return ElementTree.tostring(root, "unicode")

    def driver(self):
        types = {
            "joint_state_broadcaster": "joint_state_broadcaster/JointStateBroadcaster",
            self.controller: CONTROLLERS[self.preset],
        }
        manager = {"update_rate": 100, "enforce_command_limits": self.preset == "kuka_lbr"}
        sections = {
            "controller_manager": manager | {name: {"type": t} for name, t in types.items()},
            self.controller: {
                "joints": self.robot.joint_names,
                "interface_name": self.interface,
                "command_interfaces": [self.interface],
                "state_interfaces": ["position", "velocity"],
            },
        }
        file = FOLDER / f"{self.preset} controllers.yaml"
        file.write_text(
            yaml.safe_dump({f"/**/{n}": {"ros__parameters": v} for n, v in sections.items()})
        )
        where = {"package": "controller_manager", "namespace": self.namespace}
        remapping = ["--controller-ros-args", f"--remap joint_states:={self.joints_topic}"]
        return [
            Node(executable="ros2_control_node", parameters=[file], **where),
            Node(executable="spawner", arguments=[*types, *remapping], **where),
        ]


@parametrize("preset", CONTROLLERS)
def generate_test_description(preset):
    arm, (planner, holder) = Arm(preset), loose_timing(1.0)
    shared = {"robot": arm.robot_name, "trocar_m": arm.trocar.tolist(), "rate_hz": 100.0}
    shared["joint_lag_s"] = [0.01] * len(arm.robot.home)
    file = parameter_file(
        "own.yaml",
        planner=planner | shared | {"field_of_view_deg": FIELD_OF_VIEW_DEG},
        holder=holder | shared | {"allow_unguarded_velocity": True},
    )
    launch = description("robot", namespace="lab", holder=preset, params_file=file, perception=0)
    for node in arm.driver():
        launch.add_action(node)
    return launch, {"arm": arm}


class TestRunning(GraphTest):
    def test_it_tracks_about_the_trocar_until_the_controller_is_deactivated(self, arm, proc_info):
        probe, node, robot = self.probe, self.probe.node, arm.robot
        description = node.create_publisher(String, f"{arm.namespace}/robot_description", LATCHED)
        description.publish(String(data=arm.urdf()))
        self.tell_the_makers_state(arm)
        start = robot.tip(robot.home)
        tool = start.position + start.rotation @ (0.3 / FOCAL, 0.2 / FOCAL, 1) * TISSUE_DISTANCE_M
        pedal = node.create_publisher(Bool, "planner/enable", 1)
        targets = node.create_publisher(FovTarget, "attention/target", 1)
        tips, errors, is_pressed, counts = [], [], False, itertools.count()

        def on_joints(message):
            tips.append(tip := robot.tip(robot.in_order(message.name, message.position)))
            seen = (tool - tip.position) @ tip.rotation
            errors.append(np.hypot(*(place := seen[:2] / seen[2] * FOCAL)))
            if next(counts) % 4 == 0:
                x, y = (0.5 + place).tolist()
                box = {"box_x": x, "box_y": y, "box_width": 0.15, "box_height": 0.15}
                sure = {"valid": True, "confidence": 1.0, "image_width": 500, "image_height": 500}
                targets.publish(FovTarget(header=message.header, x=x, y=y, **box, **sure))
                pedal.publish(Bool(data=is_pressed))

        node.create_subscription(JointState, arm.joints_topic, on_joints, 100)
        probe.listen("planner/status", PlannerStatus)
        probe.listen("holder/status", HolderStatus)
        proc_info.assertWaitForShutdown("spawner", timeout=120)
        probe.next("planner/status", lambda s: s.reason_code == Reason.PEDAL_RELEASED)
        ready = len(tips) + 200  # So long, the holder has for finding the driver's topics.
        probe.until(lambda: len(tips) > ready)
        is_pressed = True
        probe.next("planner/status", lambda s: s.state == s.TRACKING)
        probe.until(lambda: errors[-1] < errors[0] / 2)
        probe.next("planner/status", lambda s: s.reason_code == Reason.CENTRED)
        off_m = max(tip.rcm_error(arm.trocar) for tip in tips[:])
        print(f"{arm.preset}: {errors[0]:.2f} to {errors[-1]:.2f} widths, {off_m * 1e3:.2f} mm off")
        self.assertLess(off_m, 0.001)

        stop = SwitchController.Request(deactivate_controllers=[arm.controller], strictness=2)
        probe.call(SwitchController, f"{arm.namespace}/controller_manager/switch_controller", stop)
        probe.next("holder/status", lambda s: s.reason_code == Reason.CONTROLLER_INACTIVE)

    def tell_the_makers_state(self, arm):
        """From our emulator, all that ros2_control does not publish itself."""
        node, robot = self.probe.node, arm.robot
        driver = find_driver(arm.preset)(robot, robot.home) if arm.preset in PRESETS else None
        for topic, report in driver.reports().items() if driver else ():
            if not report.type.startswith("control"):
                message = to_message(report.type, report.fields)
                teller = node.create_publisher(type(message), topic, LATCHED)
                node.create_timer(0.1, repeating(teller, message))


def repeating(publisher, message):
    return lambda: publisher.publish(message)


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_our_nodes_end_cleanly(self, proc_info):
        for node in ("planner", "holder"):
            assertExitCodes(proc_info, process=f"{node}_node")
