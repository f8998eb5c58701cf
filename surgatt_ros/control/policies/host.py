"""The process in which a user's policy runs. `own.py` starts it, and is the other end of its pipe.

It first sends whether the policy needs pictures, and then answers each scene with a view. In place
of either it may send a `Cause`.
"""

import ctypes
import faulthandler
import importlib.util
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path

from surgatt_ros.control.policies.checking import checked
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.status import Cause, Reason
from surgatt_ros.control.view import Policy, View
from surgatt_ros.errors import InputError

SHOW_STACK = signal.SIGUSR1
"""It prints where the policy is, even while that holds the interpreter's lock."""
_PR_SET_PDEATHSIG = 1  # From linux/prctl.h.
_NICENESS = 5  # Behind the planner and the holder, where those were refused real time.
_MAX_DETAIL = 200  # Characters of an error in a status. The log has all of it.


class _NoSuchPolicyError(Exception):
    pass


class _Host:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._logged: set[tuple[type, str]] = set()

    def load(self) -> bool | Cause:
        try:
            self._policy = self._make()
            return bool(getattr(self._policy, "needs_picture", False))
        except _NoSuchPolicyError as error:
            return Cause(Reason.POLICY_FAILED, str(error))
        except BaseException as error:  # A script's `sys.exit` too.
            return self._failure(error)

    def answer(self, scene: Scene) -> View | Cause | None:
        try:
            view = self._policy.view(scene)
        except BaseException as error:
            return self._failure(error)
        try:
            return checked(view, scene)
        except Exception as error:
            what = str(error) if isinstance(error, InputError) else repr(error)
            self._log(error, what.partition(" is ")[0][:10], f"{what}\n")
            return Cause(Reason.POLICY_NONSENSE, what[:_MAX_DETAIL])

    def _make(self) -> Policy:
        """As Python runs a script, the file's neighbours can be imported."""
        path = self._path
        sys.path.insert(0, str(path.parent))
        name = f"policy_{path.stem}" if path.stem in sys.modules else path.stem
        loader = SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # From the source: a cached copy is taken for a file that was edited within the second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        policies = [k for k, v in vars(module).items() if isinstance(v, type) and "view" in dir(v)]
        if self._name not in policies:
            raise _NoSuchPolicyError(
                f"The file has no class {self._name} with a method view(self, scene)."
                + f" It has {', '.join(policies)}." * bool(policies)
            )
        policy: Policy = getattr(module, self._name)()
        return policy

    def _failure(self, error: BaseException) -> Cause:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self._path)]
        self._log(error, str(lines), "".join(traceback.format_exception(error)))
        what = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_DETAIL].rstrip(".: ")
        return Cause(Reason.POLICY_FAILED, f"{what}, in line {lines[-1]}." if lines else f"{what}.")

    def _log(self, error: BaseException, place: str, text: str) -> None:
        """Each failure once, and not for every frame."""
        if (kind := (type(error), place)) not in self._logged:
            self._logged.add(kind)
            print(f"The policy {self._path}:{self._name} failed. {text}", end="", file=sys.stderr)


def main() -> None:
    """Its arguments are the file, the class, the pipe's descriptor and the parent's process id."""
    path, name, descriptor, parent = sys.argv[1:]
    del sys.argv[1:]
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    if os.getppid() != int(parent):
        return
    os.nice(_NICENESS)
    faulthandler.enable()
    faulthandler.register(SHOW_STACK)
    os.set_inheritable(int(descriptor), False)
    host, pipe = _Host(Path(path), name), Connection(int(descriptor))
    with suppress(EOFError, ConnectionError):
        pipe.send(host.load())
        while True:
            pipe.send(host.answer(pipe.recv()))


if __name__ == "__main__":
    main()
