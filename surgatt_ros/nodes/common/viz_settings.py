"""The parameters of the viz node and the console. Unlike viz, they need no full ROS 2."""

from ipaddress import ip_address
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from surgatt_ros.settings import Settings


class _ViewerSettings(Settings):
    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = "raw"
    """As for perception. That of a running perception wins."""


class VizSettings(_ViewerSettings):
    robot: str = ""
    """The arm to draw. That of a running planner wins."""


class ConsoleSettings(_ViewerSettings):
    address: Annotated[str, AfterValidator(lambda text: str(ip_address(text)))] = "127.0.0.1"
    """The IP address to listen on. With `0.0.0.0`, anyone on the network can watch and stop."""
    port: int = Field(8470, ge=0, le=65535)
    """0 takes any free one."""
