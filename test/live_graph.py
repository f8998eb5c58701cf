"""The nodes as processes, on the shipped timeouts and on a clock that the test itself steps.

A tick publishes the joints and the pedal before the time, and ends only when the planner and the
holder have each said that their cycle at that time is over. Fast DDS has put a message in every
reader's queue when `publish` returns, so no cycle finds an input late, however busy the computer.
"""

import itertools
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from probing import PATIENCE_S
from rendering import render
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Float64, Float64MultiArray
from surgatt_ros.msg import FovTarget, HolderStatus, PlannerStatus

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import Joints, VirtualArm, arm_parameters, trocar_for
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message

ROBOT = Robot("lbr_med7")
TROCAR = trocar_for(ROBOT, ROBOT.home)
_WIDTHS_A_RADIAN = 1.8
# Without them, or with coarser ones, the model at times takes the drawing for a trocar's inside.
_BLOTCHES = cv2.resize(np.random.default_rng(0).uniform(0.4, 1, (45, 80)), (320, 180))
PLANNER, HOLDER, JOINTS = topics.STATUS, topics.HOLDER_STATUS, topics.JOINTS
ARM = arm_parameters("lbr_med7")
# The image is drawn, so any best guess is made to count, and is never quite centred.
PARAMETERS = {
    "perception": {"valid_confidence": 0.0, "threads": 1},
    "planner": {
        **ARM,
        "field_of_view_deg": 70.0,
        "min_confidence": 0.0,
        "start_error": 0.002,
        "stop_error": 0.001,
        "max_pivot_speed_rad_s": 0.08,
        "max_pivot_rad": 1.2,
    },
    "holder": ARM,
    "intent": {},
}
TICK_S, TICKS_A_PEDAL, TICKS_A_FRAME = 0.01, 5, 8
LEAD_S = {"planner": 0.0, "holder": 0.0, "perception": 0.12}
"""How far the clock may be ahead of a node's last cycle, or of the last frame that it answered."""
ONLY_ONE = (topics.COMMAND, HOLDER, topics.PEDAL, topics.TARGET)


def live(joints, time_s, seed):
    """The tissue answers the arm. The instrument circles, and always keeps ahead of the scope."""
    turned = ROBOT.tip(np.array(joints)).shaft @ ROBOT.tip(ROBOT.home).rotation[:, :2]
    tip = 0.7 + 0.05 * np.sin(3 * time_s), 0.4 + 0.09 * np.cos(3 * time_s)
    shift = -turned * _WIDTHS_A_RADIAN
    light = np.roll(_BLOTCHES, (shift * 320).round().astype(int), (1, 0))
    return (render(tip, seed=seed, shift=shift) * light[..., None]).astype(np.uint8)


CAMERAS = {
    "live": live,
    "unstamped": live,
    "black": lambda *_: np.zeros((180, 320, 3), np.uint8),
    "frozen": lambda *_: render(),
    "frozen with noise": lambda _joints, _time_s, seed: render(seed=seed),
}


