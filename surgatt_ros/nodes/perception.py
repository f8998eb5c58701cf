"""The perception node: images in; the instruments, the attention target and the heatmap out."""

import time
from typing import Any

import cv2
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode, Health, run
from surgatt_ros.nodes.common.images import ImageInput, ImageSettings, to_image_message
from surgatt_ros.nodes.common.observations import ObservationPublisher
from surgatt_ros.nodes.common.parameters import follow_planner


class PerceptionSettings(TrackerSettings, ImageSettings):
    """The node's parameters."""


class PerceptionNode(BaseNode):
    """Publishes one observation for each frame that it has time for."""

    def __init__(self) -> None:
        super().__init__("perception")
        has_selection = self.has_parameter("selection")
        settings = self.read_settings(PerceptionSettings)
        cv2.setNumThreads(1)  # Its work here is too small to be worth waking threads for.
        self.get_logger().info("Loading the model. The first start converts it, and takes longer.")
        self._perception = Perception(settings)  # It warms up, so subscribe only afterwards.
        self._tracker, folder = self._perception.tracker, self._perception.observer.folder
        self._digest = folder.digest()
        self._observations = ObservationPublisher(self)
        self._heatmaps = self.create_publisher(Image, topics.HEATMAP, RELIABLE)
        self._stills = self.create_publisher(Bool, topics.BACKGROUND_STILL, RELIABLE)
        if not has_selection:
            follow_planner(self, self._on_planners_mode)
        self._images = ImageInput(self, settings, self._on_frame)
        self.get_logger().info(f"Running {folder.path} on {self._perception.backend}.")

    def health(self) -> Health:
        """That of the camera, with the model and the engine in use."""
        return self._images.health(
            backend=self._perception.backend,
            model_sha256=self._digest,
            selection=self._tracker.selection,
        )

    def _on_planners_mode(self, planners: dict[str, Any]) -> None:
        self._tracker.selection = "top1" if planners.get("mode") == "top1" else "attention"

    def _on_frame(self, picture: Picture, header: Header) -> None:
        time_s = seconds(header.stamp) or self.now().stamp_s
        observation = self._perception.update(picture, time_s)
        processing_s = time.monotonic() - self._images.taken_s
        self._observations.publish(observation, header, picture.size, processing_s)
        self._stills.publish(Bool(data=self._perception.flow.is_still))
        if self._heatmaps.get_subscription_count():
            self._heatmaps.publish(to_image_message(self._perception.heatmap(), header))


def main() -> None:
    """Run the node until it is told to stop."""
    run(PerceptionNode)


if __name__ == "__main__":
    main()
