"""The whole graph, for a real arm and camera."""

from surgatt_ros.nodes.launch.descriptions import CONTROL, VISION, describe


def actions(graph):
    if preset := graph.given["holder"]:
        graph.use_preset(preset)
    return graph.nodes(VISION + CONTROL if graph.is_on("perception") else CONTROL)


def generate_launch_description():
    return describe(actions, "holder", "joy", "perception")
