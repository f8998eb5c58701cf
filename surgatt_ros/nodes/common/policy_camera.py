"""The camera's frames, for a user's policy that asks for the picture."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from rosbags.serde import SerdeError

from surgatt_ros.data import topics
from surgatt_ros.data.bags.camera_types import TRANSPORTS, camera_types
from surgatt_ros.data.frames.framing import cut_picture
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.streams import FrameDecoder, Shot
from surgatt_ros.errors import InputError
from surgatt_ros.nodes.common.base import BaseNode
from surgatt_ros.nodes.common.images import ImageSettings
from surgatt_ros.nodes.common.parameters import MaskWatch, from_files

_KEPT = 12  # Frames that await their observation: the planner's target timeout, at 40 frames/s.


class PolicyCamera:
    """Reads the camera as perception does. The node's thread only keeps the messages' bytes."""

    def __init__(self, node: BaseNode) -> None:
        self._node, self._subscription = node, None
        self._settings: ImageSettings | None = None
        self._types = camera_types()
        self._watch = MaskWatch(node, self._configure, ["perception"])
        self._configure("perception", from_files("perception", node.get_namespace()))

    def picture(self, stamp_ns: int) -> Pixels | None:
        """Of the frame nearest to that stamp, masked and cropped. Call it from one other thread.

        Raises InputError if the frames cannot be read.
        """
        settings, waiting, decoder, shots = self._stream
        if len(waiting) == waiting.maxlen:  # Packets may have been lost.
            decoder.restart()
        for _ in range(len(waiting)):
            try:
                kind = TRANSPORTS[settings.image_transport]
                message = self._types.deserialize_cdr(memoryview(waiting.popleft()), kind)
            except SerdeError as error:
                raise InputError(f"A frame is not readable: {error}") from error
            shots.extend(decoder.add(message))
        if not (shots and self._watch.is_settled):
            return None
        shot = min(shots, key=lambda shot: abs(shot.stamp_ns - stamp_ns))
        framing = settings.model_copy(update={"masks": self._watch.masks})
        return cut_picture(shot.pixels(), framing).pixels

    def _configure(self, _node: str, values: Mapping[str, Any]) -> None:
        own = {name: value for name, value in values.items() if name in ImageSettings.model_fields}
        if (settings := ImageSettings.parse(own, "perception: Parameter")) == self._settings:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        waiting = deque[bytes](maxlen=max(_KEPT, settings.qos.depth))
        self._settings, decoder = settings, FrameDecoder(settings.significant_bits)
        self._stream = settings, waiting, decoder, deque[Shot](maxlen=_KEPT)
        kind, topic = settings.topic(self._node.resolve_topic_name(topics.RAW_IMAGE))
        self._subscription = self._node.create_subscription(
            kind, topic, waiting.append, settings.qos, raw=True
        )
