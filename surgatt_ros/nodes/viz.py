"""The viz node: an overlay and markers for RViz. It reads its inputs only while someone looks."""

import sys
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from geometry_msgs.msg import TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from surgatt_ros.control.camera import CameraSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.watchdog import is_another_device
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import nanoseconds
from surgatt_ros.data.frames.streams import Shot
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs.recording import draw_results
from surgatt_ros.msg import FovTarget, PlannerStatus, Scene
from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.common.markers import to_markers
from surgatt_ros.nodes.common.scenes import to_cloud
from surgatt_ros.nodes.common.viewer import (
    FULL_ARROW_RAD_S,
    WAITING_FRAMES,
    ByStamp,
    Input,
    ViewerNode,
    VizSettings,
)

try:
    import message_filters
    from cv_bridge import CvBridge
    from tf2_msgs.msg import TFMessage
except ImportError as error:
    sys.exit(f"error: viz_node needs a full ROS 2, as in docs/install.md: {error}.")

BASE_FRAME, TROCAR_FRAME = "surgatt_base", "surgatt_trocar"
"""Aliases, so that one RViz layout serves every robot."""


class VizNode(ViewerNode):
    """Publishes what `config/surgatt.rviz` shows."""

    def __init__(self) -> None:
        super().__init__("viz")
        self._anchor: Any = None
        self._instruments = ByStamp()
        self._frame_ns = 0
        self._synchronise()
        self._bridge = CvBridge()
        self._overlays = self.create_publisher(Image, topics.OVERLAY, 1)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        self._clouds = self.create_publisher(PointCloud2, topics.TISSUE, 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._frames = self.create_publisher(TFMessage, "/tf_static", latched)
        self.configure("viz", self.read_settings(VizSettings).model_dump())

    def configure(self, node: str, values: Mapping[str, Any]) -> None:
        """Also load the arm to draw."""
        super().configure(node, values)
        self._optics = self.part(CameraSettings)
        try:
            self._robot = Robot(self.values["robot"]) if self.values["robot"] else None
        except SurgattError as error:  # Its file may be on the planner's computer alone.
            self._robot = None
            self.get_logger().warning(f"The arm is not drawn. {error}")

    def wanted(self) -> Iterator[Input]:
        """What the overlay, the markers and the cloud need, while each has a subscriber."""
        if self._overlays.get_subscription_count():
            yield from self.captions() + self.pictures()
        if self._markers.get_subscription_count():
            yield from self.captions()
            yield Input(topics.JOINTS, JointState, self.values.get("joint_states_topic", ""), 1)
            yield Input(topics.TARGET, FovTarget)
            yield Input(topics.CAMERA_INFO, CameraInfo, depth=1)
        if self._markers.get_subscription_count() or self._clouds.get_subscription_count():
            yield Input(topics.SCENE, Scene, depth=1)

    def on_shot(self, shot: Shot, frame_id: str) -> None:
        """It waits for its target and its heatmap."""
        if shot.stamp_ns < self._frame_ns:  # A bag has looped, and later stamps fill the queues.
            self._synchronise()
        self._frame_ns = shot.stamp_ns
        header = Header(stamp=Time(nanoseconds=shot.stamp_ns).to_msg(), frame_id=frame_id)
        self._parts[topics.IMAGE].signalMessage(SimpleNamespace(header=header, pixels=shot.pixels))

    def on_message(self, role: str, message: Any) -> None:
        """Each of the planner's statuses renews the markers."""
        if role == topics.JOINTS and self._robot and is_another_device(self._robot, message.name):
            return
        super().on_message(role, message)
        if role in self._parts:
            self._parts[role].signalMessage(message)
        elif role == topics.INSTRUMENTS:  # The synchroniser would wait for ever if a bag has none.
            self._instruments.put(nanoseconds(message.header.stamp), message)
        elif role == topics.SCENE:
            self._clouds.publish(to_cloud(message))
        elif role == topics.STATUS and self._markers.get_subscription_count():
            self._anchor_frames(message)
            self._markers.publish(to_markers(self.latest(), self._robot, self._optics))

    def _synchronise(self) -> None:
        roles = (topics.IMAGE, topics.TARGET, topics.HEATMAP)
        self._parts = {role: message_filters.SimpleFilter() for role in roles}
        together = message_filters.TimeSynchronizer(list(self._parts.values()), WAITING_FRAMES)
        together.registerCallback(self._draw)

    def _draw(self, frame: Any, target: FovTarget, heatmap: Image) -> None:
        try:
            # Perception's decoder, because cv_bridge lacks some of the cameras that it reads.
            image, self.problem = frame.pixels(), ""
        except SurgattError as error:
            self.problem = f"There is no overlay. {error}"
            return
        results = self.latest() | {topics.TARGET: target, topics.HEATMAP: heatmap}
        results[topics.INSTRUMENTS] = self._instruments.get(nanoseconds(target.header.stamp))
        overlay = draw_results(image, results, FULL_ARROW_RAD_S)
        self._overlays.publish(self._bridge.cv2_to_imgmsg(overlay, "bgr8", frame.header))

    def _anchor_frames(self, status: PlannerStatus) -> None:
        if (anchor := (status.header.frame_id, status.trocar)) != self._anchor:
            self._anchor, point = anchor, status.trocar
            base, trocar = (
                TransformStamped(header=status.header, child_frame_id=name)
                for name in (BASE_FRAME, TROCAR_FRAME)
            )
            trocar.transform.translation = Vector3(x=point.x, y=point.y, z=point.z)
            self._frames.publish(TFMessage(transforms=[base, trocar]))


def main() -> None:
    """The executable `viz_node`."""
    run(VizNode)


if __name__ == "__main__":
    main()
