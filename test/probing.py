"""A ROS node for tests, which listens and publishes beside the real nodes' processes."""

import math
import time
from collections import defaultdict
from contextlib import contextmanager

import rclpy

from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses

PATIENCE_S = 120  # Only a failure waits this long.


class Probe:
    def __init__(self, node, processes):
        self.node, self.processes = node, processes
        self.heard = defaultdict(list)

    def listen(self, topic, kind):
        self.node.create_subscription(kind, topic, self.heard[topic].append, 100)

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            self.processes.check()
            assert time.monotonic() < deadline, f"It never happened. {self.latest()}"
            meanwhile()
            time.sleep(0.03)
        return result

    def next(self, topic, fits=lambda _: True, meanwhile=lambda: None):
        """The first message from now on that fits."""
        start = len(self.heard[topic])
        return self.until(lambda: next(filter(fits, self.heard[topic][start:]), None), meanwhile)

    def call(self, kind, name, request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        time.sleep(0.3)  # The server has to discover the client too.
        future = client.call_async(request)
        self.until(future.done)
        return future.result()

    def latest(self):
        last = {topic: str(heard[-1])[:500] for topic, heard in self.heard.items() if heard}
        return f"Last heard: {last}"


def every_second(action):
    """For `meanwhile`: at once, and then only in case a message was lost."""
    done_s = -math.inf

    def act():
        nonlocal done_s
        if time.monotonic() - done_s > 1:
            done_s = time.monotonic()
            action()

    return act


@contextmanager
def probing(folder):
    with (
        private_domain(),
        NodeProcesses(folder) as processes,
        spinning(lambda: rclpy.create_node("probe")) as node,
    ):
        yield Probe(node, processes)
