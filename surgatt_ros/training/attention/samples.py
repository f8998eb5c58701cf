"""What the detector learns from: labelled frames, and collages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from surgatt_ros.attention.spec import PASSIVE, UNTYPED
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import DOUBTFUL, LabelledFrame, TrainingSet
from surgatt_ros.training.attention import augment, collage, negatives
from surgatt_ros.training.attention.benches import dry_scene
from surgatt_ros.training.attention.collage import Collage
from surgatt_ros.training.attention.sprites import Sprite, cut_out
from surgatt_ros.training.loop import Samples

UNKNOWN_CLASS = -1  # Of an instrument whose label names no type.
MASK_STRIDE = 4  # In pixels.
_MAX_BOXES = 8  # In a frame. The rows are padded to it.
_CUT_OUTS_A_VIDEO = 100  # At most.
_MIN_BOX_SHAFTS = 2.0  # A smaller box, as of jaws that are buried, is too hard to match.
_DRY_SHARE = 0.6  # Of the collages. The others are on a frame whose instruments are painted out.
_CLUTTERED_SHARE = 0.3  # Of the dry ones.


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
    weights /= np.bincount(videos, weights)[videos] ** 0.5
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
        self._masks = [data.mask_of(frame) for frame in data.train]
        self._cut_outs = _cut_outs(data) if collage_share else []

    def draw(self, rng: Generator) -> dict[str, Any]:
        """An image, and a row for each instrument: class, box, tip, shaft and width.

        `mask` is the instruments' share of each cell, or NaN, and `doubt` the doubtful share.
        """
        luck, has_mask = rng.random(), True
        if luck < _DRY_SHARE * self._collage_share:
            image, tools, marks = self._dry(rng)
        else:
            index = int(self._cumulative[:-1].searchsorted(rng.random()))
            has_mask = self._masks[index].exists()
            image, tools, marks = made = self._labelled(index, rng)
            self._alter(made, has_mask and luck < self._collage_share, rng)
        if rng.random() < self._collage_share / 2:
            collage.add_captions(image, rng)
        labels = np.zeros((_MAX_BOXES, 10), np.float32)
        for row, tool in zip(labels, tools, strict=False):
            kind, tip = self._classes.get(tool.name, UNKNOWN_CLASS), tool.tip or (np.nan, np.nan)
            row[:] = (kind, *tool.box, *tip, *tool.shaft, tool.shaft_width)
            least = _MIN_BOX_SHAFTS * min(tool.shaft_width, 0.06) * self._size[0]
            row[3:5] = np.maximum(row[3:5], np.divide(least, self._size))
        cells = self._size[0] // MASK_STRIDE, self._size[1] // MASK_STRIDE
        shares = cv2.resize(marks, cells, interpolation=cv2.INTER_AREA) / np.float32(255)
        return {
            "image": augment.relight(image, rng),
            "tools": labels,
            "mask": shares[..., 0] * np.float32(1 if has_mask else np.nan),
            "doubt": shares[..., 1].copy(),
        }

    def _labelled(self, index: int, rng: Generator) -> Collage:
        view = augment.View.random(rng, strength=rng.choice((0.4, 1.0), p=(0.35, 0.65)))
        source, marks = read_image(self._frames[index].image), self._unmarked()
        if self._masks[index].exists():
            values = read_image(self._masks[index], cv2.IMREAD_GRAYSCALE)
            both = np.dstack([(values > 0) & (values != DOUBTFUL), values == DOUBTFUL])
            marks = view.image(both * np.uint8(255), self._size)
        seen = (view.tool(tool, source.shape[1::-1], self._size) for tool in self._targets[index])
        return Collage(view.image(source, self._size), [*filter(None, seen)], marks)

    def _alter(self, made: Collage, starts_bare: bool, rng: Generator) -> None:
        if starts_bare:
            negatives.paint_out(made)
            count = rng.choice(3, p=(0.45, 0.35, 0.2))
        else:
            count = int(rng.random() < 0.4 * self._collage_share)
        for _ in range(rng.poisson(3 * self._collage_share)):
            negatives.add_clutter(made, rng)
        if count:
            collage.add_instruments(made, self._cut_outs, count, True, rng)

    def _dry(self, rng: Generator) -> Collage:
        image = dry_scene(rng, self._size, is_cluttered=rng.random() < _CLUTTERED_SHARE)
        made = Collage(image, [], self._unmarked())
        count = rng.choice(4, p=(0.14, 0.2, 0.5, 0.16))
        collage.add_instruments(made, self._cut_outs, count, False, rng)
        if rng.random() < 0.25:
            collage.add_rim(made, rng)
        return made

    def _unmarked(self) -> Any:
        return np.zeros((*self._size[::-1], 2), np.uint8)
