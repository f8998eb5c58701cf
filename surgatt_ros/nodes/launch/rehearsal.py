"""The nodes of robot.launch.py beside an emulator, for a computer that has no `ros2 launch`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.data import topics
from surgatt_ros.data.files.parameters import Parameters
from surgatt_ros.nodes.common.hosting import interruptible
from surgatt_ros.nodes.launch.domains import require_private
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.view import start_view
from surgatt_ros.nodes.virtual.emulators.camera import IMAGE_TOPIC

_NODES = ("perception", "intent", "planner", "holder", "joy_adapter")
_CAMERA = ("-r", f"{topics.RAW_IMAGE}:={IMAGE_TOPIC}")
_CHECK_PERIOD_S = 0.2


def rehearse(files: Parameters, mode: str | None, loose_s: float | None) -> None:
    """Until Ctrl-C. `loose_s` replaces each timeout that the files do not give."""
    require_private("A rehearsal")
    loose: Mapping[str, Mapping[str, Any]] = {}
    if loose_s:
        planner, holder = loose_timing(loose_s)
        loose = {"planner": planner, "holder": holder, "joy_adapter": {"joy_timeout_s": loose_s}}
    chosen = {"planner": {"mode": mode}} if mode else {}
    with (
        interruptible() as stop,
        tempfile.TemporaryDirectory(prefix="surgatt") as logs,
        NodeProcesses(Path(logs)) as processes,
    ):
        start_view(processes, files.get("console"), _CAMERA)
        for name in _NODES:
            values = {**loose.get(name, {}), **files.get(name), **chosen.get(name, {})}
            processes.start(name, values, _CAMERA)
        while not stop.wait(_CHECK_PERIOD_S):
            processes.check()
