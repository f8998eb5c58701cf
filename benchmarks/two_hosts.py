"""The closed loop across a lossy link, which is then cut and restored. It prints JSON.

Each host is a network namespace with its own name and shared memory, and the link is a pair of TAP
devices. The robot's host has the planner, the holder, a virtual arm and the pedal. The camera's has
perception and MuJoCo, whose arm stands in for the mechanical link by copying the setpoints.
"""

import argparse
import fcntl
import json
import math
import os
import random
import select
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from surgatt_ros.msg import FovTarget, PlannerStatus

from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics
from surgatt_ros.data.files.resources import share
from surgatt_ros.nodes.common.base import EVERY, RELIABLE
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import DDS_PROFILE
from surgatt_ros.nodes.launch.processes import NodeProcesses
from surgatt_ros.nodes.launch.setups import loosened, simulation_graph
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.simulation import SceneSettings

ISOLATE = ["unshare", "--user", "--map-root-user", "--net", "--mount", "--uts"]
ADDRESSES = {"robot": "192.0.2.1/24", "camera": "192.0.2.2/24"}
TUNSETIFF, IFF_TAP_NO_PI = 0x400454CA, 0x1002
CUT_S = 8  # Longer than the profile's lease, so the hosts have to find each other again.
PATIENCE_S = 180


class Link:
    """Carries frames between the two devices, and loses a share of them."""

    def __init__(self, loss):
        self.loss, self.counts = loss, Counter()
        self._ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in ADDRESSES]
        for end, name in zip(self._ends, ADDRESSES, strict=True):
            fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TAP_NO_PI))

    def carry(self):
        rng = random.Random(0)
        with suppress(OSError):  # A host has ended, and its device with it.
            while True:
                for end in select.select(self._ends, [], [])[0]:
                    frame, is_lost = os.read(end, 2**16), rng.random() < self.loss
                    self.counts.update(frames=1, lost=int(is_lost), bytes=len(frame))
                    if not is_lost:
                        os.write(self._ends[end == self._ends[0]], frame)


class Operator(Node):
    """Works the pedal as it is told, and watches."""

    def __init__(self, robot):
        super().__init__("operator")
        self.pressed, self.heard, self._robot = False, {}, robot
        pedal = self.create_publisher(Bool, topics.PEDAL, RELIABLE)
        self.create_timer(0.05, lambda: pedal.publish(Bool(data=self.pressed)))
        kinds = {topics.STATUS: PlannerStatus, topics.JOINTS: JointState}
        for topic, kind in (kinds | {topics.TARGET: FovTarget, "truth": FovTarget}).items():
            log = self.heard[topic] = []
            self.create_subscription(
                kind, topic, lambda m, log=log: log.append((time.monotonic(), m)), EVERY
            )

    def since(self, topic, start_s):
        return [(at_s, message) for at_s, message in self.heard[topic][:] if at_s >= start_s]

    def tips(self, start_s):
        recent = self.since(topics.JOINTS, start_s)
        return [(at_s, self._robot.tip(np.array(m.position))) for at_s, m in recent]

    def travel_mm(self, start_s):
        places = [tip.position for _, tip in self.tips(start_s)] or [np.zeros(3)]
        return 1e3 * float(np.linalg.norm(np.ptp(places, axis=0)))


def become(host):
    socket.sethostname(host)
    for command in (
        "mount -t tmpfs tmpfs /dev/shm",
        "ip link set lo up",
        f"ip address add {ADDRESSES[host]} dev {host}",
        f"ip link set {host} up",
        f"ip route add 224.0.0.0/4 dev {host}",
    ):
        subprocess.run(command.split(), check=True)


def camera_host(processes, robot):
    """It takes each step when the robot's host writes a line, and ends when that one does."""
    print(flush=True)
    input()
    become("camera")
    print(flush=True)
    remaps = {
        topics.SETPOINTS: topics.VIRTUAL_SETPOINTS,
        topics.JOINTS: "copy",
        topics.TARGET: "truth",
        topics.OBSERVATION: "true_observation",
    }
    arguments = [word for pair in remaps.items() for word in ("-r", ":=".join(pair))]
    processes.start("perception", {"threads": 1})
    processes.start(
        "simulator",
        {"pedal": False, "ground_truth": True, "seed": 101, "arm": "ideal", "robot": robot},
        arguments,
    )
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        processes.check()


