"""Every node as a process, on the shipped timeouts and on a clock that waits for the slowest."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rendering import render
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Bool, Float64MultiArray, Header
from surgatt_ros.msg import FovTarget, HolderCommand, HolderStatus, PlannerStatus

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.virtual_arm import Joints, trocar_for
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.topics import VIRTUAL_SETPOINTS
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message

ROBOT = Robot("lbr_med7")
TROCAR = trocar_for(ROBOT, ROBOT.home)
_WIDTHS_A_RADIAN = 1.8
# Without them, the model takes the smooth drawing for the inside of a trocar.
_BLOTCHES = cv2.resize(np.random.default_rng(0).uniform(0.5, 1, (12, 20)), (320, 180))
PLANNER, HOLDER, JOINTS = "planner/status", "holder/status", "joint_states"
ARM = {"robot": "lbr_med7", "trocar_m": TROCAR.tolist()}
ARM["pivot_axis"] = ROBOT.tip(ROBOT.home).shaft.tolist()
ARM |= Joints.of_kind("realistic", ROBOT).parameters(ROBOT)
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
    "holder": {**ARM, "output_topic": VIRTUAL_SETPOINTS},
    "virtual_arm": {},
    "intent": {},
}
# The clock runs no further ahead of each node's last message than this. It allows for one
# skipped call, which rclpy's timers make now and then.
VOICES = {
    "virtual_arm": (JOINTS, JointState, 0.025),
    "planner": ("holder/command", HolderCommand, 0.025),
    "holder": (HOLDER, HolderStatus, 0.065),
    "pedal": ("planner/enable", Bool, 0.105),
    "perception": ("attention/target", FovTarget, 0.12),
}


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
    """This process is the clock and the camera."""

    def __init__(self, probe):
        self.probe, self.running, node = probe, probe.processes.running, probe.node
        self.camera, self.time_s, self.absent = "live", 100.0, set()
        self._heard_s, self._ticks, self._frames, self._stalls = {}, 0, itertools.count(), 0
        self.setpoints, self._is_ending = [], False
        for topic, kind in ((PLANNER, PlannerStatus), ("/diagnostics", DiagnosticArray)):
            probe.listen(topic, kind)
        for name, (topic, kind, _) in VOICES.items():
            if topic in (JOINTS, HOLDER):
                probe.listen(topic, kind)
            node.create_subscription(kind, topic, lambda _, n=name: self._hear(n), 10, raw=True)
        node.create_subscription(Float64MultiArray, VIRTUAL_SETPOINTS, self._on_setpoint, 100)
        self._images = node.create_publisher(Image, "image", 1)
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._hand = node.create_publisher(Float64MultiArray, VIRTUAL_SETPOINTS, 1)
        node.create_timer(0.005, self._tick)

    def _hear(self, name):
        self._heard_s[name] = self.time_s

    def _on_setpoint(self, message):
        self.setpoints.append((self.time_s, np.array(message.data)))

    def _tick(self):
        awaited = {name: s for name, s in self._heard_s.copy().items() if name not in self.absent}
        in_step = all(self.time_s - s < VOICES[name][2] for name, s in awaited.items())
        if (in_step or self._stalls > 1000) and not self._is_ending:
            self._ticks, self._stalls = self._ticks + 1, 0
            self.time_s = 100 + self._ticks / 100
        else:
            self._stalls += 1
        if self._stalls % 40 == 0:  # Again after a while, in case a message was lost.
            header = to_header(self.time_s)
            self._clock.publish(Clock(clock=header.stamp))
            if self._stalls or self._ticks % 8 == 0:
                heard = self.probe.heard[JOINTS]
                joints = heard[-1].position if heard else ROBOT.home
                if len(joints) != len(ROBOT.home) or not np.isfinite(joints).all():
                    joints = ROBOT.home  # A test's own wrong message.
                image = CAMERAS[self.camera](joints, self.time_s, next(self._frames))
                header = Header() if self.camera == "unstamped" else header
                self._images.publish(to_image_message(image, header))

    def wait(self, seconds):
        end_s = self.time_s + seconds
        self.probe.until(lambda: self.time_s >= end_s)

    def start(self, name, *arguments):
        self._heard_s.pop(name, None)
        self.absent.discard(name)
        if name == "pedal":
            command = [sys.executable, Path(__file__).parent / "nodes" / "pedal.py"]
            self.running[name] = subprocess.Popen(
                [*command, "--ros-args", "-p", "use_sim_time:=true"]
            )
        else:
            self.probe.processes.start(name, PARAMETERS[name] | {"use_sim_time": True}, arguments)

    def end(self, name, number=signal.SIGKILL):
        """The clock waits: on a busy computer the intent node's idle thread is slow to die."""
        self.absent.add(name)
        process, self._is_ending = self.running.pop(name), True
        process.send_signal(number)
        process.wait()
        self._is_ending = False

    def freeze(self, name):
        self.absent.add(name)
        self.running[name].send_signal(signal.SIGSTOP)

    def thaw(self, name):
        self._heard_s.pop(name, None)
        self.absent.discard(name)
        self.running[name].send_signal(signal.SIGCONT)

    def hear_from_all(self):
        self.probe.until(lambda: self._heard_s.keys() >= VOICES.keys())

    def status(self, topic, state, reason=None):
        return self.probe.next(
            topic, lambda m: m.state == state and reason in (None, m.reason_code)
        )

    def release(self):
        self.running["pedal"].send_signal(signal.SIGUSR1)
        self.wait(0.6)

    def move(self):
        """Guide the arm home, and press the pedal until the scope is moving."""
        self.camera = "live"
        for name in {*PARAMETERS, "pedal"} - set(self.running):
            self.start(name)
        self.hear_from_all()
        self.release()
        for _ in range(3):
            self._hand.publish(Float64MultiArray(data=ROBOT.home.tolist()))
            self.wait(0.25)
        self.probe.until(self.is_moving, self.press)

    def press(self):
        if self.probe.heard[PLANNER][-1].state in (PlannerStatus.DISABLED, PlannerStatus.FAULT):
            for number in (signal.SIGUSR1, signal.SIGUSR2):
                self.running["pedal"].send_signal(number)
                self.wait(0.25)

    def travel_m(self, last_s):
        """Of the tip, by its setpoints, which have no noise."""
        start_s = self.time_s - last_s
        recent = itertools.takewhile(lambda sent: sent[0] >= start_s, self.setpoints[::-1])
        positions = [ROBOT.tip(joints).position for _, joints in recent] or [np.zeros(3)]
        return np.linalg.norm(np.ptp(positions, axis=0))

    def is_moving(self):
        is_tracking = self.probe.heard[PLANNER][-1].state == PlannerStatus.TRACKING
        return is_tracking and self.travel_m(0.2) > 1e-3

    def assert_at_rest(self, since_s):
        self.probe.until(lambda: self.travel_m(0.5) < 1e-6)
        recent = itertools.takewhile(
            lambda m: seconds(m.header.stamp) >= since_s, self.probe.heard[JOINTS][::-1]
        )
        assert max(ROBOT.tip(np.array(m.position)).rcm_error(TROCAR) for m in recent) < 1e-3
