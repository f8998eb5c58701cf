"""The perception node: images in; the attention target and heatmap out."""

import time

import cv2
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from surgatt_ros.attention.tracker import Attention, Tracker, TrackerSettings
from surgatt_ros.data.encodings import seconds
from surgatt_ros.data.images import Pixels, to_grey_levels
from surgatt_ros.msg import FovTarget
from surgatt_ros.nodes.base import RELIABLE, BaseNode, Health, run
from surgatt_ros.nodes.images import ImageInput, ImageSettings, to_image_message


class PerceptionSettings(TrackerSettings, ImageSettings):
    pass


class PerceptionNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("perception")
        settings = self.read_settings(PerceptionSettings)
        cv2.setNumThreads(1)  # Its work here is too small to be worth waking threads for.
        self._tracker = Tracker(settings)  # It warms up, so subscribe only afterwards.
        self._targets = self.create_publisher(FovTarget, "attention/target", RELIABLE)
        self._heatmaps = self.create_publisher(Image, "attention/heatmap", RELIABLE)
        self._images = ImageInput(self, settings, self._on_frame)
        self.get_logger().info(
            f"Running {self._tracker.observer.folder.path} on {self._tracker.backend}."
        )

    def health(self) -> Health:
        return self._images.health(backend=self._tracker.backend)

    def _on_frame(self, image: Pixels, header: Header) -> None:
        attention = self._tracker.update(image, seconds(header.stamp) or self.now().stamp_s)
        message = to_target_message(attention, header, image)
        message.processing_time_s = time.monotonic() - self._images.taken_s
        self._targets.publish(message)
        if self._heatmaps.get_subscription_count():
            self._heatmaps.publish(to_image_message(to_grey_levels(attention.heatmap), header))


def to_target_message(attention: Attention, header: Header, image: Pixels) -> FovTarget:
    return FovTarget(
        header=header,
        valid=attention.valid,
        reason=attention.reason,
        frame_repeated=attention.frame_repeated,
        x=attention.x,
        y=attention.y,
        confidence=attention.confidence,
        image_width=image.shape[1],
        image_height=image.shape[0],
        **{f"box_{name}": value for name, value in attention.box._asdict().items()},
        **{f"content_{name}": value for name, value in attention.content._asdict().items()},
    )


def main() -> None:
    run(PerceptionNode)


if __name__ == "__main__":
    main()
