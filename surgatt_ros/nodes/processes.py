"""Nodes as child processes, on a ROS domain of their own."""

import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import yaml

from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.base import DDS_PROFILE, local_dds_profile

_DOMAINS = range(20, 100)  # Their ports lie below Linux's ephemeral ones.
_WAYS_OUT = (
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
_PR_SET_PDEATHSIG = 1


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


class NodeProcesses:
    """Each node gets its parameters and its log in `folder`. None outlives this process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(
        self, node: str, parameters: Mapping[str, Any], arguments: Sequence[str] = ()
    ) -> None:
        command = [sys.executable, "-m", f"surgatt_ros.nodes.{node}", "--ros-args", *arguments]
        if parameters:
            path = self._folder / f"{node}.yaml"
            path.write_text(yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}))
            command += ["--params-file", str(path)]
        libc = ctypes.CDLL(None)
        with (self._folder / f"{node}.log").open("ab") as log:
            self.running[node] = subprocess.Popen(
                [*command, "--disable-external-lib-logs"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent, which closes the bag first.
                preexec_fn=lambda: libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )

    def check(self) -> None:
        """Raise with a node's last words if it has ended."""
        for node, process in self.running.items():
            if process.poll() is not None:
                lines = (self._folder / f"{node}.log").read_text(errors="replace").splitlines()
                cause = (
                    lines[-1].removeprefix("error: ") if process.returncode > 0 and lines else ""
                )
                raise SurgattError(
                    f"The {node} node stopped: {cause or f'exit status {process.returncode}'}"
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.running.values():
            process.terminate()
        for process in self.running.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=3)
            process.kill()
            process.wait()
