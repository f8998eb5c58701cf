"""What the doctor makes of a camera whose stamps are early, as those of usb_cam 0.8.1 are."""

from types import SimpleNamespace

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import Image

from surgatt_ros.nodes.common.hosting import spinning
from surgatt_ros.nodes.doctor.diagnosis import _camera_stamps
from surgatt_ros.nodes.doctor.survey import Stream
from surgatt_ros.nodes.launch.domains import private_domain
from surgatt_ros.nodes.planner import PlannerNodeSettings


@pytest.mark.parametrize(
    ("driver", "early_s", "verdicts"),
    [
        ("v4l2_camera", 0.0, []),
        ("usb_cam", 0.0, ["warning"]),
        ("camera1", 0.3, ["warning"]),
        ("camera1", 0.8, ["PROBLEM"]),
    ],
)
def test_early_stamps_are_named(driver, early_s, verdicts):
    stream = Stream("/image_raw")
    for received_s in np.arange(100, 101, 0.04):
        stream.add(Image(), received_s - 0.05 - early_s, received_s)
    with private_domain(), spinning(lambda: rclpy.create_node(driver)) as node:
        node.create_publisher(Image, stream.topic, 1)
        planner = PlannerNodeSettings(robot="ecm")
        survey = SimpleNamespace(node=node, planner=planner, has_clock=False)
        found = list(_camera_stamps(survey, stream))
    assert [verdict for verdict, _ in found] == verdicts
    assert all("usb_cam 0.8.1" in text and "stamp_on_receipt" in text for _, text in found)
