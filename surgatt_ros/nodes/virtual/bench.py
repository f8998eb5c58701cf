"""The emulator with the calibration rig: a hand guides the arm, and the scope sees the board."""

from sensor_msgs.msg import Image

from surgatt_ros.control.virtual_arm import Joints
from surgatt_ros.data import topics
from surgatt_ros.nodes.common.base import run
from surgatt_ros.nodes.common.conversions import to_header
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.nodes.virtual.emulator import Emulator
from surgatt_ros.sim.calibration_rig import CalibrationRig, CalibrationRigSettings
from surgatt_ros.sim.driver import GUIDED, Driver

_FRAME_PERIOD_S = 0.1  # Ten views of each pose that the hand holds.


class BenchNode(Emulator):
    """The rig adds the encoders' errors itself."""

    def __init__(self) -> None:
        super().__init__("bench")
        self._rig = rig = CalibrationRig(self.read_settings(CalibrationRigSettings))
        self._images = self.create_publisher(Image, topics.RAW_IMAGE, 1)
        rig.image(0.0)  # The first one takes long.
        self._start_s = self.now().stamp_s
        self.emulate(Driver(rig.robot, rig.joints(0.0), Joints()))
        self.driver.enter(GUIDED)
        self.every(_FRAME_PERIOD_S, self._show)
        x, y, z = rig.trocar
        self.get_logger().info(f"The true trocar is at {x:.4f}, {y:.4f}, {z:.4f} m.")

    def advance(self, elapsed_s: float) -> None:
        """The hand goes by the clock that stamps the pictures."""
        self.driver.arm.place(self._rig.joints(self.now().stamp_s - self._start_s))

    def _show(self) -> None:
        if self._images.get_subscription_count():
            stamp_s = self.now().stamp_s
            image = self._rig.image(stamp_s - self._start_s)
            self._images.publish(to_image_message(image, to_header(stamp_s, "scope")))


def main() -> None:
    """Run the node."""
    run(BenchNode)


if __name__ == "__main__":
    main()
