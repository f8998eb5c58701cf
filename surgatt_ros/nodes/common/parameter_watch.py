from surgatt_ros.nodes.common.parameters import MaskWatch  # noqa: F401
