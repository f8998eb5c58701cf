"""Carries each instrument's marks through the frames, forwards and backwards."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from tqdm import tqdm

from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.labels.marks import Mark
from surgatt_ros.errors import InputError
from surgatt_ros.training.attention.masks import Mask, without_strays
from surgatt_ros.training.labelling.prompts import outline_instrument


class Segmenter(Protocol):
    """`name` is an instrument's, and `index` a frame's place among those that are labelled."""

    def outline(self, name: str, index: int, image: Pixels, points: Any) -> Mask:
        """Of what these fractions of the image lie on. The last call for a frame is remembered."""

    def follow(self, name: str, index: int, image: Pixels, backwards: bool) -> Mask:
        """Into a frame beside the last, or beside one with an outline."""


class Outlines:
    """Each instrument's mask in each frame. They are packed, so that a long video fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._packed: dict[tuple[int, str], Any] = {}

    def add(self, frame: int, name: str, mask: Mask) -> None:
        """Keep an instrument's mask, less any specks."""
        self._packed[frame, name] = cv2.imencode(".png", without_strays(mask).view(np.uint8))[1]

    def of(self, frame: int) -> dict[str, Mask]:
        """Every instrument's mask in a frame, by name."""
        return {
            name: np.asarray(cv2.imdecode(self._packed[frame, name], cv2.IMREAD_GRAYSCALE), bool)
            for name in self.names
        }


def carry(images: Mapping[int, Path], marks: Sequence[Mark], segmenter: Segmenter) -> Outlines:
    """`images` are by frame number, in order. Raises InputError for a mark that it cannot use."""
    frames, first = list(images), dict[str, int]()
    for mark in marks:
        if mark.frame not in images:
            raise InputError(
                f"Frame {mark.frame} is marked, but is not among those to label, which are "
                f"{frames[0]} to {frames[-1]}."
            )
        first.setdefault(mark.instrument, frames.index(mark.frame))
    outlines, marked = Outlines(list(first)), {(mark.frame, mark.instrument) for mark in marks}
    for mark in tqdm(marks, "Outlining", unit="mark", disable=None):
        index, image = frames.index(mark.frame), read_image(images[mark.frame])
        mask = outline_instrument(mark, image, partial(segmenter.outline, mark.instrument, index))
        outlines.add(mark.frame, mark.instrument, mask)
    steps = [(index, False) for index in range(min(first.values()) + 1, len(frames))]
    steps += [(index, True) for index in reversed(range(max(first.values())))]
    for index, backwards in tqdm(steps, "Following", unit="frame", disable=None):
        image = read_image(images[frame := frames[index]])
        for name, start in first.items():
            if (index < start) == backwards and (frame, name) not in marked:
                outlines.add(frame, name, segmenter.follow(name, index, image, backwards))
    return outlines
