"""A stand-in for a hand-guided arm and its camera, on which to rehearse the calibration."""

from sensor_msgs.msg import Image, JointState

from surgatt_ros.data import topics
from surgatt_ros.nodes.base import RELIABLE, BaseNode, run
from surgatt_ros.nodes.conversions import to_header
from surgatt_ros.nodes.images import to_image_message
from surgatt_ros.sim.bench import Bench, BenchSettings

_JOINT_PERIOD_S, _FRAME_PERIOD_S = 0.01, 0.1


class BenchNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("bench")
        self._bench = bench = Bench(self.read_settings(BenchSettings))
        self._joints = self.create_publisher(JointState, topics.JOINTS, RELIABLE)
        self._images = self.create_publisher(Image, "image", 1)
        bench.image(0.0)  # The first one takes long.
        self._start_s = self.now().stamp_s
        self.every(_JOINT_PERIOD_S, self._report)
        self.every(_FRAME_PERIOD_S, self._show)
        x, y, z = bench.trocar
        self.get_logger().info(f"The true trocar is at {x:.4f}, {y:.4f}, {z:.4f} m.")

    def _report(self) -> None:
        stamp_s, names = self.now().stamp_s, self._bench.robot.joint_names
        positions = self._bench.joints(stamp_s - self._start_s).tolist()
        self._joints.publish(JointState(header=to_header(stamp_s), name=names, position=positions))

    def _show(self) -> None:
        if self._images.get_subscription_count():
            stamp_s = self.now().stamp_s
            image = self._bench.image(stamp_s - self._start_s)
            self._images.publish(to_image_message(image, to_header(stamp_s, "scope")))


def main() -> None:
    run(BenchNode)


if __name__ == "__main__":
    main()
