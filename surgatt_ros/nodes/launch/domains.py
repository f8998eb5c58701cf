"""ROS domains that reach no real robot. Launch files import this: the standard library only."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SettingError, SurgattError

DDS_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_DOMAINS = range(20, 100)  # Their ports lie below Linux's ephemeral ones.
_WAYS_OUT = (
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


def local_dds_profile() -> str:
    return str(share() / "config" / "fastdds_local.xml")


def is_private() -> bool:
    """Whether this process is off the default domain, and sees this computer alone."""
    is_local = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return is_local and bool(os.environ.get("ROS_DOMAIN_ID", "").strip(" 0"))


def require_private(what: str) -> None:
    if not is_private():
        raise SettingError(
            f"{what} uses a real driver's topics, so keep it away from real arms. In each "
            "terminal: export ROS_DOMAIN_ID=42 ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
        )


@contextmanager
def private_domain() -> Iterator[int]:
    """Point this process and its children at an unused domain, on this computer alone."""
    before = dict(os.environ)
    for domain in random.sample(_DOMAINS, len(_DOMAINS)):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            if str(domain) == before.get("ROS_DOMAIN_ID") or not _claim(claim, domain):
                continue
            for name in _WAYS_OUT:
                os.environ.pop(name, None)
            os.environ.update({DDS_PROFILE: local_dds_profile()})
            os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
            try:
                yield domain
            finally:
                os.environ.clear()
                os.environ.update(before)
            return
    raise SurgattError("Every ROS domain from 20 to 99 is in use on this computer.")


def _claim(claim: socket.socket, domain: int) -> bool:
    """Hold the domain's last UDP port, unless it or a participant's port is taken."""
    first = 7400 + 250 * domain
    try:
        for port in range(first + 10, first + 30, 2):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", port))
        claim.bind(("127.0.0.1", first + 249))
    except OSError:
        return False
    return True
