"""What the launch_testing files share."""

import shutil
import tempfile
import unittest
from atexit import register
from contextlib import ExitStack
from pathlib import Path

import rclpy
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from probing import Probe
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from launch import LaunchDescription
from surgatt_ros.data.files.parameters import ParameterFile
from surgatt_ros.data.files.resources import share
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses

FOLDER = Path(tempfile.mkdtemp(prefix="surgatt launch "))
register(shutil.rmtree, FOLDER)
_stack = ExitStack()
register(_stack.close)
_stack.enter_context(private_domain())


def description(name, **arguments):
    file = str(share() / "launch" / f"{name}.launch.py")
    given = [(key, str(value)) for key, value in arguments.items()]
    return LaunchDescription(
        [IncludeLaunchDescription(file, launch_arguments=given), ReadyToTest()]
    )


def parameter_file(name, **nodes):
    file = ParameterFile()
    for node, values in nodes.items():
        file.set(node, values)
    file.write(FOLDER / name)
    return FOLDER / name


class GraphTest(unittest.TestCase):
    """With a probe in the namespace `lab`, on whichever domain the launch has chosen."""

    @classmethod
    def setUpClass(cls):
        node = cls.enterClassContext(spinning(lambda: rclpy.create_node("probe", namespace="lab")))
        cls.probe = Probe(node, NodeProcesses(FOLDER))

    def parameter(self, node, name):
        request = GetParameters.Request(names=[name])

        def ask():  # A node answers before it has declared its parameters.
            return self.probe.call(GetParameters, f"{node}/get_parameters", request).values

        return parameter_value_to_python(self.probe.until(ask)[0])

    def assert_nodes(self, *names):
        wanted = {(name, "/lab") for name in (*names, "probe")}
        found = self.probe.node.get_node_names_and_namespaces
        self.probe.until(lambda: wanted <= set(found()))
        self.assertEqual(set(found()), wanted)

    def subscribers(self, topic):
        node = self.probe.node
        found = node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic))
        return {subscription.node_name for subscription in found}