class Graph:
    """This process is the clock, the camera, the arm and the pedal. Time passes only in `tick`."""

    def __init__(self, probe, folder):
        self.probe, self.running, self._folder = probe, probe.processes.running, folder
        self.arm = VirtualArm(ROBOT.home, Joints.of_kind("realistic", ROBOT))
        self.camera, self.is_pressed, self.is_blocked = "live", True, False
        self.absent = set()
        """What is not waited for, and the arm or the pedal while it is silent."""
        self._ticks, self._frames = 0, itertools.count()
        self._done_s, self._news = {}, threading.Event()
        self._readings, self._tips = [], []
        node = probe.node
        probe.listen(PLANNER, PlannerStatus)
        probe.listen(HOLDER, HolderStatus)
        probe.listen(topics.DIAGNOSTICS, DiagnosticArray)
        for name in ("planner", "holder"):
            node.create_subscription(Float64, f"{name}/cycled", partial(self._on_cycle, name), 10)
        node.create_subscription(FovTarget, topics.TARGET, self._on_target, 10)
        node.create_subscription(Float64MultiArray, topics.SETPOINTS, self._on_setpoint, 10)
        self._joints = node.create_publisher(JointState, JOINTS, 1)
        self._images = node.create_publisher(Image, topics.RAW_IMAGE, 1)
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._pedal = None

    @property
    def time_s(self):
        return 100 + self._ticks * TICK_S

    def _on_cycle(self, name, message):
        self._done_s[name] = message.data
        self._news.set()

    def _on_target(self, message):
        """A frame's name is its time, since a test may take away its stamp."""
        if message.header.frame_id:
            self._done_s["perception"] = float(message.header.frame_id)
            self._news.set()

    def _on_setpoint(self, message):
        joints = np.array(message.data)
        self._tips.append((self.time_s, ROBOT.tip(joints).position))
        if not self.is_blocked:
            self.arm.setpoint = joints

    def tick(self, meanwhile=lambda: None):
        """What `meanwhile` publishes is the newest that the nodes have in their cycle."""
        self._ticks += 1
        self.arm.advance(TICK_S)
        self._readings.append((self.time_s, joints := self.arm.read()))
        header = to_header(self.time_s)
        if "arm" not in self.absent:
            state = JointState(header=header, name=ROBOT.joint_names, position=joints.tolist())
            self._joints.publish(state)
        if "pedal" not in self.absent and self._ticks % TICKS_A_PEDAL == 0:
            self._pedal.publish(Bool(data=self.is_pressed))
        meanwhile()
        self._clock.publish(Clock(clock=header.stamp))
        if self._ticks % TICKS_A_FRAME == 0:
            self._film()
        deadline = time.monotonic() + PATIENCE_S
        while behind := self._behind():
            assert time.monotonic() < deadline, f"No answer came from {behind}."
            if not self._news.wait(0.5):  # A node that has just thawed may have missed them.
                self.probe.processes.check()
                self._clock.publish(Clock(clock=header.stamp))
                if "perception" in behind:
                    self._film()
            self._news.clear()

    def _behind(self):
        done_s = {name: s for name, s in self._done_s.copy().items() if name not in self.absent}
        return [name for name, s in done_s.items() if self.time_s - s > LEAD_S[name] + TICK_S / 2]

    def _film(self):
        image = CAMERAS[self.camera](self.arm.joints, self.time_s, next(self._frames))
        header = to_header(0 if self.camera == "unstamped" else self.time_s, str(self.time_s))
        self._images.publish(to_image_message(image, header))

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline, f"It never happened. {self.probe.latest()}"
            self.tick(meanwhile)
        return result

    def next(self, topic, fits, meanwhile=lambda: None):
        """The first message from now on that fits."""
        heard = self.probe.heard[topic]
        start = len(heard)
        return self.until(lambda: next(filter(fits, heard[start:]), None), meanwhile)

    def status(self, topic, state, reason=None):
        return self.next(topic, lambda m: m.state == state and reason in (None, m.reason_code))

    def wait(self, seconds, meanwhile=lambda: None):
        for _ in range(round(seconds / TICK_S)):
            self.tick(meanwhile)
        self.probe.processes.check()

    def start(self, name):
        self._done_s.pop(name, None)
        self.absent.discard(name)
        if name == "pedal":
            self._pedal = self.probe.node.create_publisher(Bool, topics.PEDAL, 1)
            return
        parameters = PARAMETERS[name] | {"use_sim_time": True}
        if name not in ("planner", "holder"):
            self.probe.processes.start(name, parameters)
            return
        path = self._folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        command = [sys.executable, Path(__file__).parent / "nodes" / "in_step.py", name]
        command += ["--ros-args", "--params-file", path, "--disable-external-lib-logs"]
        with (self._folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self, name):
        self.absent.add(name)
        if name == "pedal":
            self.probe.node.destroy_publisher(self._pedal)
            self._pedal = None
        else:
            self.running[name].kill()
            self.running.pop(name).wait()

    def freeze(self, name):
        self.absent.add(name)
        if name in self.running:
            self.running[name].send_signal(signal.SIGSTOP)

    def thaw(self, name):
        """Nothing is sent until it runs again: Fast DDS could delete the port that it reopens."""
        self._done_s.pop(name, None)
        self.absent.discard(name)
        if name in self.running:
            self.running[name].send_signal(signal.SIGCONT)
            self.report(name)

    def report(self, name):
        """A node's next diagnostics, which come even while the clock stands still."""
        return self.probe.next(topics.DIAGNOSTICS, lambda m: m.status[0].name == name).status[0]

    def hear_from_all(self):
        """The clock goes slowly meanwhile, which leaves the processor to a node that starts."""
        self.probe.until(lambda: self._done_s.keys() >= LEAD_S.keys(), self.tick)

    def release(self):
        self.is_pressed = False
        self.wait(0.1)
        self.until(lambda: not self._tips or self._tips[-1][0] < self.time_s - 0.05)

    def move(self):
        """Guide the arm home, and press the pedal until the scope is moving."""
        self.camera, self.is_blocked = "live", False
        if not self._pedal:
            self.start("pedal")
        for name in PARAMETERS.keys() - self.running.keys():
            self.start(name)
        self.hear_from_all()
        count = self.probe.node.count_publishers  # One that was killed counts for five seconds.
        self.probe.until(lambda: all(count(f"/{topic}") == 1 for topic in ONLY_ONE))
        self.release()
        self.arm.setpoint = ROBOT.home
        self.wait(0.7)
        self.press_until(self.is_moving)

    def press_until(self, condition):
        off = (PlannerStatus.DISABLED, PlannerStatus.FAULT)
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"No press helped. {self.probe.latest()}"
            self.until(lambda: condition() or self.probe.heard[PLANNER][-1].state in off)
            if not condition():
                self.press()

    def press(self):
        for self.is_pressed in (False, True):
            self.wait(0.1)

    def travel_m(self, last_s):
        """Of the tip, by its setpoints, which have no noise."""
        start_s = self.time_s - last_s
        recent = itertools.takewhile(lambda sent: sent[0] >= start_s, reversed(self._tips))
        return np.linalg.norm(np.ptp([tip for _, tip in recent] or [np.zeros(3)], axis=0))

    def is_moving(self):
        is_tracking = self.probe.heard[PLANNER][-1].state == PlannerStatus.TRACKING
        return is_tracking and self.travel_m(0.2) > 1e-3

    def assert_at_rest(self, since_s):
        """And on the trocar, all the time since then."""
        self.until(lambda: self.travel_m(0.5) < 1e-6)
        recent = itertools.takewhile(lambda read: read[0] >= since_s, reversed(self._readings))
        assert max(ROBOT.tip(joints).rcm_error(TROCAR) for _, joints in recent) < 1e-3
