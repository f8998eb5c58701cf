"""Times the live view in Chromium, beside every node and a moving virtual arm, at 854x480.

python benchmarks/console.py [VIDEO] [--seconds N] [--stops N] [--loose-timeouts]

Each frame has its number drawn into it, which the page reads back from its own pixels.
"""

import argparse
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path

import numpy as np
from browser import new_page
from live import RESTLESS, ROBOT, VISION, there_and_back
from speed import load_frames
from std_msgs.msg import Bool
from surgatt_ros.msg import FovTarget, HolderStatus, PlannerStatus
from tabulate import tabulate

from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds, seconds
from surgatt_ros.data.frames.sources import Frame, Source
from surgatt_ros.nodes.common.base import EVERY, RELIABLE, take
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.launch.processes import NodeProcesses, start_view
from surgatt_ros.nodes.launch.setups import replay_graph
from surgatt_ros.nodes.virtual.player import PlayerNode, PlayerSettings

FPS, BITS, BIT_PX = 25, 16, 8
IDLE_S, PATIENCE_S = 5, 120
# The second animation frame begins when the one that holds the picture has been drawn.
READ_BACK = f"""
window.shown = [];
const strip = new OffscreenCanvas({BITS}, 1).getContext("2d", {{willReadFrequently: true}});
addEventListener("picture", ({{target}}) => {{
  strip.drawImage(target, 0, target.height - {BIT_PX // 2}, {BITS * BIT_PX}, 1, 0, 0, {BITS}, 1);
  const green = strip.getImageData(0, 0, {BITS}, 1).data.filter((_, index) => index % 4 === 1);
  const number = green.reduce((sum, level, bit) => sum + ((level > 127) << bit), 0);
  requestAnimationFrame(() => requestAnimationFrame(() => shown.push([number, Date.now() / 1e3])));
}}, true);
"""


def numbered(frames):
    def play(_=0.0):
        for number, image in zip(count(), cycle(frames)):
            image, bits = image.copy(), number >> np.arange(BITS) & 1
            image[-BIT_PX:, : BITS * BIT_PX] = 255 * bits.repeat(BIT_PX)[:, None]
            yield Frame(number, number / FPS, image)

    return Source(None, FPS, play)


class Theatre(PlayerNode):
    """The camera, and a pedal that presses again after a stop."""

    def __init__(self):
        super().__init__(PlayerSettings(input="", pedal=False))
        self.is_pressed, self.stamps_ns, self.targets_s = False, {}, {}
        self.statuses = {PlannerStatus: [], HolderStatus: []}
        pedal = self.create_publisher(Bool, topics.PEDAL, RELIABLE)
        self.every(0.05, lambda: pedal.publish(Bool(data=self.is_pressed)))
        for kind, topic in ((PlannerStatus, topics.STATUS), (HolderStatus, topics.HOLDER_STATUS)):
            self.create_subscription(kind, topic, self.statuses[kind].append, EVERY)
        self._targets = self.create_subscription(FovTarget, topics.TARGET, lambda _: None, EVERY)
        self.stop_waking_for(self._targets)

    def film(self, source, done):
        for _, frame, header in self.play(source, done):
            self.stamps_ns[frame.number] = nanoseconds(header.stamp)
            for target, info in iter(lambda: take(self._targets), None):
                self.targets_s[nanoseconds(target.header.stamp)] = info["source_timestamp"] / 1e9

    def press(self):
        """Until the holder has the arm."""
        for _ in range(PATIENCE_S):
            for self.is_pressed in (False, True):
                time.sleep(0.6)
            if self.is_moving():
                return
        raise SystemExit(f"The arm does not start: {self.statuses[PlannerStatus][-1].reason}")

    def is_moving(self):
        return any(s.state == s.ACTIVE for s in self.statuses[HolderStatus][-1:])

    def fault_s(self, kind, since_s):
        """When that node said that it had latched."""
        recent = (s for s in self.statuses[kind][-200:] if seconds(s.header.stamp) > since_s)
        return next((seconds(s.header.stamp) for s in recent if s.state == s.FAULT), np.inf)


def cpu_percent(processes, for_s):
    before = processes.cpu_s()["console"]
    time.sleep(for_s)
    return 100 * (processes.cpu_s()["console"] - before) / for_s


def time_stops(page, theatre, stops):
    """From before the browser is told of the press, until both nodes have latched."""
    page.hover("#stop")
    for _ in range(stops):
        theatre.press()
        pressed_s = time.time()
        page.mouse.down()
        page.mouse.up()
        time.sleep(1)
        yield max(theatre.fault_s(kind, pressed_s) for kind in theatre.statuses) - pressed_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="default: simulated frames")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--stops", type=int, default=15)
    parser.add_argument("--loose-timeouts", action="store_true", help="for a busy computer")
    arguments = parser.parse_args()
    source, done = (
        numbered(there_and_back(load_frames(arguments.video, count=100))),
        threading.Event(),
    )
    with ExitStack() as stack:
        page = stack.enter_context(new_page())
        stack.enter_context(private_domain())
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = stack.enter_context(NodeProcesses(logs))
        address = start_view(processes, {})
        graph = replay_graph(ROBOT, VISION | {"planner": RESTLESS}, loose=arguments.loose_timeouts)
        for name, parameters in graph.nodes.items():
            processes.start(name, parameters)
        theatre = stack.enter_context(spinning(Theatre))
        (camera := threading.Thread(target=theatre.film, args=(source, done))).start()
        stack.callback(camera.join)
        stack.callback(done.set)
        while not theatre.targets_s:
            processes.check()
            time.sleep(0.1)
        theatre.press()
        idle = cpu_percent(processes, IDLE_S)
        page.add_init_script(READ_BACK)
        page.goto(address)
        page.wait_for_selector("#view:not(.stale)")
        time.sleep(1)
        theatre.press()
        page.evaluate("shown.length = 0")
        watched = cpu_percent(processes, arguments.seconds)
        shown = page.evaluate("shown")
        stops_s = list(time_stops(page, theatre, arguments.stops))
    made_s = {n: theatre.targets_s.get(stamp_ns) for n, stamp_ns in theatre.stamps_ns.items()}
    delays_s = [at_s - made_s[number] for number, at_s in shown if made_s.get(number)]
    rows = [
        [name, len(values), *np.percentile(values, (50, 95, 100)) * 1e3]
        for name, values in (("target to picture", delays_s), ("stop to fault", stops_s))
    ]
    print(tabulate(rows, ["ms", "count", "p50", "p95", "most"], floatfmt=".0f"))
    print(
        f"\nThe page showed {len(shown) / arguments.seconds:.1f} pictures a second, "
        f"{len(shown) - len(delays_s)} of them without a target.\n"
        f"The console took {watched:.1f} % of a core, and {idle:.1f} % with no page open."
    )


if __name__ == "__main__":
    main()
