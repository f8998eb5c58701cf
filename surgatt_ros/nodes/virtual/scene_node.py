"""What the nodes that play a simulated scene share: its parameters and its camera."""

from pathlib import Path

from pydantic import Field
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from surgatt_ros.control.robot import Robot
from surgatt_ros.data import topics
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.nodes.common.base import NEWEST, RELIABLE, BaseNode
from surgatt_ros.nodes.common.images import to_image_message
from surgatt_ros.settings import Settings
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.scenario import Scenario
from surgatt_ros.sim.scene.world import Scene


class SceneSettings(Settings):
    robot: str = "lbr_med7"
    """`lbr_med7`, `ecm`, or the path of a robot's YAML file."""
    scenario: str = "dissection"
    """A bundled scenario, or the path of a YAML file. It repeats."""
    seed: int = Field(0, ge=0)
    """Of the anatomy, the ports, the instruments' paths and the noise."""
    texture: str = ""
    """An image of real surgery, to colour the tissue with."""
    pedal: bool = True
    """Whether to work the pedal, and play the scenario's jogs and commands."""

    def scene(self) -> Scene:
        frame = read_image(Path(self.texture)) if self.texture else None
        return Scene(Robot(self.robot), Scenario.load(self.scenario), self.seed, frame)


class SceneNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        self._images = self.create_publisher(Image, topics.RAW_IMAGE, NEWEST)
        self._infos = self.create_publisher(CameraInfo, topics.CAMERA_INFO, RELIABLE)

    def show(self, image: Pixels, header: Header) -> None:
        focal, (width, height) = optics.FOCAL_PX, optics.SIZE
        matrix = [focal, 0.0, width / 2, 0.0, focal, height / 2, 0.0, 0.0, 1.0]
        info = CameraInfo(header=header, width=width, height=height, k=matrix, d=[0.0] * 5)
        info.distortion_model, info.r = "plumb_bob", [1.0, 0, 0, 0, 1.0, 0, 0, 0, 1.0]
        info.p = [*matrix[:3], 0.0, *matrix[3:6], 0.0, *matrix[6:], 0.0]
        self._infos.publish(info)
        self._images.publish(to_image_message(image, header))
