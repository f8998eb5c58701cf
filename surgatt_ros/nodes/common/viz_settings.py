"""The viz node's parameters. Unlike the node, they need no full ROS 2."""

from typing import Literal

from surgatt_ros.settings import Settings


class VizSettings(Settings):
    """For a played bag. The parameters of a running perception and planner win over these."""

    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = "raw"
    """As for perception."""
    robot: str = ""
    """The arm to draw."""
