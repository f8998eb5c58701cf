"""The video of a closed loop: the outside view beside the scope's, from the run's bag."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surgatt_ros.data.bags.reader import BagReader
from surgatt_ros.data.frames.encodings import decode_image, nanoseconds
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.drawing.overlay import draw_overlay
from surgatt_ros.evaluation.runs.recording import overlays
from surgatt_ros.sim.scene import optics
from surgatt_ros.sim.scene.world import FRAME_S, OUTSIDE_FRAME_S

OUTSIDE_TOPIC = "simulator/outside/compressed"
_FRAME_NS = round(FRAME_S * 1e9)


def write_film(bag: BagReader, path: Path, full_pan_rad_s: float, footer: str) -> None:
    scope = overlays(bag, full_pan_rad_s, footer)
    drawn = next(scope, None)
    black = np.zeros((optics.HEIGHT, optics.WIDTH, 3), np.uint8)
    nothing = draw_overlay(black, None, bottom=[footer])
    with VideoWriter(path, 1 / FRAME_S) as video:
        for time_ns, outside in _outside_views(bag):
            while drawn and drawn[0] < time_ns:
                drawn = next(scope, None)
            if drawn is None:
                break
            video.write(np.hstack([outside, drawn[1] if drawn[0] == time_ns else nothing]))


def _outside_views(bag: BagReader) -> Iterator[tuple[int, Pixels]]:
    """One for each of the scope's frames, which come more often."""
    for _, _, message in bag.messages([f"/{OUTSIDE_TOPIC}"]):
        image = decode_image(message)
        for repeat in range(round(OUTSIDE_FRAME_S / FRAME_S)):
            yield nanoseconds(message.header.stamp) + repeat * _FRAME_NS, image
