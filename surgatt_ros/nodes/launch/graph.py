"""Which nodes run, with which parameters and remappings.

Launch files import this, and the system's Python lacks our libraries: the standard library only.
"""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from surgatt_ros.errors import SettingError

VISION, CONTROL = ("perception", "intent"), ("planner", "holder")
MODES = ("manual", "top1", "attention", "shadow")
TRANSPORTS = ("raw", "compressed", "ffmpeg", "foxglove")
_WATCHERS = (*VISION, "viz", "console")


@dataclass(frozen=True)
class Graph:
    """All that `run_lockstep`, `start_graph` and a launch file need to know."""

    nodes: dict[str, dict[str, Any]]
    """Each node's parameters, under its name."""
    image: str = "image"
    """The camera's topic."""
    camera_info: str = ""
    """Its calibration's topic, if that is not beside it."""

    @property
    def remappings(self) -> list[tuple[str, str]]:
        """For every node."""
        beside = posixpath.join(posixpath.dirname(self.image), "camera_info")
        return [("image", self.image), ("camera_info", self.camera_info or beside)]

    def with_defaults(self, defaults: Mapping[str, Mapping[str, Any]]) -> Self:
        """Each node also gets those of its `defaults` that it has no value for."""
        nodes = {name: {**defaults.get(name, {}), **own} for name, own in self.nodes.items()}
        return replace(self, nodes=nodes)


def standard_graph(
    names: Iterable[str],
    *,
    image: str = "image",
    camera_info: str = "",
    image_transport: str = "",
    mode: str = "",
    joy: bool = False,
    view: bool = False,
    record: bool = False,
    record_folder: str = "",
) -> Graph:
    """These nodes, with the nodes and the parameters that the launch arguments add."""
    if mode not in ("", *MODES):
        raise SettingError(f"mode is {mode!r}: give {', '.join(MODES)}.")
    if image_transport not in ("", *TRANSPORTS):
        raise SettingError(f"image_transport is {image_transport!r}: give {', '.join(TRANSPORTS)}.")
    nodes: dict[str, dict[str, Any]] = {name: {} for name in names}
    if joy:
        nodes["joy_adapter"] = {}
    if view:
        nodes["console"] = {}
    if record:  # Images stay on the camera's computer.
        nodes["recorder"] = {} if "perception" in nodes else {"images": False}
        if record_folder:
            nodes["recorder"]["folder"] = str(Path(record_folder).expanduser())
    graph = Graph(nodes, image, camera_info)
    if image_transport:
        graph = graph.with_defaults(
            {name: {"image_transport": image_transport} for name in _WATCHERS}
        )
    if mode:
        selection = "top1" if mode == "top1" else "attention"
        graph = graph.with_defaults(
            {"planner": {"mode": mode}, "perception": {"selection": selection}}
        )
    return graph
