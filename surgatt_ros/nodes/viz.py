"""The viz node: an overlay and markers for RViz. It reads its inputs only while someone looks."""

import sys
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from geometry_msgs.msg import TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from surgatt_ros.control.camera import CameraSettings
from surgatt_ros.control.robot import Robot
from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import header_of
from surgatt_ros.data.frames.streams import FrameDecoder
from surgatt_ros.errors import SurgattError
from surgatt_ros.evaluation.runs.recording import draw_results
from surgatt_ros.msg import FovTarget, HolderCommand, PlannerStatus, PrimaryIntention
from surgatt_ros.nodes.common.base import NEWEST, OK, WARN, BaseNode, Health, run
from surgatt_ros.nodes.common.images import ImageSettings
from surgatt_ros.nodes.common.markers import to_markers
from surgatt_ros.nodes.common.parameter_watch import ParameterWatch
from surgatt_ros.nodes.common.viz_settings import VizSettings

try:
    import message_filters
    from cv_bridge import CvBridge
    from tf2_msgs.msg import TFMessage
except ImportError as error:
    sys.exit(f"error: viz_node needs a full ROS 2, as in docs/install.md: {error}.")

BASE_FRAME, TROCAR_FRAME = "surgatt_base", "surgatt_trocar"
"""Aliases, so that one RViz layout serves every robot."""
_FRAMES = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
_WAITING_FRAMES = 12
_FULL_ARROW_RAD_S = 0.2
_FRESH_S = {topics.INTENT: 5.0, topics.CAMERA_INFO: float("inf")}
_USUALLY_FRESH_S = 1.0


class VizNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("viz")
        self._values = self.read_settings(VizSettings).model_dump()
        self._inputs: dict[tuple[Any, ...], list[Any]] = {}
        self._heard: dict[str, tuple[float, Any]] = {}
        self._anchor: Any = None
        self._problem = ""
        self._bridge = CvBridge()
        self._overlays = self.create_publisher(Image, topics.OVERLAY, 1)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._frames = self.create_publisher(TFMessage, "/tf_static", latched)
        self._configure("planner", {})
        self._watch = ParameterWatch(self, self._configure)
        self.create_timer(0.25, self._follow_audience, clock=self._steady_clock)

    def health(self) -> Health:
        return WARN if self._problem else OK, self._problem, {}

    def _configure(self, node: str, values: Mapping[str, Any]) -> None:
        if node not in ("perception", "planner"):
            return
        self._values |= values
        self._images, self._optics = self._part(ImageSettings), self._part(CameraSettings)
        try:
            self._robot = Robot(self._values["robot"]) if self._values["robot"] else None
        except SurgattError as error:  # Its file may be on the planner's computer alone.
            self._robot = None
            self.get_logger().warning(f"The arm is not drawn. {error}")

    def _part(self, kind: Any) -> Any:
        return kind.parse({k: v for k, v in self._values.items() if k in kind.model_fields})

    def _follow_audience(self) -> None:
        """Subscribe to what the watched outputs need, and to nothing else."""
        overlay, scene = (p.get_subscription_count() for p in (self._overlays, self._markers))
        is_shadow = self._values.get("mode") == "shadow"
        wanted: list[tuple[Any, ...]] = []
        if overlay or scene:
            wanted += [
                (topics.STATUS, PlannerStatus, topics.STATUS),
                (topics.INTENT, PrimaryIntention, topics.INTENT),
                (
                    topics.COMMAND,
                    HolderCommand,
                    topics.SHADOW_COMMAND if is_shadow else topics.COMMAND,
                ),
            ]
        if scene:
            wanted += [
                (topics.JOINTS, JointState, self._values.get("joint_states_topic", topics.JOINTS)),
                (topics.TARGET, FovTarget, topics.TARGET),
                (topics.CAMERA_INFO, CameraInfo, topics.CAMERA_INFO),
            ]
        if overlay:
            wanted.append((topics.IMAGE, *self._images.topic(self.resolve_topic_name("image"))))
        for stale in self._inputs.keys() - set(wanted):
            for subscription in self._inputs.pop(stale):
                self.destroy_subscription(subscription)
        for new in set(wanted) - self._inputs.keys():
            self._inputs[new] = self._subscribe(*new)

    def _subscribe(self, role: str, kind: type, topic: str) -> list[Any]:
        if role != topics.IMAGE:
            return [self.create_subscription(kind, topic, partial(self._keep, role), NEWEST)]
        frames, decoder = (
            message_filters.SimpleFilter(),
            FrameDecoder(self._images.significant_bits),
        )

        def on_image(message: Any) -> None:
            """Before the synchroniser, because a video stream needs every packet decoded."""
            try:
                shots = decoder.add(message)
            except SurgattError as error:
                self._problem = f"There is no overlay. {error}"
                return
            for shot in shots:
                stamp = Time(nanoseconds=shot.stamp_ns).to_msg()
                header = Header(stamp=stamp, frame_id=header_of(message).frame_id)
                frames.signalMessage(SimpleNamespace(header=header, pixels=shot.pixels))

        results = [
            message_filters.Subscriber(self, *source, qos_profile=_FRAMES)
            for source in ((FovTarget, topics.TARGET), (Image, topics.HEATMAP))
        ]
        together = message_filters.TimeSynchronizer([frames, *results], _WAITING_FRAMES)
        together.registerCallback(self._draw)
        quality = _FRAMES if kind is Image else self._images.qos
        return [self.create_subscription(kind, topic, on_image, quality), *(r.sub for r in results)]

    def _keep(self, role: str, message: Any) -> None:
        self._heard[role] = (self.now().steady_s, message)
        if role == topics.STATUS and self._markers.get_subscription_count():
            self._anchor_frames(message)
            self._markers.publish(to_markers(self._latest(), self._robot, self._optics))

    def _latest(self) -> dict[str, Any]:
        now_s = self.now().steady_s
        return {
            role: message
            for role, (heard_s, message) in self._heard.items()
            if abs(now_s - heard_s) < _FRESH_S.get(role, _USUALLY_FRESH_S)
        }

    def _draw(self, frame: Any, target: FovTarget, heatmap: Image) -> None:
        try:
            # Perception's decoder, because cv_bridge lacks some of the cameras that it reads.
            image, self._problem = frame.pixels(), ""
        except SurgattError as error:
            self._problem = f"There is no overlay. {error}"
            return
        latest, heat = self._latest(), self._bridge.imgmsg_to_cv2(heatmap)
        intent, status, command = map(latest.get, (topics.INTENT, topics.STATUS, topics.COMMAND))
        overlay = draw_results(image, heat, target, intent, status, command, _FULL_ARROW_RAD_S)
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
