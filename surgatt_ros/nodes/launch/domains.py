"""ROS domains that reach no real robot. Launch files import this: the standard library only."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from surgatt_ros.data.files.resources import share
from surgatt_ros.errors import SettingError, SurgattError

DDS_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_REHEARSALS_DOMAIN = 42  # The manual's, which a user may join at any time.
_DOMAINS = [domain for domain in range(20, 100) if domain != _REHEARSALS_DOMAIN]
"""Their ports lie below Linux's ephemeral ones."""
_WAYS_OUT = (
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


def local_dds_profile() -> str:
    """The path of the Fast DDS profile for one computer."""
    return str(share() / "config" / "fastdds_local.xml")


def is_private() -> bool:
    """Whether this process is off the default domain, and sees this computer alone."""
    is_local = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return is_local and bool(os.environ.get("ROS_DOMAIN_ID", "").strip(" 0"))


def require_private(what: str) -> None:
    """Raise SettingError unless `is_private`."""
    if not is_private():
        raise SettingError(
            f"{what} uses a real driver's topics, so keep it away from real arms. In each "
            f"terminal: export ROS_DOMAIN_ID={_REHEARSALS_DOMAIN} "
            "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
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
    """Hold the domain's last UDP port, unless it or any participant's port is taken."""
    first = 7400 + 250 * domain  # The ports are those of the RTPS standard.
    try:
        claim.bind(("127.0.0.1", first + 249))  # First, or the probes could disturb its holder.
        for port in range(first + 10, first + 249, 2):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True
