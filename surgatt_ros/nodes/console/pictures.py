"""Pairs each frame with its results, and draws it if a page asks."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cv2

from surgatt_ros.data import topics
from surgatt_ros.data.frames.streams import Shot
from surgatt_ros.evaluation.runs.recording import draw_results
from surgatt_ros.nodes.common.viewer import FULL_ARROW_RAD_S, WAITING_FRAMES, ByStamp

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 80)


class Picture(NamedTuple):
    """A frame that is ready to be drawn."""

    shot: Shot
    results: Mapping[str, Any]
    """The messages with its stamp, by topic."""
    ready_s: float
    """On the steady clock."""

    def jpeg(self, captions: Mapping[str, Any]) -> bytes:
        """Raises InputError if the frame cannot be read."""
        results = {**captions, **self.results}
        drawn = draw_results(self.shot.pixels(), results, FULL_ARROW_RAD_S, is_captioned=False)
        return cv2.imencode(".jpg", drawn, _JPEG)[1].tobytes()


class Pairing:
    """A frame is shown with its own results. While perception gives none, it is shown bare."""

    def __init__(self, show: Callable[[Picture], None]) -> None:
        self._show = show
        self._waiting = ByStamp()
        self._unanswered = 0
        self.has_heatmaps = True
        """Whether to wait for one. The simulator's true targets come without."""

    def on_shot(self, shot: Shot) -> None:
        """Take a frame."""
        self._unanswered += 1
        self.on_result(topics.IMAGE, shot.stamp_ns, shot)
        if self._unanswered > WAITING_FRAMES:
            self._show(Picture(shot, {}, time.monotonic()))

    def on_result(self, role: str, stamp_ns: int, message: Any) -> None:
        """Take a part of the frame with this stamp, and show the frame if it is whole."""
        found = self._waiting.get(stamp_ns, {})
        found[role] = message
        self._waiting.put(stamp_ns, found)
        lacks_heatmap = self.has_heatmaps and topics.HEATMAP not in found
        if topics.IMAGE in found and topics.TARGET in found and not lacks_heatmap:
            while self._waiting.popitem(last=False)[0] != stamp_ns:
                pass  # An older frame must not be shown after this one.
            self._unanswered = 0
            self._show(Picture(found.pop(topics.IMAGE), found, time.monotonic()))
