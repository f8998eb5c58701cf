from surgatt_ros.nodes.driver.outputs import OutputSettings  # noqa: F401
