"""Work that fails, and subscriptions that end, in a process of their own in case it crashes."""

import subprocess
import sys

from surgatt_ros.nodes.launch.domains import private_domain

NODE = """
import inspect
import signal
from pathlib import Path
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from surgatt_ros.nodes.common.base import NEWEST, BaseNode, run
from surgatt_ros.nodes.common.images import ImageInput, ImageSettings, to_image_message

class Failing(BaseNode):
    def __init__(self):
        super().__init__("failing")
        self.frames, self.passing = 0, []
        self.camera = self.create_publisher(Image, "image", 1)
        self.words = self.create_publisher(String, "words", NEWEST)
        self.images = ImageInput(self, ImageSettings(), self.on_frame)
        self.stop_waking_for(self.create_subscription(String, "polled", print, NEWEST))
        self.every(0.002, self.beat)

    def beat(self):
        {beat}

    def show(self):
        self.camera.publish(to_image_message(np.zeros((64, 64, 3), np.uint8), Header()))

    def on_frame(self, picture, header):
        self.frames += 1
        if self.frames == 3:
            print(self.images.health()[1])
            signal.raise_signal(signal.SIGINT)
        raise ValueError("no such layer")

    def subscribe_anew(self):
        for subscription in self.passing:
            self.destroy_subscription(subscription)
        # They ask for more than the publisher offers, so DDS has an event for each.
        self.passing = [self.create_subscription(String, "words", print, 1) for _ in range(4)]
        self.frames += 1
        if self.frames == 100:
            signal.raise_signal(signal.SIGINT)

    def list_timers(self):
        print([list(inspect.signature(timer.callback).parameters) for timer in self.timers])
        signal.raise_signal(signal.SIGINT)

run(Failing, {priority})
print([thread.read_text() for thread in Path("/proc/self/task").glob("*/comm")])
"""


def ended(beat, priority=0):
    with private_domain():
        line = [sys.executable, "-c", NODE.format(beat=beat, priority=priority)]
        line += ["--ros-args", "--disable-external-lib-logs"]
        return subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)


def test_frame_whose_work_raises_is_dropped_with_its_traceback():
    done = ended("self.show()")
    assert (done.returncode, "in on_frame" in done.stderr) == (0, True), done.stderr
    assert "Dropping frames from /image. ValueError('no such layer')" in done.stdout


def test_any_other_task_that_raises_ends_the_node_with_its_traceback():
    done = ended("self.executor.create_task(lambda: 1 / 0)")
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (1, True), done.stderr


def test_no_timer_has_a_parameter_that_a_newer_ros_would_fill():
    done = ended("self.list_timers()", priority=1)
    assert done.stdout.startswith("[[], [], []]\n"), done.stderr


def test_subscription_may_end_while_dds_has_news_of_it_and_dds_ends_with_the_node():
    done = ended("self.subscribe_anew()")
    assert done.returncode == 0, done.stderr
    assert ("python" in done.stdout, "dds.ev" in done.stdout) == (True, False)
