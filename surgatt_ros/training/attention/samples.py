"""What the detector learns from: labelled frames, collages, and frames that show nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.attention.spec import (
    BLACK_FRAME,
    INSIDE_TROCAR,
    OUTSIDE_BODY,
    PASSIVE,
    SMOKE,
    UNTYPED,
    VIEWS,
)
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import LabelledFrame, TrainingSet
from surgatt_ros.data.observation import NO_INSTRUMENT
from surgatt_ros.training.attention import augment, collage
from surgatt_ros.training.attention.sprites import Sprite, cut_out
from surgatt_ros.training.loop import Samples

UNKNOWN_CLASS = -1  # Of an instrument whose label names no type.
_MAX_BOXES = 8  # In a frame. The rows are padded to it.
_CUT_OUTS_A_VIDEO = 100  # At most.
_MIN_BOX_SHAFTS = 2.0  # A smaller box, as of jaws that are buried, is too hard to match.
_SPOILERS = {
    INSIDE_TROCAR: (0.025, augment.inside_trocar),
    SMOKE: (0.012, augment.in_smoke),
    BLACK_FRAME: (0.006, augment.blacked_out),
}


def name_tools(frame: LabelledFrame, tools: Sequence[Tool]) -> list[Tool]:
    """The detector's targets: the attention box under its instrument's name, then the others."""
    named, others = [], list(tools)
    if (box := frame.box) is not None:
        others.sort(key=lambda tool: box.iou(tool.box), reverse=True)
        own = others.pop(0) if others and box.iou(others[0].box) > 0.5 else Tool("", box)
        named.append(own._replace(name=own.name or UNTYPED, box=box))
    return named + [tool._replace(name=tool.name and PASSIVE + tool.name) for tool in others]


def frame_weights(frames: Sequence[LabelledFrame], kinds: Sequence[str]) -> np.ndarray:
    """Chances that favour short videos, and a video's rare instruments, over long runs of one."""
    groups = [(frame.video, kind) for frame, kind in zip(frames, kinds, strict=True)]
    sizes = Counter(groups)
    weights = np.array([(sizes[group] + 20) ** -0.5 for group in groups])
    weights[[frame.box is None for frame in frames]] *= 0.7
    _, videos = np.unique([frame.video for frame in frames], return_inverse=True)
    weights /= np.bincount(videos, weights)[videos] ** 0.8
    return np.asarray(weights / weights.sum())


def _cut_outs(data: TrainingSet) -> list[Sprite]:
    """A few from each video, because neighbouring frames give nearly the same ones."""
    found = defaultdict(list)
    for frame in data.train:
        if (path := data.mask_of(frame)).exists():
            image, mask = read_image(frame.image), read_image(path, cv2.IMREAD_GRAYSCALE)
            values = cv2.resize(mask, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            for value, tool in enumerate(data.tools_in(frame), 1):
                if sprite := cut_out(image, values == value, tool):
                    found[frame.video].append(sprite)
    return [one for own in found.values() for one in own[:: 1 + len(own) // _CUT_OUTS_A_VIDEO]]


class DetectorSamples(Samples):
    """A stream of augmented frames, of which `collage_share` are made up."""

    def __init__(
        self,
        data: TrainingSet,
        classes: Sequence[str],
        size: tuple[int, int],
        collage_share: float,
        seed: int,
    ) -> None:
        super().__init__(len(data.train), seed)
        self._frames, self._size, self._collage_share = data.train, size, collage_share
        self._targets = [name_tools(frame, data.tools_in(frame)) for frame in data.train]
        # A pasted grasper is a passive one, and any other name that is no class is unknown.
        self._classes = {name: index for index, name in enumerate(classes)}
        self._classes = {
            n.removeprefix(PASSIVE): i for n, i in self._classes.items()
        } | self._classes
        pairs = zip(data.train, self._targets, strict=True)
        kinds = [tools[0].name if frame.box else "" for frame, tools in pairs]
        self._cumulative = frame_weights(data.train, kinds).cumsum()
        self._cut_outs = _cut_outs(data) if collage_share else []

    def draw(self, rng: Generator) -> dict[str, Any]:
        """An image, its view, and a row for each instrument: class, box, tip, shaft and width."""
        is_dry = rng.random() < self._collage_share
        image, tools = self._dry(rng) if is_dry else self._labelled(rng)
        view = OUTSIDE_BODY if is_dry and not tools else NO_INSTRUMENT
        for name, (share, spoil) in _SPOILERS.items():
            if rng.random() < share:
                image, tools, view = spoil(image, rng), [], name
                break
        if rng.random() < self._collage_share / 2:
            collage.add_captions(image, rng)
        labels = np.zeros((_MAX_BOXES, 10), np.float32)
        for row, tool in zip(labels, tools, strict=False):
            kind, tip = self._classes.get(tool.name, UNKNOWN_CLASS), tool.tip or (np.nan, np.nan)
            row[:] = (kind, *tool.box, *tip, *tool.shaft, tool.shaft_width)
            least = _MIN_BOX_SHAFTS * min(tool.shaft_width, 0.06) * self._size[0]
            row[3:5] = np.maximum(row[3:5], np.divide(least, self._size))
        return {"image": augment.relight(image, rng), "tools": labels, "view": VIEWS.index(view)}

    def _labelled(self, rng: Generator) -> tuple[Pixels, list[Tool]]:
        index = int(self._cumulative[:-1].searchsorted(rng.random()))
        view = augment.View.random(rng, strength=rng.choice((0.4, 1.0), p=(0.25, 0.75)))
        source = read_image(self._frames[index].image)
        image = view.image(source, self._size)
        seen = (view.tool(tool, source.shape[1::-1], self._size) for tool in self._targets[index])
        count = int(rng.random() < 0.7 * self._collage_share)
        return image, collage.add_instruments(
            image, [*filter(None, seen)], self._cut_outs, count, rng
        )

    def _dry(self, rng: Generator) -> tuple[Pixels, list[Tool]]:
        image = collage.dry_scene(rng, self._size)
        count = rng.choice(4, p=(0.07, 0.18, 0.5, 0.25))
        tools = collage.add_instruments(image, [], self._cut_outs, count, rng)
        if rng.random() < 0.25:
            collage.add_rim(image, tools, rng)
        return image, tools
