"""A recording through the whole graph, with a virtual arm and pedal, apart from any real robot."""

from surgatt_ros.nodes.launch.descriptions import CONTROL, VISION, describe


def actions(graph):
    graph.stage("replay", "robot")
    player = graph.node(
        "player",
        input=graph.given["input"],
        loop=graph.is_on("loop"),
        pedal=not graph.is_on("joy"),
        use_sim_time=False,  # It is the source of /clock.
    )
    return [player, *graph.nodes([*VISION, *CONTROL, "virtual_arm"])]


def generate_launch_description():
    return describe(actions, "input", "loop", "robot", "joy")
