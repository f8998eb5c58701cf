"""Perception, intent and the overlay alone. Nothing here can move an arm."""

from surgatt_ros.nodes.launch.descriptions import describe
from surgatt_ros.nodes.launch.graph import VISION


def generate_launch_description():
    return describe(lambda launcher: launcher.nodes(VISION))
