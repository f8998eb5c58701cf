"""The whole graph, for a real arm and camera."""

from surgatt_ros.nodes.launch.descriptions import describe
from surgatt_ros.nodes.launch.graph import CONTROL, VISION


def actions(launcher):
    if preset := launcher.given["holder"]:
        launcher.use_preset(preset)
    return launcher.nodes(VISION + CONTROL if launcher.is_on("perception") else CONTROL)


def generate_launch_description():
    return describe(actions, "holder", "joy", "perception")
