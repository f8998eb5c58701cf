"""The player node: a recording as the camera, a virtual pedal, and the clock."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import Field
from rclpy.serialization import serialize_message
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from surgatt_ros.control.loop import LOOSE_TIMEOUT_S, VirtualPedal
from surgatt_ros.data import topics
from surgatt_ros.data.frames.framing import masked
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import DEFAULT_FPS, Frame, Source, open_source
from surgatt_ros.errors import SurgattError
from surgatt_ros.msg import FovTarget
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE, BaseNode, choose_dds_profile
from surgatt_ros.nodes.common.hosting import interruptible, spinning
from surgatt_ros.nodes.common.images import keep_freed_memory, to_image_message
from surgatt_ros.nodes.common.parameters import MaskWatch
from surgatt_ros.nodes.launch.domains import is_private
from surgatt_ros.nodes.virtual.surgeon import Surgeon

_START_TIMEOUT_S = 300.0  # A first start converts the models, on however slow a computer.
_MAX_LATE_NS = 250_000_000  # Half of the default max_stamp_error_s.
_CONTROL_S = 0.002  # For the planner and the holder to answer a target.


class PlayerSettings(Playback):
    """The player's parameters."""

    input: str
    """A video, a folder of numbered frames, or a bag. Only images are taken from a bag."""
    topic: str = ""
    """The bag's camera, if it has several."""
    fps: float = Field(DEFAULT_FPS, gt=0)
    """Of numbered frames."""
    significant_bits: int = Field(16, ge=8, le=16)
    """How many of a 16-bit pixel's bits are filled. The launch file takes perception's."""
    pedal: bool = True
    """Whether to work the pedal. It is pressed only while the virtual arm is running."""
    loose_timeouts: bool = False
    """In a replay, whether control runs at 50 Hz with timeouts of 1 s, for a busy computer."""


class PlayerNode(BaseNode):
    """Spin it on a thread of its own, and `play` on another."""

    def __init__(self, settings: PlayerSettings | None = None) -> None:
        super().__init__("player")
        self.settings = settings = settings or self.read_settings(PlayerSettings)
        self._origin = (time.time_ns(), time.monotonic_ns())
        self._has_ended = False
        self.shown_ns = 0
        """When the latest frame was published."""
        self._images = self.create_publisher(Image, topics.RAW_IMAGE, NEWEST)
        self._watch = MaskWatch(self)
        self._answered = threading.Event()
        self.create_subscription(
            FovTarget, topics.TARGET, lambda _: self._answered.set(), NEWEST, raw=True
        )
        keep_freed_memory()
        self._ticks = self.create_publisher(Clock, "/clock", RELIABLE)
        self._reset = self.create_client(Trigger, topics.RESET_SERVICE)
        # Twice a control cycle, when the nodes run on it.
        tick_s = 0.02 if settings.rate == 1 else min(max(0.005 / settings.rate, 0.001), 0.05)
        self.create_timer(tick_s, self._tick, clock=self._steady_clock)
        if settings.pedal:
            timeout_s = LOOSE_TIMEOUT_S * max(settings.rate, 1)
            self._surgeon = Surgeon(self, lambda: self.now_ns() / 1e9, timeout_s=timeout_s)
            period_s = VirtualPedal.PERIOD_S / max(settings.rate, 1)
            self.create_timer(period_s, self._work_pedal, clock=self._steady_clock)

    def now_ns(self) -> int:
        """What `/clock` says. At rate 1 it is the wall clock, so that no node needs to listen."""
        if self.settings.rate == 1:
            return time.time_ns()
        return self._origin[0] + round((time.monotonic_ns() - self._origin[1]) * self.settings.rate)

    def at_wall_time(self, wall_ns: int) -> int:
        """What `/clock` said a moment ago."""
        if self.settings.rate == 1:
            return wall_ns
        return self.now_ns() - round((time.time_ns() - wall_ns) * self.settings.rate)

    def watchers(self) -> set[str]:
        """The nodes that subscribe to the frames."""
        found = self.get_subscriptions_info_by_topic(self._images.topic_name)
        return {subscription.node_name for subscription in found}

    def wait_until(self, is_ready: Callable[[], bool], stop: threading.Event) -> None:
        """Also until the masks are known. Raises SurgattError if that takes minutes."""
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not (is_ready() and self._watch.is_settled) and not stop.wait(0.1):
            if time.monotonic() > deadline:
                raise SurgattError(
                    "The nodes did not find each other. `surgatt doctor` may say why."
                )
        stop.wait(0.7)  # Discovery also has to reach the other ends.

    def play(self, source: Source, stop: threading.Event) -> Iterator[tuple[int, Frame, Header]]:
        """Publish each frame, masked, when it is due, and then yield it with its lap."""
        start_ns, last_lap = None, 0
        for lap, due_s, frame in self.settings.schedule(source):
            now_ns, due_ns = self.now_ns(), round(due_s * 1e9)
            # The stamps keep the recording's intervals, unless this computer has fallen behind.
            if start_ns is None or now_ns - (start_ns + due_ns) > _MAX_LATE_NS:
                start_ns = now_ns - due_ns
            stamp = Time(nanoseconds=start_ns + due_ns)
            header = Header(stamp=stamp.to_msg(), frame_id="camera")
            frame = frame._replace(image=masked(frame.image, self._watch.masks))
            message = serialize_message(to_image_message(frame.image, header))
            if stop.wait(max(0, stamp.nanoseconds - self.now_ns()) / 1e9 / self.settings.rate):
                return
            if lap != last_lap and self._reset.service_is_ready():
                self._reset.call_async(Trigger.Request())
            last_lap, self.shown_ns = lap, self.now_ns()
            self._answered.clear()
            self._images.publish(message)
            # Decoding the next frame, and recording this one, would take a core from perception.
            if self._answered.wait(0.5 / source.fps / self.settings.rate):
                time.sleep(_CONTROL_S)
            yield lap, frame, header
        self._has_ended = True  # Or the camera's silence would count as a fault.
        stop.wait(LOOSE_TIMEOUT_S / 2)  # The last frame's results are on their way.

    def _tick(self) -> None:
        if self._ticks.get_subscription_count():
            self._ticks.publish(Clock(clock=Time(nanoseconds=self.now_ns()).to_msg()))

    def _work_pedal(self) -> None:
        has_arm = ("virtual_arm", self.get_namespace()) in self.get_node_names_and_namespaces()
        self._surgeon.work_pedal(has_arm and not self._has_ended)


def main() -> None:
    """Play the input once, or in a loop until Ctrl-C."""
    try:
        if not is_private():
            raise SurgattError(
                "The player must not reach a real arm. Set ROS_DOMAIN_ID to an unused domain, and "
                "ROS_AUTOMATIC_DISCOVERY_RANGE to LOCALHOST, or use replay.launch.py."
            )
        choose_dds_profile()
        with interruptible() as stop, spinning(PlayerNode, sys.argv) as node:
            settings = node.settings
            path = Path(settings.input).expanduser()
            source = open_source(path, settings.fps, settings.topic, settings.significant_bits)
            next(settings.frames(source))
            node.wait_until(lambda: "perception" in node.watchers(), stop)
            frames = sum(1 for _ in node.play(source, stop))
            node.get_logger().info(f"Played {frames} frames.")
    except (SurgattError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
