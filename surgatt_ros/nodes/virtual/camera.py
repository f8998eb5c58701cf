"""The cameras of the emulators: a simulated world's, and a lab's."""

import threading
import time
from contextlib import ExitStack

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from surgatt_ros.data import topics
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import SurgattError
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.sim.lab import Lab
from surgatt_ros.sim.scene.optics import FOCAL_PX
from surgatt_ros.sim.scene.world import Engine
from surgatt_ros.sim.simulation import open_engine

IMAGE_TOPIC = "/camera/image_raw"
_PERIOD_S = 1 / 15  # Software rendering keeps this up beside the nodes.
_SETTLING_STEPS = 40  # For the engine's own servos to reach the emulated joints.


class ScopeCamera:
    """Publishes a world's pictures, each with the calibration of its pinhole."""

    def __init__(self, node: Node) -> None:
        self._images = node.create_publisher(Image, topics.RAW_IMAGE, NEWEST)
        self._infos = node.create_publisher(CameraInfo, topics.CAMERA_INFO, RELIABLE)

    def show(self, image: Pixels, header: Header) -> None:
        """Publish one BGR picture."""
        height, width = image.shape[:2]
        projection = np.array(
            [[FOCAL_PX, 0, width / 2, 0], [0, FOCAL_PX, height / 2, 0], [0, 0, 1, 0]]
        )
        info = CameraInfo(header=header, width=width, height=height, distortion_model="plumb_bob")
        info.k, info.d = projection[:, :3].ravel(), [0.0] * 5
        info.r, info.p = np.eye(3).ravel(), projection.ravel()
        self._infos.publish(info)
        self._images.publish(to_image_message(image, header))


class LabCamera:
    """It sees the board while a hand shows it, and else the patient. It needs calibrating.

    It renders only while someone looks, on a thread that leaves the joint states on time.
    """

    def __init__(self, node: Node, lab: Lab) -> None:
        self._lab, self._logger = lab, node.get_logger()
        self._images = node.create_publisher(Image, IMAGE_TOPIC, 1)
        self._done, self._is_wanted, self._is_warm = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def warm_up(self) -> None:
        """Wait for a first picture, which takes longer than `doctor --live` listens."""
        self._is_wanted.set()
        while self._thread.is_alive() and not self._is_warm.wait(_PERIOD_S):
            pass
        self._is_wanted.clear()

    def close(self) -> None:
        """End the thread."""
        self._done.set()
        self._thread.join()

    def _run(self) -> None:
        lab, scene, engine, stamp_s = self._lab, self._lab.scene, None, 0.0
        start_s = time.time()
        with ExitStack() as stack:
            while not self._done.wait(max(0.002, stamp_s + _PERIOD_S - time.time())):
                stamp_s, tour_s = time.time(), lab.tour_s
                if not (self._images.get_subscription_count() or self._is_wanted.is_set()):
                    continue
                if lab.tour == "scope" and tour_s >= 0:
                    image = lab.rigs["scope"].image(tour_s)
                elif engine is None:
                    if (engine := self._open()) is None:
                        return
                    stack.callback(engine.close)
                    continue
                else:
                    played_s = scene.scenario.wrapped(stamp_s - start_s)
                    setpoints = np.append(lab.driver.joints, scene.tool_setpoints(played_s))
                    engine.advance(setpoints, _SETTLING_STEPS)
                    image = scene.develop(engine.render("scope"), played_s)
                self._images.publish(to_image_message(image, to_header(stamp_s, "scope")))
                self._is_warm.set()

    def _open(self) -> Engine | None:
        try:
            return open_engine("mujoco", self._lab.scene)
        except SurgattError as error:
            self._logger.error(f"The camera is off. {error}")
            return None
