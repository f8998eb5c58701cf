"""A stand-in for a hand-guided arm and its camera, on which to rehearse the calibration."""

from sensor_msgs.msg import Image, JointState

from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode, run
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings

_JOINT_PERIOD_S, _FRAME_PERIOD_S = 0.01, 0.1


class CalibrationRigNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("bench")
        self._rig = rig = CalibrationRig(self.read_settings(CalibrationRigSettings))
        self._joints = self.create_publisher(JointState, topics.JOINTS, RELIABLE)
        self._images = self.create_publisher(Image, "image", 1)
        rig.image(0.0)  # The first one takes long.
        self._start_s = self.now().stamp_s
        self.every(_JOINT_PERIOD_S, self._report)
        self.every(_FRAME_PERIOD_S, self._show)
        x, y, z = rig.trocar
        self.get_logger().info(f"The true trocar is at {x:.4f}, {y:.4f}, {z:.4f} m.")

    def _report(self) -> None:
        stamp_s, names = self.now().stamp_s, self._rig.robot.joint_names
        positions = self._rig.joints(stamp_s - self._start_s).tolist()
        self._joints.publish(JointState(header=to_header(stamp_s), name=names, position=positions))

    def _show(self) -> None:
        if self._images.get_subscription_count():
            stamp_s = self.now().stamp_s
            image = self._rig.image(stamp_s - self._start_s)
            self._images.publish(to_image_message(image, to_header(stamp_s, "scope")))


def main() -> None:
    run(CalibrationRigNode)


if __name__ == "__main__":
    main()
