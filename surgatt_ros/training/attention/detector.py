"""Stage one: the proposal detector."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    adaptive_avg_pool2d,
    binary_cross_entropy_with_logits,
    logsigmoid,
    one_hot,
)

from surgatt_ros.attention.network.detector import SHAPE_UNIT_PX, Detector, PyramidDetector
from surgatt_ros.attention.network.ultralytics_import import (
    TaskAlignedAssigner,
    make_anchors,
    v8DetectionLoss,
)
from surgatt_ros.networks.resnet import to_network_input
from surgatt_ros.training.attention.samples import MASK_STRIDE, UNKNOWN_CLASS
from surgatt_ros.training.loop import Batch

_WEIGHTS = {"box": 5.0, "distribution": 1.0, "class": 1.0, "tip": 1.0, "shaft": 0.7, "outline": 6.0}
_MUCH_DOUBT = 0.15  # Of an anchor's cell.


def start_with_small_boxes(detector: Detector) -> None:
    """The loss weights each box by its overlap with the label, and ultralytics' first boxes are
    15 cells wide. Those overlap a tip so little that a small data set would not get started.
    """
    head = detector.head
    if head.reg_max > 1:
        for branch in head.one2many["box_head"]:
            branch[-1].bias.data[:] = -0.7 * torch.arange(head.reg_max).repeat(4)


class DetectorTask(nn.Module):
    """The detector under ultralytics' losses, with room for instruments of unknown type.

    It also learns to outline the instruments. That is a far denser lesson than their boxes.
    """

    def __init__(self, detector: Detector, freeze_stem: bool, freeze_norms: bool = False) -> None:
        super().__init__()
        self.detector, self._freeze_norms = detector, freeze_norms
        for name, weight in detector.named_parameters():
            if "one2one" in name:  # The NMS-free branch of newer YOLOs is never used here.
                weight.requires_grad_(False)
        if freeze_stem and isinstance(detector, PyramidDetector):
            # Pretrained edge filters need no training, and their gradient is the dearest.
            for layer in detector.backbone.first_layers():
                layer.requires_grad_(False)
        detail = int(detector.head.stride[0]) // MASK_STRIDE
        widen = nn.Conv2d(detector.channels[-detector.head.nl], detail**2, 1)
        nn.init.zeros_(widen.weight)
        nn.init.constant_(widen.get_parameter("bias"), -2.0)
        self.outline = nn.Sequential(widen, nn.PixelShuffle(detail))

    def train(self, mode: bool = True) -> "DetectorTask":
        """The statistics of one short video would spoil the detector for every other."""
        super().train(mode)
        for module in self.modules():
            if self._freeze_norms and isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted losses of a batch of DetectorSamples."""
        raw, _ = self.detector(to_network_input(batch["image"]))
        with torch.autocast(batch["tools"].device.type, enabled=False):
            losses, mask = self._losses(raw, batch), batch["mask"]
            logits = self.outline(raw["feats"][0].float())[:, 0]
            known = mask.isfinite() * (1 - batch["doubt"])
            losses["outline"] = binary_cross_entropy_with_logits(logits, mask.nan_to_num(), known)
        return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}

    def _losses(self, raw: dict[str, Any], batch: Batch) -> dict[str, Tensor]:
        head, tools = self.detector.head, batch["tools"]
        size = tools.new_tensor(batch["image"].shape[2:0:-1])
        owner: Any = SimpleNamespace(model=[head], parameters=self.detector.parameters, args=None)
        theirs = v8DetectionLoss(owner)
        sides_logits, logits = raw["boxes"].float().mT.contiguous(), raw["scores"].float().mT
        anchors, strides = make_anchors([level.float() for level in raw["feats"]], head.stride)
        boxes = theirs.bbox_decode(anchors, sides_logits)
        centres, halves = tools[..., 1:3] * size, tools[..., 3:5] * size / 2
        # An anchor is matched by its score for any instrument, since some labels name no type.
        assigner = TaskAlignedAssigner(10, 1, 0.5, 6.0, head.stride.tolist())
        _, truth, quality, matched, index = assigner(
            logits.detach().sigmoid().sum(2, keepdim=True).clamp(max=1),
            boxes.detach() * strides,
            anchors * strides,
            torch.zeros_like(tools[..., :1]),
            torch.cat([centres - halves, centres + halves], 2),
            (tools[..., 3:4] > 0).float(),
        )
        matched, total = matched.bool(), quality.sum().clamp(min=1)
        labels = tools.gather(1, index.long()[..., None].expand(-1, -1, tools.shape[2]))
        named = one_hot(labels[..., 0].long().clamp(min=0), logits.shape[2])
        # An unknown type keeps the scores' own shares. Their odds would feed the one that leads.
        log_shares, is_named = logsigmoid(logits).log_softmax(2), labels[..., :1] != UNKNOWN_CLASS
        kinds = torch.where(is_named, named, log_shares.detach().exp())
        box, distribution = theirs.bbox_loss(
            sides_logits,
            boxes,
            anchors,
            truth / strides,
            quality,
            total,
            matched,
            size.flip(0),
            strides,
        )
        doubts = (adaptive_avg_pool2d(batch["doubt"], level.shape[2:]) for level in raw["feats"])
        counts = matched | (torch.cat([doubt.flatten(1) for doubt in doubts], 1) < _MUCH_DOUBT)
        scores = binary_cross_entropy_with_logits(
            logits, kinds * quality, counts[..., None].float(), reduction="sum"
        )
        # The type decides who has the attention, so the classes also compete with each other.
        types = -(log_shares * named * is_named * quality).sum()
        losses = {"box": box, "class": (scores + types) / total, "distribution": distribution}
        if "shapes" in raw:
            shapes, widths = raw["shapes"].float().mT, labels[..., 9:] * size[0]
            way = (labels[..., 5:7] * size - anchors * strides) / SHAPE_UNIT_PX
            shaft = torch.cat([labels[..., 7:9], (widths.clamp(min=1) / SHAPE_UNIT_PX).log()], 2)
            losses["tip"] = _mean_error(shapes[..., :2], way.nan_to_num(), quality * way.isfinite())
            emphasis = quality * (widths > 0) * shaft.new_tensor((1, 1, 2))
            losses["shaft"] = _mean_error(shapes[..., 2:], shaft, emphasis)
        return losses


def _mean_error(found: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return ((found - truth).abs() * weights).sum() / weights[..., 0].sum().clamp(min=1)
