"""From the instruments' outlines to a data set's labels, and the sheets to check them on."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surgatt_ros.data.frames.images import read_image, write_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import write_box
from surgatt_ros.data.labels.marks import Mark, tool_name, working_at
from surgatt_ros.drawing.contact_sheet import ContactSheets
from surgatt_ros.training.attention.masks import Mask, tool_from_mask
from surgatt_ros.training.labelling.carry import Outlines

_JUMP = 0.15  # Of the image. A frame is doubtful if a tip moves further,
_OFF_THE_MARK = 0.05  # or lies further from its mark,
_GROWTH = 2.0  # or if a mask's area changes by this factor.


class Folders(NamedTuple):
    """One video's, relative to the data set."""

    images: str
    labels: str
    masks: str
    review: str

    @classmethod
    def of(cls, split: str, video: str) -> "Folders":
        """Those of this video in this split."""
        kinds = ("images", "labels", "masks")
        return cls._make([*(f"{kind}/{split}/{video}" for kind in kinds), f"review/{video}"])


class Labels(NamedTuple):
    """What `write_labels` leaves for its caller to record and to say."""

    tools: dict[str, list[Tool]]
    """By the image's path in the data set."""
    doubtful: list[int]
    """The frames in which an instrument jumps, changes size, comes, goes or misses its mark."""


class _Seen(NamedTuple):
    tool: Tool
    mask: Mask


def write_labels(
    root: Path,
    folders: Folders,
    images: Mapping[int, Path],
    marks: Sequence[Mark],
    outlines: Outlines,
) -> Labels:
    """Write each frame's box and mask, and the contact sheets, under `root`."""
    labels, sheets = Labels({}, []), ContactSheets(root / folders.review)
    before: dict[str, _Seen] | None = None
    for frame, path in images.items():
        seen = {
            name: _Seen(tool, mask)
            for name, mask in outlines.of(frame).items()
            if (tool := tool_from_mask(mask, name=tool_name(name)))
        }
        is_doubtful = before is not None and _differ(before, seen)
        is_doubtful |= any(_misses(mark, seen) for mark in marks if mark.frame == frame)
        labels.doubtful.extend([frame] * is_doubtful)
        labels.tools[f"{folders.images}/{path.name}"] = [one.tool for one in seen.values()]

        image, working = read_image(path), seen.get(working_at(marks, frame) or "")
        numbered = np.zeros(image.shape[:2], np.uint8)
        for number, one in enumerate(seen.values(), 1):
            numbered[one.mask] = number
        write_image(root / folders.masks / f"{path.stem}.png", numbered)
        write_box(root / folders.labels / f"{path.stem}.txt", working.tool.box if working else None)
        shown = [(one.tool, one.mask, one is working) for one in seen.values()]
        sheets.add(frame, image, shown, is_doubtful)
        before = seen
    sheets.flush()
    return labels


def _differ(before: Mapping[str, _Seen], after: Mapping[str, _Seen]) -> bool:
    return before.keys() != after.keys() or any(
        _apart(one.tool, after[name].tool.tip) > _JUMP
        or not 1 / _GROWTH < one.mask.sum() / after[name].mask.sum() < _GROWTH
        for name, one in before.items()
    )


def _misses(mark: Mark, seen: Mapping[str, _Seen]) -> bool:
    found = seen.get(mark.instrument)
    return found is None or _apart(found.tool, mark.tip) > _OFF_THE_MARK


def _apart(tool: Tool, place: tuple[float, float] | None) -> float:
    return math.dist(tool.tip, place) if tool.tip and place else math.inf
