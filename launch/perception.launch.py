"""Perception, intent and the overlay alone. Nothing here can move an arm."""

from surgatt_ros.nodes.launch.descriptions import VISION, describe


def generate_launch_description():
    return describe(lambda graph: graph.nodes(VISION))
