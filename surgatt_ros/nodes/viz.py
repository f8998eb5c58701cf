"""The viz node: an overlay and markers for RViz. It reads its inputs only while someone looks."""

import sys
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from geometry_msgs.msg import TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState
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
from surgatt_ros.msg import FovTarget, Instruments, PlannerStatus
from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.common.markers import to_markers
from surgatt_ros.nodes.common.viewer import (
    FEW,
    FULL_ARROW_RAD_S,
    WAITING_FRAMES,
    ByStamp,
    Input,
    ViewerNode,
)
from surgatt_ros.nodes.common.viz_settings import VizSettings

try:
    import message_filters
    from cv_bridge import CvBridge
    from tf2_msgs.msg import TFMessage
except ImportError as error:
    sys.exit(f"error: viz_node needs a full ROS 2, as in docs/install.md: {error}.")

BASE_FRAME, TROCAR_FRAME = "surgatt_base", "surgatt_trocar"
"""Aliases, so that one RViz layout serves every robot."""


class VizNode(ViewerNode):
    def __init__(self) -> None:
        super().__init__("viz")
        self._anchor: Any = None
        self._instruments = ByStamp()
        self._bridge = CvBridge()
        self._overlays = self.create_publisher(Image, topics.OVERLAY, 1)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._frames = self.create_publisher(TFMessage, "/tf_static", latched)
        self.configure("viz", self.read_settings(VizSettings).model_dump())

    def configure(self, node: str, values: Mapping[str, Any]) -> None:
        super().configure(node, values)
        self._optics = self.part(CameraSettings)
        try:
            self._robot = Robot(self.values["robot"]) if self.values["robot"] else None
        except SurgattError as error:  # Its file may be on the planner's computer alone.
            self._robot = None
            self.get_logger().warning(f"The arm is not drawn. {error}")

    def wanted(self) -> Iterator[Input]:
        if self._overlays.get_subscription_count():
            yield from self.captions() + self.pictures()
        if self._markers.get_subscription_count():
            yield from self.captions()
            yield Input(topics.JOINTS, JointState, self.values.get("joint_states_topic", ""))
            yield Input(topics.TARGET, FovTarget)
            yield Input(topics.CAMERA_INFO, CameraInfo)

    def subscribe(self, source: Input) -> list[Any]:
        if source.role == topics.INSTRUMENTS:
            return [self.create_subscription(Instruments, source.role, self._on_instruments, FEW)]
        if source.role != topics.IMAGE:
            return super().subscribe(source)
        frames = message_filters.SimpleFilter()

        def on_shot(shot: Shot, frame_id: str) -> None:
            header = Header(stamp=Time(nanoseconds=shot.stamp_ns).to_msg(), frame_id=frame_id)
            frames.signalMessage(SimpleNamespace(header=header, pixels=shot.pixels))

        results = [
            message_filters.Subscriber(self, *result, qos_profile=FEW)
            for result in ((FovTarget, topics.TARGET), (Image, topics.HEATMAP))
        ]
        together = message_filters.TimeSynchronizer([frames, *results], WAITING_FRAMES)
        together.registerCallback(self._draw)
        return [self.listen_to_camera(source, on_shot), *(result.sub for result in results)]

    def keep(self, source: Input, data: bytes) -> None:
        if source.role == topics.JOINTS and self._robot:
            names = deserialize_message(data, JointState).name
            if is_another_device(self._robot, names):
                return
        super().keep(source, data)
        if source.role == topics.STATUS and self._markers.get_subscription_count():
            latest = {role: message for role, *_ in self.inputs if (message := self.latest(role))}
            self._anchor_frames(latest[topics.STATUS])
            self._markers.publish(to_markers(latest, self._robot, self._optics))

    def _on_instruments(self, message: Instruments) -> None:
        """Apart from the synchroniser, which would wait for ever on a bag that has none."""
        self._instruments.put(nanoseconds(message.header.stamp), message)

    def _draw(self, frame: Any, target: FovTarget, heatmap: Image) -> None:
        try:
            # Perception's decoder, because cv_bridge lacks some of the cameras that it reads.
            image, self.problem = frame.pixels(), ""
        except SurgattError as error:
            self.problem = f"There is no overlay. {error}"
            return
        results = {role: self.latest(role) for role, *_ in self.captions()}
        results |= {topics.TARGET: target, topics.HEATMAP: heatmap}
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
    run(VizNode)


if __name__ == "__main__":
    main()
