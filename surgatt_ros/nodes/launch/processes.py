"""A graph's nodes as child processes."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import yaml

from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.hosting import interruptible
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.graph import Graph

_PR_SET_PDEATHSIG = 1  # From linux/prctl.h.


class NodeProcesses:
    """Each node gets its parameters and its log in `folder`. None outlives this process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(
        self, node: str, parameters: Mapping[str, Any], arguments: Sequence[str] = ()
    ) -> None:
        """Start `python -m surgatt_ros.nodes.<node>`. `arguments` follow `--ros-args`."""
        command = [sys.executable, "-m", f"surgatt_ros.nodes.{node}", "--ros-args", *arguments]
        if parameters:
            path = self.folder / f"{node}.yaml"
            path.write_text(yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}))
            command += ["--params-file", str(path)]
        libc = ctypes.CDLL(None)
        with (self.folder / f"{node}.log").open("ab") as log:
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
        """All that the node has printed."""
        return (self.folder / f"{node}.log").read_text(errors="replace")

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


@contextmanager
def start_graph(graph: Graph) -> Iterator[NodeProcesses]:
    """Its nodes, the live view first, with their logs in a temporary folder."""
    arguments = [word for pair in graph.remappings for word in ("-r", ":=".join(pair))]
    with (
        tempfile.TemporaryDirectory(prefix="surgatt") as logs,
        NodeProcesses(Path(logs)) as processes,
    ):
        if "console" in graph.nodes:
            start_view(processes, graph.nodes["console"], arguments)
        for name, parameters in graph.nodes.items():
            if name != "console":
                processes.start(name, parameters, arguments)
        yield processes


def run_graph(graph: Graph) -> None:
    """Until Ctrl-C. Raises SurgattError if a node ends."""
    with interruptible() as stop, start_graph(graph) as processes:
        while not stop.wait(0.2):
            processes.check()


@contextmanager
def private_processes(graph: Graph) -> Iterator[NodeProcesses]:
    """As `start_graph`, on a ROS domain of its own, which this process joins meanwhile."""
    with private_domain() as domain:
        print(f"Starting the nodes, on ROS_DOMAIN_ID={domain}.", flush=True)
        with start_graph(graph) as processes:
            yield processes
