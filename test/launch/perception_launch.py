import itertools
import unittest

import cv2
import numpy as np
from harness import GraphTest, description, parameter_file
from launch_testing import post_shutdown_test
from launch_testing.asserts import assertExitCodes
from sensor_msgs.msg import CompressedImage, Image
from surgatt_ros.msg import FovTarget

from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_bytes


def generate_test_description():
    file = parameter_file("camera.yaml", intent={"image_transport": "raw"})
    camera = {"image": "/scope/image_raw", "image_transport": "compressed"}
    return description("perception", namespace="lab", params_file=file, mode="top1", **camera)


class TestRunning(GraphTest):
    def test_nothing_that_can_move_an_arm_is_started(self):
        self.assert_nodes("perception", "intent", "viz")

    def test_mode_reaches_perception(self):
        self.assertEqual(self.parameter("perception", "selection"), "top1")

    def test_an_argument_wins_over_the_file(self):
        self.assertEqual(self.parameter("intent", "image_transport"), "compressed")

    def test_a_remapped_compressed_camera_gets_targets_and_an_overlay(self):
        camera = self.probe.node.create_publisher(CompressedImage, "/scope/image_raw/compressed", 1)
        jpeg = to_bytes(cv2.imencode(".jpg", np.full((360, 640, 3), (40, 60, 180), np.uint8))[1])
        stamps = itertools.count(100, 0.04)

        def show():
            camera.publish(
                CompressedImage(header=to_header(next(stamps)), format="jpeg", data=jpeg)
            )

        self.probe.listen("attention/target", FovTarget)
        self.probe.listen("viz/overlay", Image)
        self.assertEqual(self.probe.next("attention/target", meanwhile=show).image_width, 640)
        overlay = self.probe.next("viz/overlay", meanwhile=show)
        pixels = np.frombuffer(overlay.data, np.uint8).reshape(360, 640, 3)
        np.testing.assert_allclose(np.median(pixels, axis=(0, 1)), (40, 60, 180), atol=3)


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        assertExitCodes(proc_info)
