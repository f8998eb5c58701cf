"""A recording through the whole graph, with a virtual arm and pedal, apart from any real robot."""

from surgatt_ros.nodes.launch.descriptions import describe
from surgatt_ros.nodes.launch.graph import VISION


def actions(launcher):
    launcher.stage("replay", "robot")
    player = {
        "input": launcher.given["input"],
        "loop": launcher.is_on("loop"),
        "pedal": not launcher.is_on("joy"),
        "use_sim_time": False,  # It is the source of /clock.
    }
    return launcher.nodes(VISION, player=player)


def generate_launch_description():
    return describe(actions, "input", "loop", "robot", "joy")
