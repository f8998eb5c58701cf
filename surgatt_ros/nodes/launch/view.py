"""The live view of a command's own nodes."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

from surgatt_ros.nodes.launch.processes import NodeProcesses


def start_view(
    processes: NodeProcesses, parameters: Mapping[str, Any], arguments: Sequence[str] = ()
) -> str:
    """Start a console, and print and return its address.

    Unless the parameters name a port it takes a free one, so that a page which was left open for a
    real arm never turns into that of a virtual one.
    """
    processes.start("console", {"port": 0, **parameters}, arguments)
    while not (said := re.search(r"The live view is at (\S+/)\n", processes.log("console"))):
        processes.check()
        time.sleep(0.05)
    print(said[0], end="", flush=True)
    return said[1]
