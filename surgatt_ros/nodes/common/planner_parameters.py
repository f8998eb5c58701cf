from surgatt_ros.nodes.common.parameters import follow_planner  # noqa: F401
