"""Doing something to a running emulator, from another process."""

import os
import time

from rclpy.node import Node
from std_srvs.srv import Trigger

from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.common.base import choose_dds_profile
from surgatt_ros.nodes.common.hosting import spinning

_PREFIX = "/emulator/"
_PATIENCE_S = 15.0  # For discovery, on a busy computer.


def act(name: str) -> str:
    """What was done. Raises SettingError with the emulator's refusal, or with what it can do."""
    choose_dds_profile()
    with spinning(lambda: Node(f"act_{os.getpid()}")) as node:
        return act_from(node, name)


def act_from(node: Node, name: str) -> str:
    """The same, from a node that spins on another thread."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while "clear" not in (known := _offered(node)):  # It is the last that the emulator offers.
        if time.monotonic() > deadline_s:
            raise SettingError("No emulator runs on this ROS_DOMAIN_ID: `surgatt robot emulate`.")
        time.sleep(0.1)
    if name not in known:
        raise SettingError(f"This emulator knows {', '.join(sorted(known))}, and not {name}.")
    client = node.create_client(Trigger, _PREFIX + name)
    reply = client.wait_for_service(_PATIENCE_S) and client.call(Trigger.Request(), _PATIENCE_S)
    if not reply or not reply.success:
        raise SettingError(reply.message if reply else "The emulator did not answer.")
    return str(reply.message)


def _offered(node: Node) -> list[str]:
    return [
        service.removeprefix(_PREFIX)
        for service, kinds in node.get_service_names_and_types()
        if service.startswith(_PREFIX) and kinds == ["std_srvs/srv/Trigger"]
    ]
