"""Plays a scenario's instruments and optics, in a Gazebo that ros_gz_bridge connects."""

from sensor_msgs.msg import Image
from std_msgs.msg import Float64, Header

from surgatt_ros.control.loop import VirtualPedal
from surgatt_ros.data.frames.encodings import decode_image, seconds
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE, BaseNode, run
from surgatt_ros.nodes.virtual.camera import ScopeCamera
from surgatt_ros.nodes.virtual.surgeon import Surgeon
from surgatt_ros.sim.engines.gazebo_engine import RAW_IMAGE_TOPIC, TOOL_TOPIC
from surgatt_ros.sim.simulation import SceneSettings

_TOOL_PERIOD_S = 0.02  # Twice a frame.
_SETTLING_S = 1.0  # The joints start at zero. A press on their way home would misplace the pivot.


class GazeboSceneNode(BaseNode):
    """Gazebo itself is the arm and the clock."""

    def __init__(self) -> None:
        super().__init__("simulator")
        settings = self.read_settings(SceneSettings)
        self._scene, self._camera = settings.scene(), ScopeCamera(self)
        if settings.pedal:
            self._surgeon = Surgeon(self, lambda: self.now().stamp_s, self._scene.scenario)
            self.every(VirtualPedal.PERIOD_S, self._play_surgeon)
        self._start_s: float | None = None
        self._tools = [
            self.create_publisher(Float64, f"{TOOL_TOPIC}/{joint}", RELIABLE)
            for joint in self._scene.tool_joints
        ]
        self.create_subscription(Image, RAW_IMAGE_TOPIC, self._on_render, NEWEST)
        self.every(_TOOL_PERIOD_S, self._move_tools)

    def _played_s(self, stamp_s: float) -> float:
        """The scenario starts with the first picture, for which Gazebo may take seconds."""
        return (
            0.0 if self._start_s is None else self._scene.scenario.wrapped(stamp_s - self._start_s)
        )

    def _play_surgeon(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="camera")
        self._surgeon.work(self._played_s(seconds(header.stamp)), header)

    def _move_tools(self) -> None:
        setpoints = self._scene.tool_setpoints(self._played_s(self.now().stamp_s)).tolist()
        for publisher, setpoint in zip(self._tools, setpoints, strict=True):
            publisher.publish(Float64(data=setpoint))

    def _on_render(self, message: Image) -> None:
        stamp_s = seconds(message.header.stamp)
        if stamp_s < _SETTLING_S:
            return
        self._start_s = stamp_s if self._start_s is None else self._start_s
        if self._scene.scenario.is_camera_on(played_s := self._played_s(stamp_s)):
            message.header.frame_id = "camera"
            self._camera.show(self._scene.develop(decode_image(message), played_s), message.header)


def main() -> None:
    """Run the node."""
    run(GazeboSceneNode)


if __name__ == "__main__":
    main()
