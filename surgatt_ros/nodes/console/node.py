"""The console node. It publishes nothing but a stop, and reads nothing while no page is open.

After a freeze the process joins ROS anew, with a new node behind the same server. Fast DDS takes a
frozen process's shared-memory port for dead, and from then on each sender makes and deletes a port
of that name with every message. The thawed process opens its port again, but the lock that should
keep the senders off is deleted along with each port. So now and then one deletes the port that is
being listened to. No side notices, and whatever that sender sends is lost for good.
"""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Empty

from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds, seconds
from surgatt_ros.data.frames.streams import Shot
from surgatt_ros.errors import SurgattError
from surgatt_ros.msg import HolderStatus, Scene, Workflow
from surgatt_ros.nodes.common.base import RELIABLE, Health, run
from surgatt_ros.nodes.common.hosting import Beat
from surgatt_ros.nodes.common.images import keep_freed_memory
from surgatt_ros.nodes.common.viewer import ConsoleSettings, Input, ViewerNode
from surgatt_ros.nodes.console.panel import Panel
from surgatt_ros.nodes.console.pictures import Pairing, Picture
from surgatt_ros.nodes.console.scene_map import scene_map
from surgatt_ros.nodes.console.server import Server

_REPORTS = 50  # Every node of every arm reports on one topic, and all may do so at once.
_BEAT_S = 0.1  # A small part of _FROZEN_S.
_FROZEN_S = 0.65  # Fast DDS looks each second for a sign of life that is due each third of one.
_STOP_OWED_S = 5.0  # Time enough to find the planner again.


class _FrozenError(Exception):
    """It ends a node that may have gone deaf."""


