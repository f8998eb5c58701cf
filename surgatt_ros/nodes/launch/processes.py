"""Nodes as child processes."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import yaml

from surgatt_ros.errors import SurgattError

_PR_SET_PDEATHSIG = 1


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
                # Ctrl-C is for the parent, which closes the bag first. Not a session of its own:
                # Linux shares the processor out equally among sessions, however nice a node is.
                process_group=0,
                preexec_fn=lambda: libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )

    def cpu_s(self) -> dict[str, float]:
        """The processor time that each node has used."""

        def used_s(pid: int) -> float:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        return {node: used_s(process.pid) for node, process in self.running.items()}

    def log(self, node: str) -> str:
        return (self._folder / f"{node}.log").read_text(errors="replace")

    def check(self) -> None:
        """Raise with a node's last words if it has ended."""
        for node, process in self.running.items():
            if process.poll() is not None:
                lines = self.log(node).splitlines()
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
