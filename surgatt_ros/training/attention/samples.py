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
    NO_INSTRUMENT,
    OUTSIDE_BODY,
    SMOKE,
    VIEWS,
)
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.instruments import Tool
from surgatt_ros.data.labels.attention import LabelledFrame, TrainingSet
from surgatt_ros.training.attention import augment, collage
from surgatt_ros.training.attention.collage import Scene
from surgatt_ros.training.attention.sprites import Sprite, cut_out
from surgatt_ros.training.loop import Samples

PASSIVE = "passive "
UNKNOWN_CLASS = -1
MASK_STRIDE = 4
_MAX_BOXES = 8
_DRY_SHARE = 0.5  # Of the collages. The others are on tissue.
_CUT_OUTS_A_VIDEO = 100
_MIN_BOX_SHAFTS = 2.0  # A smaller box, as of jaws that are buried, is too hard to match.
_SPOILERS = {
    INSIDE_TROCAR: (0.03, augment.inside_trocar),
    SMOKE: (0.012, augment.in_smoke),
    BLACK_FRAME: (0.006, augment.blacked_out),
}


def name_tools(frame: LabelledFrame, tools: Sequence[Tool]) -> list[Tool]:
    """The detector's targets: the attention box under its instrument's name, then the others."""
    named, others = [], list(tools)
    if (box := frame.box) is not None:
        others.sort(key=lambda tool: box.iou(tool.box), reverse=True)
        own = others.pop(0) if others and box.iou(others[0].box) > 0.5 else Tool("", box)
        named.append(own._replace(name=own.name or "attention", box=box))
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


def _free_part(tools: Sequence[Tool], mask: Any, rng: Generator) -> Box | None:
    """A part of a frame with no instrument in it, if one turns up."""
    for _ in range(20):
        side = rng.uniform(0.35, 0.6)
        part = Box(rng.uniform(0.3, 0.7), rng.uniform(side / 2, 1 - side / 2), side, side)
        is_free = not any(part.iou(tool.box) > 0.002 for tool in tools)
        if is_free and (mask is None or augment.View.of(part).image(mask, (32, 32)).mean() < 1):
            return part
    return None


class DetectorSamples(Samples):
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
        luck = rng.random()
        is_dry = luck < _DRY_SHARE * self._collage_share
        scene = self._dry(rng) if is_dry else self._labelled(rng, luck < self._collage_share)
        image, tools, mask = scene
        view = OUTSIDE_BODY if is_dry and not tools else NO_INSTRUMENT
        for name, (share, spoil) in _SPOILERS.items():
            if rng.random() < share:
                image, tools, mask, view = spoil(image, rng), [], None, name
                break
        if rng.random() < self._collage_share / 2:
            collage.add_captions(image, rng)
        labels = np.zeros((_MAX_BOXES, 10), np.float32)
        for row, tool in zip(labels, tools, strict=False):
            kind, tip = self._classes.get(tool.name, UNKNOWN_CLASS), tool.tip or (np.nan, np.nan)
            row[:] = (kind, *tool.box, *tip, *tool.shaft, tool.shaft_width)
            least = _MIN_BOX_SHAFTS * min(tool.shaft_width, 0.06) * self._size[0]
            row[3:5] = np.maximum(row[3:5], np.divide(least, self._size))
        size = (self._size[0] // MASK_STRIDE, self._size[1] // MASK_STRIDE)
        shares = np.full(size[::-1], np.nan, np.float32)
        if mask is not None:
            shares[:] = cv2.resize(mask, size, interpolation=cv2.INTER_AREA) / 255
        image = augment.relight(image, rng)
        return {"image": image, "tools": labels, "view": VIEWS.index(view), "mask": shares}

    def _labelled(self, rng: Generator, wants_tissue: bool) -> Scene:
        """With `wants_tissue`, a part of the frame that has only pasted instruments, if any."""
        index = int(self._cumulative[:-1].searchsorted(rng.random()))
        source, mask = read_image(self._frames[index].image), None
        if self._masks[index].exists():
            mask = (read_image(self._masks[index], cv2.IMREAD_GRAYSCALE) > 0) * np.uint8(255)
        part = _free_part(self._targets[index], mask, rng) if wants_tissue else None
        if part:
            view, count = augment.View.of(part), rng.choice(3, p=(0.2, 0.5, 0.3))
        else:
            view = augment.View.random(rng, strength=rng.choice((0.4, 1.0), p=(0.35, 0.65)))
            count = int(rng.random() < 0.5 * self._collage_share)
        seen = (view.tool(tool, source.shape[1::-1], self._size) for tool in self._targets[index])
        if mask is not None:
            mask = view.image(mask, self._size)
        scene = Scene(view.image(source, self._size), [*filter(None, seen)], mask)
        collage.add_instruments(scene, self._cut_outs, count, True, rng)
        return scene

    def _dry(self, rng: Generator) -> Scene:
        scene = Scene(collage.dry_scene(rng, self._size), [], np.zeros(self._size[::-1], np.uint8))
        count = rng.choice(4, p=(0.07, 0.18, 0.5, 0.25))
        collage.add_instruments(scene, self._cut_outs, count, False, rng)
        if rng.random() < 0.25 and (rim := collage.rim(scene, rng)) is not None:
            scene.image[rim] = 0
            return scene._replace(mask=scene.mask * ~rim)
        return scene
