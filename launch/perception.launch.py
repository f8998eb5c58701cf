"""Perception and intent alone. Nothing here can move an arm."""

from launch.actions import OpaqueFunction

from launch import LaunchDescription
from surgatt_ros.nodes.launching import common_arguments, launch_nodes


def generate_launch_description():
    nodes = OpaqueFunction(function=launch_nodes, args=[["perception", "intent"]])
    return LaunchDescription([*common_arguments(), nodes])