class ConsoleNode(ViewerNode):
    """Feeds the pages of its server, and passes on their stop button."""

    def __init__(self, earlier: "ConsoleNode | None" = None) -> None:
        """It takes over the server, and so the open pages, of an `earlier` node."""
        super().__init__("console")
        settings = self.read_settings(ConsoleSettings)
        self.configure("console", settings.model_dump())
        cv2.setNumThreads(1)
        keep_freed_memory()
        self._stops: Any = self.create_publisher(Empty, topics.STOP, RELIABLE)
        self._panel = Panel(self.get_namespace())
        domain, namespace = os.environ.get("ROS_DOMAIN_ID") or 0, self.get_namespace()
        self._place = f"ROS domain {domain}, namespace {namespace}"
        self._stopping, self._has_stopped = threading.Lock(), False
        self._until_frozen = threading.Thread(target=_wait_for_freeze, daemon=True)
        self._until_frozen.start()
        self.beats.append(Beat(_BEAT_S, self._on_beat))
        self._server: Server
        self._closed_s: float
        if earlier:
            self._watch.continue_from(earlier._watch)
            self._panel.bands = earlier._panel.bands
            self._server, earlier._server.console = earlier._server, self
            if self._server.stop_pressed_s > earlier._closed_s - _STOP_OWED_S:
                self._server.stop_pressed_s = time.monotonic()  # However long joining has taken.
            self.get_logger().warning("The console was frozen, and has joined ROS again.")
        else:
            self._server = Server(self, settings.address, settings.port)
            self.get_logger().info(f"The live view is at {self._server.url}")
        self._pairing = Pairing(self._server.show)

    def health(self) -> Health:
        """With the page's address."""
        return *super().health()[:2], {"url": self._server.url}

    def close(self) -> None:
        """After a freeze, the server stays for the next node."""
        for number in (signal.SIGINT, signal.SIGTERM):  # `run` heeds them no longer.
            signal.signal(number, signal.default_int_handler)
        with self._stopping:
            self._stops, self._closed_s = None, time.monotonic()
        if self._until_frozen.is_alive():
            self._server.close()

    def wanted(self) -> Iterator[Input]:
        """Nothing, unless a page is open."""
        if self._server.is_watched:
            heatmaps = self.count_publishers(self.resolve_topic_name(topics.HEATMAP))
            self._pairing.has_heatmaps = heatmaps > 0
            yield from self.captions() + self.pictures()
            yield Input(topics.HOLDER_STATUS, HolderStatus, depth=1)
            yield Input(topics.SCENE, Scene, depth=1)
            yield Input(topics.WORKFLOW, Workflow, depth=1)
            yield Input(topics.DIAGNOSTICS, DiagnosticArray, depth=_REPORTS)

    def on_shot(self, shot: Shot, frame_id: str) -> None:
        """It waits for its results."""
        self._pairing.on_shot(shot)

    def on_message(self, role: str, message: Any) -> None:
        """A result goes to its frame, and all else to the panel."""
        now_s = time.monotonic()
        if role == topics.TARGET:
            self._panel.on_target(message.frame_repeated, now_s)
        elif role == topics.COMMAND:
            stamp_s, source_s = seconds(message.header.stamp), seconds(message.source_stamp)
            self._panel.on_command(stamp_s, source_s, now_s)
        elif role == topics.WORKFLOW:
            self._panel.on_workflow(message, now_s)
        elif role == topics.INTENT:
            self._panel.on_intention(message, now_s)
        elif role == topics.DIAGNOSTICS:
            for report in message.status:
                self._panel.on_report(report, now_s)
        if role in (topics.TARGET, topics.HEATMAP, topics.INSTRUMENTS):
            self._pairing.on_result(role, nanoseconds(message.header.stamp), message)
        else:
            super().on_message(role, message)

    # The server calls these three, on its own threads.

    def read_panel(self) -> dict[str, Any]:
        """What the page says beside the picture."""
        roles = (topics.STATUS, topics.HOLDER_STATUS, topics.INTENT, topics.SCENE)
        planner, holder, intent, scene = map(self.latest().get, roles)
        panel = self._panel.read(planner, holder, intent, self.values, time.monotonic())
        order = scene.order.replace("_", " ") if scene else ""
        return panel | {"place": self._place, "order": order, "map": scene_map(planner, scene)}

    def draw(self, picture: Picture) -> bytes | None:
        """The picture as a JPEG, or None if it cannot be drawn."""
        try:
            jpeg = picture.jpeg(self.latest())
        except (SurgattError, ValueError, OverflowError, cv2.error) as error:
            self.problem = f"There is no overlay. {error}"
            return None
        self.problem = ""
        return jpeg

    def stop(self) -> bool:
        """Publish a stop. Returns whether anything listens."""
        with self._stopping:
            if not self._stops:
                return False
            self._has_stopped = self._stops.get_subscription_count() > 0
            self._stops.publish(Empty())
            self.get_logger().warning("The stop button was pressed.")
            return self._has_stopped

    def _on_beat(self) -> None:
        if not self._until_frozen.is_alive():
            raise _FrozenError
        # A stop that found nobody, or went out through the earlier node, is sent again.
        is_recent = time.monotonic() - self._server.stop_pressed_s < _STOP_OWED_S
        if is_recent and not self._has_stopped and self._stops.get_subscription_count():
            self.stop()


def _wait_for_freeze() -> None:
    """On a thread of its own, since a slow callback is no freeze."""
    before_s = time.monotonic()
    while (now_s := time.monotonic()) - before_s < _FROZEN_S:
        before_s = now_s
        time.sleep(_BEAT_S)
    time.sleep(2 * _BEAT_S)  # A signal that came during the freeze is heeded first.


def main() -> None:
    """The executable `console_node`."""
    node: ConsoleNode | None = None

    def next_node() -> ConsoleNode:
        nonlocal node
        return (node := ConsoleNode(node))

    with suppress(KeyboardInterrupt):
        while True:
            with suppress(_FrozenError):
                return run(next_node)
            gc.unfreeze()  # Or the earlier node's executor would keep its place in DDS.
            gc.collect()
