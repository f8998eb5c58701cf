"""A user's own policy. It runs in a process of its own, so nothing that it does delays control."""

import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from surgatt_ros.control.policies import host
from surgatt_ros.control.policies.settings import split_policy
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.status import FINE, Cause, Reason
from surgatt_ros.control.view import View
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SettingError, SurgattError

HUNG_S = 30.0
"""A policy that takes this long over one frame is ended. No busy computer explains it."""
_LOADING_S = 300.0  # For its imports and its weights.
_LAST_WORDS_S = 0.5  # For a process to print its stack, or to end.

PictureSource = Callable[[], Pixels | None]
"""It gives a frame's picture, and may raise SurgattError. It is called only if that is needed."""


def find_policy(policy: str, folder: Path = Path()) -> str:
    """`FILE:CLASS` with the whole path of a file that may be relative to `folder`.

    Raises SettingError if there is no such file.
    """
    try:
        file, name = split_policy(policy)
    except ValueError as error:
        raise SettingError(f"The policy is {policy!r}: {error}.") from error
    if not (path := (folder / file.expanduser()).absolute()).is_file():
        raise SettingError(f"The policy's file {path} does not exist.")
    return f"{path}:{name}"


class OwnPolicy:
    """Stands for the user's class in the planner. It never raises: see `problem`."""

    def __init__(self, policy: str, timeout_s: float, waits: bool) -> None:
        """Loads `FILE:CLASS`, or raises SettingError.

        On simulated time it `waits` for each answer. Otherwise `view` gives the latest one, and an
        answer that takes longer than `timeout_s` is a problem.
        """
        path, name = split_policy(find_policy(policy))
        self.name = f"{path.name}:{name}"
        self.picture_source: PictureSource = lambda: None
        """Set it before each `view`."""
        self._timeout_s, self._waits = timeout_s, waits
        self._answer: View | Cause | None = None
        self._answered_s = self._asked_s = 0.0
        self._pending: Future[View | Cause | None] | None = None
        self._pending_s = 0.0
        self._ended, self._was_late = FINE, False
        self._pipe, theirs = Pipe()
        # Linux ends the child when the thread that started it ends, so that must be our own.
        self._thread = ThreadPoolExecutor(1)
        with theirs:
            self._process = self._thread.submit(_start, path, name, theirs.fileno()).result()
        self.close = weakref.finalize(self, _kill, self._process)
        """Call it to end the process now."""
        loaded = self._receive(_LOADING_S, _LOADING_S)
        if isinstance(loaded, Cause):
            self.close()
            raise SettingError(f"The policy {path}:{name} cannot be loaded. {loaded.detail}")
        self.needs_picture: bool = loaded

    @property
    def problem(self) -> Cause:
        """Why it cannot steer. That lasts until it next answers well."""
        cause = self._answer if isinstance(self._answer, Cause) else FINE
        is_awaited = self._pending and not self._pending.done()
        if is_awaited and time.monotonic() - self._asked_s > self._timeout_s:
            cause = Cause(Reason.POLICY_LATE, f"It took over {self._timeout_s:g} s.")
        return Cause(cause.reason, f"{self.name}: {cause.detail}") if cause else FINE

    def view(self, scene: Scene) -> View | None:
        """The answer to this scene or, on a real clock, to a recent one."""
        if self._waits:
            self._answer, self._answered_s = self._ask(scene, self.picture_source), scene.time_s
        elif self._pending is None or self._pending.done():
            if self._pending:
                self._answer, self._answered_s = self._pending.result(), self._pending_s
            self._asked_s, self._pending_s = time.monotonic(), scene.time_s
            self._pending = self._thread.submit(self._ask, scene, self.picture_source)
        # An answer is up to one timeout old when it comes, and serves until the next is due.
        is_recent = 0 <= scene.time_s - self._answered_s <= 2 * self._timeout_s
        return self._answer if isinstance(self._answer, View) and is_recent else None

    def _ask(self, scene: Scene, picture_source: PictureSource) -> View | Cause | None:
        if self._ended:
            return self._ended
        if self.needs_picture:
            try:
                scene = replace(scene, picture=picture_source())
            except SurgattError as error:
                return Cause(Reason.POLICY_FAILED, f"It needs the picture. {error}")
            if scene.picture is None:
                return Cause(Reason.POLICY_FAILED, "It needs the picture, and none has come.")
        with suppress(OSError):  # Its end shows when its answer is read.
            self._pipe.send(scene)
        answer: View | Cause | None
        answer = self._receive(HUNG_S if self._waits else self._timeout_s, HUNG_S)
        return answer

    def _receive(self, late_s: float, hung_s: float) -> Any:
        """The next message. The first time that one takes `late_s`, the log shows the stack."""
        process = self._process
        try:
            if self._pipe.poll(late_s):
                return self._pipe.recv()
            if not self._was_late:
                print(f"The policy {self.name} has taken {late_s:g} s, here:", file=sys.stderr)
                process.send_signal(host.SHOW_STACK)
            self._was_late = True
            if self._pipe.poll(max(hung_s - late_s, _LAST_WORDS_S)):
                return self._pipe.recv()
            self._ended = Cause(Reason.POLICY_LATE, f"It hung for {hung_s:g} s, and was ended.")
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LAST_WORDS_S)
            status = process.returncode
            self._ended = Cause(Reason.POLICY_FAILED, f"Its process ended with status {status}.")
        self.close()
        return self._ended


def _start(path: Path, name: str, descriptor: int) -> subprocess.Popen[bytes]:
    """In a group of its own: Ctrl-C is for the planner, and a kill is for all that it starts."""
    arguments = map(str, (path, name, descriptor, os.getpid()))
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", host.__name__, *arguments],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},  # Not the working folder.
        stdin=subprocess.DEVNULL,
        pass_fds=[descriptor],
        process_group=0,
    )


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
