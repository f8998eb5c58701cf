"""Stage one: the proposal detector."""

from collections import Counter
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.detector import Detector, ResNetDetector
from surgatt_ros.attention.network.ultralytics_import import v8DetectionLoss
from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.networks.resnet import to_network_input
from surgatt_ros.training.attention.augment import View, inside_trocar, relight
from surgatt_ros.training.loop import Batch, Samples

PASSIVE = "passive "
_MAX_BOXES = 8
_TROCAR_SHARE = 0.015

NamedBoxes = list[tuple[str, Box]]


def name_boxes(frame: LabelledFrame, tools: NamedBoxes) -> NamedBoxes:
    """The detector's targets: the attention box under its instrument's name, then the others."""
    named: NamedBoxes = []
    others = list(tools)
    if (box := frame.box) is not None:
        others.sort(key=lambda tool: box.iou(tool[1]), reverse=True)
        matched = bool(others) and box.iou(others[0][1]) > 0.5
        named.append((others.pop(0)[0] if matched else "attention", box))
    return named + [(PASSIVE + name, box) for name, box in others]


def frame_weights(frames: Sequence[LabelledFrame], kinds: Sequence[str]) -> np.ndarray:
    """Chances that favour rare pairs of surgery and instrument over long runs of one scene."""
    groups = [(frame.video, kind) for frame, kind in zip(frames, kinds, strict=True)]
    sizes = Counter(groups)
    weights = np.array([(sizes[group] + 20) ** -0.5 for group in groups])
    weights[[frame.box is None for frame in frames]] *= 0.7
    return np.asarray(weights / weights.sum())


class DetectorSamples(Samples):
    def __init__(
        self,
        frames: Sequence[LabelledFrame],
        targets: Sequence[NamedBoxes],
        classes: Sequence[str],
        size: tuple[int, int],
        seed: int,
    ) -> None:
        super().__init__(len(frames), seed)
        self._frames, self._targets, self._classes, self._size = frames, targets, classes, size
        kinds = [boxes[0][0] if f.box else "" for f, boxes in zip(frames, targets, strict=True)]
        self._cumulative = frame_weights(frames, kinds).cumsum()

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        index = int(self._cumulative[:-1].searchsorted(rng.random()))
        view = View.random(rng, strength=rng.choice((0.4, 1.0), p=(0.25, 0.75)))
        image = view.image(read_image(self._frames[index].image), self._size)
        boxes = np.zeros((_MAX_BOXES, 5), np.float32)
        if rng.random() < _TROCAR_SHARE:
            image = inside_trocar(image, rng)
        else:
            for row, (name, box) in zip(boxes, self._targets[index], strict=False):
                if (seen := view.box(box)) is not None:
                    row[:] = (self._classes.index(name), *seen)
        return {"image": relight(image, rng), "boxes": boxes}


def start_with_small_boxes(detector: Detector) -> None:
    """The loss weights each box by its overlap with the label, and ultralytics' first boxes are
    15 cells wide. Those overlap a tip so little that a small data set would not get started.
    """
    head = detector.head
    if head.reg_max > 1:
        for branch in head.one2many["box_head"]:
            branch[-1].bias.data[:] = -0.7 * torch.arange(head.reg_max).repeat(4)


class DetectorTask(nn.Module):
    """The detector under ultralytics' own loss."""

    def __init__(self, detector: Detector, freeze_stem: bool) -> None:
        super().__init__()
        self.detector = detector
        for name, weight in detector.named_parameters():
            if "one2one" in name:  # The NMS-free branch of newer YOLOs is never used here.
                weight.requires_grad_(False)
        if freeze_stem and isinstance(detector, ResNetDetector):
            # Pretrained edge filters need no training, and their gradient is the dearest.
            detector.backbone.conv1.requires_grad_(False)
            detector.backbone.bn1.requires_grad_(False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        raw, _ = self.detector(to_network_input(batch["image"]))
        present = batch["boxes"][..., 3] > 0
        boxes = batch["boxes"][present]
        targets = {"batch_idx": present.nonzero()[:, 0], "cls": boxes[:, 0], "bboxes": boxes[:, 1:]}
        owner: Any = SimpleNamespace(
            model=[self.detector.head],
            parameters=self.detector.parameters,
            args=SimpleNamespace(box=5.0, cls=1.0, dfl=1.0),
        )
        with torch.autocast(boxes.device.type, enabled=False):
            raw = {
                "boxes": raw["boxes"].float(),
                "scores": raw["scores"].float(),
                "feats": [level.float() for level in raw["feats"]],
            }
            losses = v8DetectionLoss(owner)(raw, targets)[0] / len(present)
        return dict(zip(("box", "class", "distribution"), losses, strict=True))
