"""The perception node: images in; the instruments, the attention target and the heatmap out."""

import time
from typing import Any

import cv2
from geometry_msgs.msg import Vector3, Vector3Stamped
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header

from surgatt_ros.attention.background import BackgroundFollower
from surgatt_ros.attention.tracker import Attention, Tracker, TrackerSettings
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.data.frames.images import to_grey_levels
from surgatt_ros.msg import FovTarget, Instruments
from surgatt_ros.nodes.common.base import RELIABLE, BaseNode, Health, run
from surgatt_ros.nodes.common.images import ImageInput, ImageSettings, to_image_message
from surgatt_ros.nodes.common.instruments import to_instruments_message
from surgatt_ros.nodes.common.planner_parameters import follow_planner


class PerceptionSettings(TrackerSettings, ImageSettings):
    pass


class PerceptionNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("perception")
        has_selection = self.has_parameter("selection")
        settings = self.read_settings(PerceptionSettings)
        cv2.setNumThreads(1)  # Its work here is too small to be worth waking threads for.
        self.get_logger().info("Loading the model. The first start converts it, and takes longer.")
        self._tracker = Tracker(settings)  # It warms up, so subscribe only afterwards.
        self._digest = self._tracker.observer.folder.digest()
        self._targets = self.create_publisher(FovTarget, topics.TARGET, RELIABLE)
        self._instruments = self.create_publisher(Instruments, topics.INSTRUMENTS, RELIABLE)
        self._heatmaps = self.create_publisher(Image, topics.HEATMAP, RELIABLE)
        self._background = BackgroundFollower()
        self._backgrounds = self.create_publisher(Vector3Stamped, topics.BACKGROUND, RELIABLE)
        self._stills = self.create_publisher(Bool, topics.BACKGROUND_STILL, RELIABLE)
        if not has_selection:
            follow_planner(self, self._on_planners_mode)
        self._images = ImageInput(self, settings, self._on_frame)
        self.get_logger().info(
            f"Running {self._tracker.observer.folder.path} on {self._tracker.backend}."
        )

    def health(self) -> Health:
        return self._images.health(
            backend=self._tracker.backend,
            model_sha256=self._digest,
            selection=self._tracker.selection,
        )

    def _on_planners_mode(self, planners: dict[str, Any]) -> None:
        self._tracker.selection = "top1" if planners.get("mode") == "top1" else "attention"

    def _on_frame(self, picture: Picture, header: Header) -> None:
        time_s = seconds(header.stamp) or self.now().stamp_s
        in_crop = self._tracker.update(picture.pixels, time_s)
        attention = in_crop.in_whole(picture)
        if gone := self._background.update(in_crop.small, picture, in_crop.instruments):
            vector = Vector3(x=gone.x, y=gone.y, z=float(gone.run))
            self._backgrounds.publish(Vector3Stamped(header=header, vector=vector))
        self._instruments.publish(
            to_instruments_message(attention.instruments, attention.attended_id, header)
        )
        message = to_target_message(attention, header, picture)
        message.processing_time_s = time.monotonic() - self._images.taken_s
        self._targets.publish(message)
        self._stills.publish(Bool(data=self._background.is_still))
        if self._heatmaps.get_subscription_count():
            heatmap = picture.spread(to_grey_levels(attention.heatmap))
            self._heatmaps.publish(to_image_message(heatmap, header))


def to_target_message(attention: Attention, header: Header, picture: Picture) -> FovTarget:
    """`attention` is already in fractions of the whole image."""
    return FovTarget(
        header=header,
        valid=attention.valid,
        reason=attention.reason,
        frame_repeated=attention.frame_repeated,
        x=attention.x,
        y=attention.y,
        confidence=attention.confidence,
        image_width=picture.size[0],
        image_height=picture.size[1],
        **{f"box_{name}": value for name, value in attention.box._asdict().items()},
        **{f"content_{name}": value for name, value in attention.content._asdict().items()},
    )


def main() -> None:
    run(PerceptionNode)


if __name__ == "__main__":
    main()
