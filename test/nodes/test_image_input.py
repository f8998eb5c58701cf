"""A node's camera input, with the camera in the same process."""

import time

import numpy as np
import pytest
import rclpy
from rclpy.experimental import EventsExecutor
from sensor_msgs.msg import CompressedImage
from streaming import number_of, numbered, packets

from surgatt_ros.nodes.common.base import OK, BaseNode
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import ImageInput, ImageSettings, to_bytes, to_image_message
from surgatt_ros.nodes.launch.domains import private_domain


class Rig:
    def __init__(self, transport):
        self.node, self.is_wanted, self.seen = BaseNode("rig"), True, []
        self.while_working = lambda: None
        self.executor = EventsExecutor()
        self.executor.add_node(self.node)
        settings = ImageSettings(image_transport=transport)
        self.camera = self.node.create_publisher(*settings.topic("image"), 100)
        self.input = ImageInput(self.node, settings, self._on_frame, lambda: self.is_wanted)

    def _on_frame(self, picture, header):
        self.seen.append((header.stamp.sec, number_of(picture.pixels)))
        self.pixels = picture.pixels
        self.while_working()

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.seen
            meanwhile()
            for _ in range(10):
                self.executor.spin_once(timeout_sec=0.002)

    def send(self, codec, stream):
        for number, data in stream:
            data = to_bytes(np.frombuffer(data, np.uint8))
            self.camera.publish(CompressedImage(header=to_header(number), format=codec, data=data))


@pytest.fixture
def rig(request):
    with private_domain():
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
        made = Rig(request.param)
        made.until(made.camera.get_subscription_count)
        yield made
        made.executor.shutdown()
        made.node.destroy_node()
        rclpy.shutdown()


@pytest.mark.parametrize("rig", ["raw"], indirect=True)
def test_large_frames_are_not_received_while_none_is_wanted(rig):
    def show(number):
        message = to_image_message(numbered(number, (1280, 720)), to_header(number))
        return lambda: rig.camera.publish(message)

    for number in (1, 2):
        rig.is_wanted = True
        rig.until(lambda n=number: (n, n) in rig.seen, show(number))
        assert not rig.pixels.flags.writeable  # It is a view of the received bytes.
        rig.is_wanted = False
        rig.until(lambda: not rig.camera.get_subscription_count(), show(9))
        assert rig.input.health()[0] == OK
    assert set(rig.seen) == {(1, 1), (2, 2)}


@pytest.mark.parametrize("rig", ["raw"], indirect=True)
def test_camera_that_outruns_the_node_does_not_hold_up_its_other_work(rig):
    frames_waited = []

    def show():
        rig.camera.publish(to_image_message(numbered(1), to_header(1)))

    def while_working():
        for _ in range(3):
            show()
        asked_at = len(rig.seen)
        rig.executor.create_task(lambda: frames_waited.append(len(rig.seen) - asked_at))

    rig.while_working = while_working
    show()
    rig.until(lambda: len(frames_waited) >= 10)
    assert max(frames_waited) <= 1


@pytest.mark.parametrize("rig", ["compressed"], indirect=True)
@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_stream_gives_its_newest_frame_whatever_was_skipped(rig, codec):
    stream = packets(codec)
    rig.send(codec, stream[3:5])
    rig.until(lambda: "next key frame" in rig.input.health()[1])
    rig.send(codec, stream[5:14])
    rig.until(lambda: (13, 13) in rig.seen)
    rig.is_wanted, taken_s = False, rig.input.taken_s
    rig.send(codec, stream[14:25])
    rig.until(lambda: rig.input.taken_s > taken_s)
    rig.is_wanted = True
    rig.send(codec, stream[25:26])
    rig.until(lambda: (25, 25) in rig.seen)
    assert rig.seen == [(13, 13), (25, 25)]
