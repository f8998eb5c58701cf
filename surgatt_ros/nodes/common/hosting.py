"""A node that spins on a thread of its own, while the caller drives it."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

N = TypeVar("N", bound=Node)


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
    rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor, done = make_node(), EventsExecutor(), threading.Event()
        executor.add_node(node)

        def spin() -> None:
            while not done.is_set():
                executor.spin_once(timeout_sec=0.1)

        thread = threading.Thread(target=spin)
        thread.start()
        try:
            yield node
        finally:
            done.set()
            thread.join()
            node.destroy_node()
    finally:
        rclpy.shutdown()