def robot_host(processes, arguments):
    link, scene = Link(arguments.loss), SceneSettings(robot=arguments.robot).scene()
    command = [ISOLATE[0], *ISOLATE[3:], sys.executable, *sys.argv, "--host=camera"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as camera:
        camera.stdout.readline()
        subprocess.run(["ip", "link", "set", "camera", "netns", str(camera.pid)], check=True)
        become("robot")
        os.write(camera.stdin.fileno(), b"\n")
        camera.stdout.readline()
        threading.Thread(target=link.carry, daemon=True).start()
        nodes = loosened(simulation_graph({"robot": arguments.robot, "arm": "ideal"}, {})).nodes
        processes.start(
            "planner",
            nodes["planner"] | {"target_timeout_s": arguments.timeout, "assistant": False},
        )
        processes.start("holder", nodes["holder"] | {"output_topic": topics.VIRTUAL_SETPOINTS})
        processes.start("virtual_arm", {"rate_hz": 50.0, "arm": "ideal", "robot": arguments.robot})

        def until(condition):
            deadline = time.monotonic() + PATIENCE_S
            while not condition():
                processes.check()
                if camera.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"It never got on. The planner: {operator.heard[topics.STATUS][-1:]}")
                time.sleep(0.05)

        with spinning(lambda: Operator(scene.robot)) as operator:
            results = track(operator, link, until, arguments.seconds) | cut(operator, link, until)
            results["rcm_error_max_mm"] = 1e3 * max(
                tip.rcm_error(scene.trocar) for _, tip in operator.tips(0)
            )
            doctor = [sys.executable, "-m", "surgatt_ros.cli.main", "doctor", "--live"]
            found = subprocess.run(doctor, capture_output=True, text=True).stdout
            results["doctor"] = [line for line in found.splitlines() if "camera" in line]
    print(json.dumps(results, indent=2))


def track(operator, link, until, seconds):
    # Press when the hook, which the scenario has been moving all along, passes through the view.
    def is_hook_in_the_middle():
        recent = operator.since(topics.TARGET, time.monotonic() - 0.3)
        return recent and all(m.valid and abs(m.box_x - 0.5) < 0.25 for _, m in recent)

    until(lambda: len(operator.heard[topics.TARGET]) > 50 and operator.heard[topics.STATUS])
    until(is_hook_in_the_middle)
    operator.pressed, start_s = True, time.monotonic()
    link.counts.clear()
    time.sleep(seconds)
    truths = [m for _, m in operator.since("truth", start_s)]
    aspect = optics.WIDTH / optics.HEIGHT
    errors = [math.hypot(m.x - 0.5, (m.y - 0.5) / aspect) if m.valid else 1 for m in truths]
    statuses = [m for _, m in operator.since(topics.STATUS, start_s)]
    return {
        "lost_fraction": link.counts["lost"] / link.counts["frames"],
        "link_kB_s": link.counts["bytes"] / seconds / 1e3,
        "targets_a_second": len(operator.since(topics.TARGET, start_s)) / seconds,
        "in_view_fraction": float(np.mean([m.valid for m in truths])),
        "centred_fraction": float(np.mean(np.array(errors) < optics.CIRCLE_RADIUS / 2)),
        "travel_mm": operator.travel_mm(start_s),
        "faults": sorted({m.reason for m in statuses if m.state == m.FAULT}),
    }


def cut(operator, link, until):
    until(lambda: operator.travel_mm(time.monotonic() - 0.2) > 1)
    loss, link.loss, cut_s = link.loss, 1, time.monotonic()
    time.sleep(CUT_S)
    link.loss, back_s = loss, time.monotonic()
    tips = operator.tips(cut_s)
    moving = [at_s for at_s, tip in tips if math.dist(tip.position, tips[-1][1].position) > 1e-4]
    until(lambda: len(operator.since(topics.TARGET, back_s)) > 50)
    status = operator.heard[topics.STATUS][-1][1]
    return {
        "at_rest_after_cut_s": max(moving, default=cut_s) - cut_s,
        "travel_after_return_mm": operator.travel_mm(back_s),
        "latched": status.state == status.FAULT and Reason(status.reason_code).name,
        "reason": status.reason,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loss", type=float, default=0.05)
    parser.add_argument("--robot", default="lbr_med7")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--timeout", type=float, default=0.3, help="the planner's target_timeout_s")
    parser.add_argument("--host", choices=ADDRESSES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.host:
        os.environ[DDS_PROFILE] = str(share() / "config" / "fastdds_two_hosts.xml")
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        os.execvp(ISOLATE[0], [*ISOLATE, sys.executable, *sys.argv, "--host=robot"])
    with tempfile.TemporaryDirectory() as logs, NodeProcesses(Path(logs)) as processes:
        if arguments.host == "robot":
            robot_host(processes, arguments)
        else:
            camera_host(processes, arguments.robot)


if __name__ == "__main__":
    main()
