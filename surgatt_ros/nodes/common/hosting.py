"""Spinning a node: a step at a time, or on a thread of its own while the caller drives it."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

N = TypeVar("N", bound=Node)
_LONGEST_WAIT_S = 0.1  # So that a signal or a request to end is soon seen.
_SHORTEST_WAIT_S = 1e-4  # So that messages are still taken while the beats run late.


class Beat:
    """A periodic call on the steady clock.

    An rclpy timer costs a second thread's wake-up and an inspection of its callback on each call,
    and can fire twice and then skip a period.
    """

    def __init__(self, period_s: float, callback: Callable[[], None]) -> None:
        self.period_s, self.callback = period_s, callback
        self.due_s = time.monotonic() + period_s


class _Bystander:
    """A node with nothing to do.

    When a task raises, an `EventsExecutor` that has exactly one node segfaults as it looks for that
    node's logger (rclpy issue 1641). With two, it logs the traceback and raises the error.
    """

    subscriptions = timers = clients = services = waitables = guards = ()
    # Python cannot collect a cycle through the executor, which would then keep its node in DDS.
    executor = property(lambda _: None, lambda _, __: None)


def executor_for(node: Node) -> Any:
    """rclpy's default executor spends more on waiting than our callbacks take."""
    executor: Any = EventsExecutor()
    executor.add_node(node)
    executor.add_node(_Bystander())
    return executor


def spin_once(executor: Any, beats: Sequence[Beat]) -> None:
    """Wait for one message, or until a beat is due."""
    wait_s = min([beat.due_s for beat in beats], default=math.inf) - time.monotonic()
    executor.spin_once(timeout_sec=min(max(wait_s, _SHORTEST_WAIT_S), _LONGEST_WAIT_S))
    for beat in beats:
        if (now_s := time.monotonic()) >= beat.due_s:
            beat.due_s = max(beat.due_s + beat.period_s, now_s + beat.period_s / 2)
            beat.callback()


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Turn Ctrl-C and its like into an event, so that they cannot cut a write or a clean-up."""
    event = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # From a new thread: a handler that set the event itself could meet its own thread's lock.
    before = [
        signal.signal(n, lambda *_: threading.Thread(target=event.set).start()) for n in numbers
    ]
    try:
        yield event
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def spinning(
    make_node: Callable[[], N],
    arguments: Sequence[str] = ("--ros-args", "--disable-external-lib-logs"),
) -> Iterator[N]:
    """Start ROS with these arguments, and spin a node on a thread for the length of the block."""
    rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, done = make_node(), threading.Event()
        executor = executor_for(node)

        def spin() -> None:
            while not done.is_set():
                spin_once(executor, getattr(node, "beats", ()))

        thread = threading.Thread(target=spin)
        thread.start()
        try:
            yield node
        finally:
            done.set()
            thread.join()
            executor.shutdown()
            node.destroy_node()
    finally:
        rclpy.shutdown()
