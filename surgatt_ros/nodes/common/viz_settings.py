"""The viz node's parameters. Unlike the node, they need no full ROS 2."""

from typing import Literal

from surgatt_ros.settings import Settings


class VizSettings(Settings):
    """For a played bag. The parameters of a running perception and planner win over these."""

    image_transport: Literal["raw", "compressed"] = "raw"
    """Whether to read `image` or `image/compressed`."""
    robot: str = ""
    """The arm to draw."""
