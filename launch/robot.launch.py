"""The whole graph, for a real arm and camera."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import LaunchDescription
from surgatt_ros.nodes.launching import common_arguments, launch_nodes


def generate_launch_description():
    nodes = ["perception", "intent", "planner", "holder"]
    return LaunchDescription(
        [
            *common_arguments(),
            DeclareLaunchArgument(
                "holder", default_value="", description="A preset of config/holders, by name."
            ),
            OpaqueFunction(function=launch_nodes, args=[nodes]),
        ]
    )
