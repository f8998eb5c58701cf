"""From perception's messages to an observation. They may be rclpy's, or read from a bag."""

from dataclasses import replace
from typing import Any

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.instruments import UNKNOWN, Instrument
from surgatt_ros.data.observation import Background, Landmark, Observation


def from_observation(message: Any) -> Observation:
    """All that the message says. Raises ValueError if its lists do not match in length."""
    seen = from_target(message.target, message)
    kinds = zip(seen.instruments, message.types or [UNKNOWN] * len(seen.instruments), strict=True)
    gone = Background(message.background_x, message.background_y, message.background_run)
    marks = zip(message.landmark_ids, message.landmark_x, message.landmark_y, strict=True)
    return replace(
        seen,
        stamp_s=seconds(message.header.stamp),
        instruments=tuple(one._replace(type=kind) for one, kind in kinds),
        background=gone if gone.run else None,
        landmarks=tuple(map(Landmark._make, marks)),
    )


def from_target(message: Any, instruments: Any = None) -> Observation:
    """Of a FovTarget, and of the same frame's Instruments if they are at hand."""
    has_size = message.image_width and message.image_height
    has_circle = message.content_radius_x > 0
    radii = (message.content_radius_x, message.content_radius_y)
    return Observation(
        stamp_s=seconds(message.header.stamp),
        valid=message.valid,
        confidence=message.confidence,
        centroid=(message.x, message.y),
        box=Box(message.box_x, message.box_y, message.box_width, message.box_height),
        centre=(message.content_x, message.content_y) if has_circle else Observation.centre,
        aspect=message.image_width / message.image_height if has_size else Observation.aspect,
        frame_repeated=message.frame_repeated,
        reason=message.reason,
        radii=radii if has_circle else Observation.radii,
        instruments=tuple(map(_from_instrument, instruments.instruments)) if instruments else (),
        attended_id=instruments.attended_id if instruments else 0,
    )


def _from_instrument(one: Any) -> Instrument:
    return Instrument(
        id=one.id,
        box=Box(one.box_x, one.box_y, one.box_width, one.box_height),
        confidence=one.confidence,
        tip=(one.tip_x, one.tip_y),
        shaft=(one.shaft_x, one.shaft_y),
        shaft_width=one.shaft_width,
        passive=one.passive,
        moving=one.moving,
    )
