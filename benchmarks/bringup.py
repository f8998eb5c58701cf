"""Follows docs/tutorial.md on each emulator, tries every stop in mid-jog, and prints JSON.

It runs the page's own commands, but this process is the gamepad, and enters the stops.
"""

import argparse
import json
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rclpy
import yaml
from sensor_msgs.msg import JointState, Joy
from surgatt_ros.msg import HolderStatus, PlannerStatus

from surgatt_ros.control.open_loop import loose_timing
from surgatt_ros.control.status import Reason
from surgatt_ros.data.files.parameters import read_parameters
from surgatt_ros.nodes.common.base import NEWEST
from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.virtual import gamepad
from surgatt_ros.nodes.virtual.acting import act_from
from surgatt_ros.sim.drivers import PRESETS, find_driver
from surgatt_ros.sim.lab import Lab

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
XBOX_AT_REST = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0]
PATIENCE_S = 60


class Rehearsal:
    def __init__(self, node, preset, folder):
        self.node, self.preset, self.folder = node, preset, folder
        self.truth, self.heard, self.background = Lab(preset).scene, {}, []
        self.button, self.pan, self.results = 0, 0.0, {}
        joys = node.create_publisher(Joy, "joy", 1)
        node.create_timer(
            0.05,
            lambda: joys.publish(Joy(axes=[self.pan, *XBOX_AT_REST[1:]], buttons=[self.button])),
        )
        for topic, kind in (("planner/status", PlannerStatus), ("holder/status", HolderStatus)):
            node.create_subscription(kind, topic, lambda m: self.heard.update({type(m): m}), NEWEST)

    def follow(self, line):
        words = shlex.split(line.replace("kuka_lbr", self.preset), comments=True)
        words = [word for word in words if word not in ("--gamepad", "--loose-timeouts")]
        is_fixed = self.truth.robot.mechanical_rcm is not None
        if not words or words[0] == "ros2" or (is_fixed and words[1:3] == ["calibrate", "trocar"]):
            return
        if "act" in words and words[-1] in (*gamepad.ACTS, "emergency_stop"):
            return
        if words[0] == "kill":
            stop(self.background.pop())
            return
        with (self.folder / "log.txt").open("a") as log:
            print("$", *words, file=log, flush=True)
            process = subprocess.Popen(
                [word for word in words if word != "&"],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                bufsize=0,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.background.append(process)
        if "emulate" in words:
            self.until(lambda: "act clear" in (self.folder / "log.txt").read_text())
        if words[-1] == "&" or "emulate" in words:
            return
        if words[1:3] == ["calibrate", "arm"]:
            asked = re.compile(r"out \d{4}\n")
            self.until(lambda: asked.search((self.folder / "log.txt").read_text()))
            process.stdin.write(asked.search((self.folder / "log.txt").read_text())[0].encode())
            self.until(lambda: "Press the pedal" in (self.folder / "log.txt").read_text())
            self.button = 1
        if "rehearse" in words:
            self.heard.clear()
            (self.jog if "manual" in words else self.track)()
        elif process.wait() and words[1] != "doctor":
            sys.exit(f"{shlex.join(words)} failed: see {self.folder / 'log.txt'}")
        self.button = 0
        stop(self.background.pop())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline:
                sys.exit(f"{self.preset} is stuck, after {self.results}, with {self.heard}")
            time.sleep(0.02)

    def press(self, pan=0.0):
        self.button, self.pan = 0, 0.0
        self.until(lambda: len(self.heard) == 2 and is_ready(self.heard[PlannerStatus]))
        time.sleep(0.4)
        self.button = 1
        time.sleep(0.2)
        self.pan = pan

    def tip(self):
        """Where the driver says that the scope's tip is."""
        robot, heard, topic = self.truth.robot, [], find_driver(self.preset).joints_topic
        subscription = self.node.create_subscription(JointState, topic, heard.append, NEWEST)
        self.until(lambda: heard)
        self.node.destroy_subscription(subscription)
        return robot.tip(robot.in_order(heard[-1].name, heard[-1].position)).position

    def jog(self):
        planner = read_parameters([self.folder / "lab.yaml"], "planner")
        error_m = math.dist(planner.get("trocar_m", self.truth.trocar), self.truth.trocar)
        self.results |= {"trocar_error_mm": round(error_m * 1e3, 2), "stops": {}}
        self.until(lambda: self.node.count_publishers("planner/enable"))
        for number, name in enumerate(find_driver(self.preset).stops):
            start = self.tip()
            self.press(pan=(-1.0) ** number)
            time.sleep(0.6)
            was_active = self.heard[HolderStatus].state == HolderStatus.ACTIVE
            act_from(self.node, name)
            time.sleep(0.7)
            reason = Reason(self.heard[HolderStatus].reason_code).name
            is_silent = name in ("reflex", "user_stop", "disconnect") or (
                (self.preset, name) == ("kuka_lbr", "emergency_stop")
            )
            stopped = None if is_silent else self.tip()
            act_from(self.node, "clear")
            stopped = self.tip() if is_silent else stopped
            time.sleep(0.5)  # The pedal is still down, and the stick pushed.
            self.press()
            time.sleep(0.5)
            self.results["stops"][name] = {
                "jogged_mm": round(math.dist(start, stopped) * 1e3, 1) * was_active,
                "reason": reason,
                "jump_mm": round(math.dist(self.tip(), stopped) * 1e3, 3),
                "resumes": self.heard[HolderStatus].state == HolderStatus.ACTIVE,
            }

    def track(self):
        self.until(lambda: len(self.heard) == 2 and self.heard[PlannerStatus].has_target)
        statuses, faults = [], []
        self.press()
        for _ in range(400):
            time.sleep(0.05)
            statuses.append(status := self.heard[PlannerStatus])
            if status.state in (PlannerStatus.FAULT, PlannerStatus.DISABLED):
                faults.append(status.reason)
                self.press()
        places = np.array([[p.x, p.y, p.z] for p in (s.camera.position for s in statuses)])
        self.results["tracking"] = {
            "share": round(np.mean([s.state == PlannerStatus.TRACKING for s in statuses]), 2),
            "scope_range_mm": round(float(np.linalg.norm(np.ptp(places, axis=0))) * 1e3, 1),
            "image_error_median": round(float(np.median([s.image_error for s in statuses])), 3),
            "rcm_error_max_mm": round(max(s.rcm_error_m for s in statuses) * 1e3, 2),
            "faults": faults,
        }


def is_ready(status):
    return status.state == PlannerStatus.FAULT or status.reason_code == Reason.PEDAL_RELEASED


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGINT)
    process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    parser.add_argument("--loose", action="store_true", help="timeouts of 5 s, for a busy computer")
    arguments = parser.parse_args()
    steps = PAGE.read_text().partition("## 2.")[2]
    lines = "".join(re.findall(r"```sh\n(.*?)```", steps, re.DOTALL)).splitlines()
    for preset in arguments.presets:
        (folder := arguments.out / preset).mkdir(parents=True)
        if arguments.loose:
            planner, holder = loose_timing(5.0)
            given = {"planner": planner, "holder": holder, "joy_adapter": {"joy_timeout_s": 5.0}}
            sections = {f"/**/{name}": {"ros__parameters": v} for name, v in given.items()}
            (folder / "lab.yaml").write_text(yaml.safe_dump(sections))
        with private_domain(), spinning(lambda: rclpy.create_node("gamepad")) as node:
            rehearsal = Rehearsal(node, preset, folder)
            try:
                for line in lines:
                    rehearsal.follow(line)
            finally:
                for process in rehearsal.background:
                    stop(process)
        print(json.dumps({preset: rehearsal.results}), flush=True)


if __name__ == "__main__":
    main()
