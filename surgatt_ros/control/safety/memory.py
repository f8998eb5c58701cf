"""What a restart must not forget about a port, kept on disk."""

import hashlib
import json
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from surgatt_ros.control.robot import Array, Robot
from surgatt_ros.data.files.renaming import replacing
from surgatt_ros.errors import SettingError
from surgatt_ros.settings import Direction, Settings, Vector3

Run = Callable[[Callable[[], None]], object]
"""Makes a write. A node gives it to another thread, so that no cycle waits for the disk."""
_SUPERSEDED_S = 3600.0  # A younger placing may belong to a simulation that runs alongside.


class Placing(Settings):
    """How the surgeon placed the scope, and where our own motion has taken it since."""

    format_version: int = 1
    axis: Direction
    pivot: Vector3
    shaft: Direction
    reach_rad: float
    """How far from `shaft` the arm may have ended without a hand."""

    def explains(self, shaft: Array) -> bool:
        """Whether our own motion may have left the shaft in this direction."""
        return math.dist(shaft, self.shaft) < self.reach_rad


class PortMemory:
    """A file for each run at one port, so that runs which share a trocar keep their own placing."""

    def __init__(self, owner: str, robot: Robot, trocar: Array, run: Run) -> None:
        port = json.dumps([owner, robot.joint_names, (trocar.round(4) + 0.0).tolist()])
        self._folder = _state_folder() / hashlib.sha256(port.encode()).hexdigest()[:16]
        self._path = self._folder / f"{uuid.uuid4().hex}.json"
        self._run = run
        self.problem = "" if _is_writable(self._folder) else f"{self._folder} cannot be written."

    def recall(self, shaft: Array) -> Placing | None:
        """The newest placing that left the shaft so."""
        for _, path in sorted(self._files(), reverse=True):
            with suppress(OSError, ValueError, SettingError):  # A power cut may have emptied it.
                if (placing := Placing.parse(json.loads(path.read_bytes()))).explains(shaft):
                    return placing
        return None

    def keep(self, placing: Placing) -> None:
        """In place of this run's last placing."""
        self._run(partial(self._write, placing))

    def _write(self, placing: Placing) -> None:
        try:
            is_new = not self._path.exists()
            with replacing(self._path, wait=False) as draft:
                draft.write_text(placing.model_dump_json())
            for written_s, other in self._files() if is_new else ():
                if time.time() - written_s > _SUPERSEDED_S:
                    other.unlink(missing_ok=True)
        except OSError as error:
            self.problem = f"{self._folder} cannot be written: {error.strerror}."

    def _files(self) -> Iterator[tuple[float, Path]]:
        """This user's, each after the time at which it was written."""
        with suppress(OSError):
            for path in self._folder.glob("*.json"):
                with suppress(OSError):
                    if (status := path.stat()).st_uid == os.getuid():
                        yield status.st_mtime, path


def _state_folder() -> Path:
    """A user with no home to write to, as in many containers, gets one that lasts until reboot."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    if _is_writable(folder := Path(state, "surgatt_ros", "ports")):
        return folder
    return Path(os.environ.get("TMPDIR") or "/tmp", f"surgatt_ros-ports-{os.getuid()}")


def _is_writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK)
