"""The ROS nodes, and what starts them. No other folder imports rclpy."""

# `python -m surgatt_ros.nodes.<name>` starts any node, and so the virtual ones too.
__path__.append(f"{__path__[0]}/virtual")
