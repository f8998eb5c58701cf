"""Tracking frames."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.api.arguments import finite_time, with_plain_paths
from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import PerceptionOptions
from surgatt_ros.data.frames.framing import Framing, cut_picture
from surgatt_ros.data.frames.sources import DEFAULT_FPS, open_source
from surgatt_ros.data.instruments import Instrument
from surgatt_ros.data.observation import Background, Landmark
from surgatt_ros.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Attention:
    """One frame's result, with the meanings of FovTarget. Places are fractions of the image."""

    time_s: float
    valid: bool
    confidence: float
    x: float
    y: float
    box: tuple[float, float, float, float]
    """Its centre, width and height."""
    image_size: tuple[int, int]
    """Width and height, in pixels."""
    reason: str = ""
    frame_repeated: bool = False
    content: tuple[float, float, float, float] = (0.5, 0.5, 0.5, 0.5)
    """The scope's circle: its centre and its two radii."""
    heatmap: NDArray[np.uint8] | None = field(default=None, repr=False, compare=False)
    """Of the whole image, 240 wide."""
    background: Background | None = None
    """How far the background has gone, if the frame shows that. A `Controller` checks it."""
    instruments: tuple[Instrument, ...] = ()
    """Every instrument in view."""
    attended_id: int = 0
    """The id of the one that has the attention, or 0 if none has."""
    landmarks: tuple[Landmark, ...] = field(default=(), repr=False)
    """Points of the background, from which a `Controller` learns how far away the tissue is."""


class AttentionTracker:
    """Finds the instruments and the attention in one frame after another."""

    def __init__(self, **parameters: Any) -> None:
        """Takes the perception node's parameters, except `image_transport`."""
        self._settings = PerceptionOptions.parse(with_plain_paths(parameters))
        self._perception = Perception(self._settings)

    def update(self, image: NDArray[np.uint8], time_s: float) -> Attention:
        """Track the next frame: 8-bit BGR, of any size. Time that goes back starts afresh."""
        image = np.asarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError(
                f"The image is {image.dtype}, {image.shape}: give uint8, (rows, columns, 3)."
            )
        picture = cut_picture(image, self._settings)
        seen = self._perception.update(picture, finite_time(time_s))
        return Attention(
            time_s=time_s,
            valid=seen.valid,
            confidence=seen.confidence,
            x=seen.centroid[0],
            y=seen.centroid[1],
            box=seen.box[:],
            image_size=picture.size,
            reason=seen.reason,
            frame_repeated=seen.frame_repeated,
            content=(*seen.centre, *seen.radii),
            heatmap=self._perception.heatmap(),
            background=seen.background,
            instruments=seen.instruments,
            attended_id=seen.attended_id,
            landmarks=seen.landmarks,
        )

    def reset(self) -> None:
        """Forget the earlier frames, as for a new video."""
        self._perception.reset()


def read_frames(
    path: str | os.PathLike[str],
    *,
    fps: float = DEFAULT_FPS,
    topic: str | None = None,
    significant_bits: int = 16,
) -> Iterator[tuple[NDArray[np.uint8], float]]:
    """Each BGR frame of a video, frame folder or bag, with its time in seconds.

    `fps` times a folder's frames, and `topic` picks a bag's camera. `significant_bits` says how
    many of a 16-bit pixel's bits the camera fills.
    """
    if not fps > 0:
        raise InputError(f"fps is {fps}: give a number greater than 0.")
    bits = Framing.parse({"significant_bits": significant_bits}).significant_bits
    source = open_source(Path(path), fps, topic, bits)
    return ((frame.image, frame.time_s) for frame in source.frames())
