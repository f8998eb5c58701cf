"""The proposal detectors. Each ends in ultralytics' head, and exposes three feature levels."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.ultralytics_import import Conv, Detect, DetectionModel, v10Detect
from surgatt_ros.networks.mobilenet import MobileNet
from surgatt_ros.networks.resnet import ResNet18

SHAPE_UNIT_PX = 24.0  # A usual shaft's width, so that the shape branch's outputs are near 1.


class Detector(nn.Module, ABC):
    """Scores a box at each anchor of the picture."""

    channels: list[int]
    """The width of each feature level."""
    outputs: tuple[str, ...] = ("boxes", "scores")
    """The keys of the raw output that inference needs."""

    @property
    def head(self) -> Detect:
        """The one layer of ultralytics' that gives the boxes and scores."""
        return next(module for module in self.modules() if isinstance(module, Detect))

    @abstractmethod
    def forward(self, images: Tensor) -> tuple[dict[str, Any], list[Tensor]]:
        """Map RGB in 0..1 to the head's raw output, which the loss takes, and the levels."""

    def decode(self, raw: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """Each anchor's box (N, A, 4), by its centre in pixels, and class scores (N, A, C)."""
        decoded = self.head._inference(raw).transpose(1, 2)
        return decoded[..., :4], decoded[..., 4:]


class PyramidDetector(Detector):
    """A small backbone and a small pyramid: the fast default.

    Instrument tips are large, so boxes come from strides 16 and 32 alone. Stride 8 only lends
    them its detail, and feeds the ROI decoder. With `geometry` it also gives `shapes`: each
    anchor's way to the tip, the shaft's direction and its log width.
    """

    def __init__(
        self, classes: int, backbone: MobileNet | ResNet18, neck_width: int, geometry: bool = False
    ) -> None:
        super().__init__()
        self.backbone = backbone
        _, fine, middle, coarse = self.backbone.channels
        self.channels = [neck_width // 2, neck_width, neck_width]
        self.lateral = nn.ModuleList(map(Conv, (fine, middle, coarse), self.channels))
        self.context = nn.Conv2d(coarse, neck_width, 1)
        self.down = Conv(neck_width // 2, neck_width, 3, 2)
        self.coarse = Conv(neck_width, neck_width, 3)
        self.middle = Conv(neck_width, neck_width, 3)
        Detect.legacy = False  # Building any older YOLO leaves this class attribute set.
        self.detect = Detect(classes, ch=(neck_width, neck_width))
        self.detect.stride = torch.tensor([16.0, 32.0])
        self.detect.bias_init()
        if geometry:
            self.outputs = (*self.outputs, "shapes")
            self.shape = nn.ModuleList(
                nn.Sequential(Conv(neck_width, 64, 3), Conv(64, 64), nn.Conv2d(64, 5, 1))
                for _ in self.detect.stride
            )

    def forward(self, images: Tensor) -> tuple[dict[str, Any], list[Tensor]]:
        """The levels are at strides 8, 16 and 32."""
        stages = self.backbone(images)[1:]
        fine, middle, coarse = (conv(x) for conv, x in zip(self.lateral, stages, strict=True))
        whole = stages[-1].mean((2, 3), keepdim=True)
        coarse = self.coarse(coarse + self.context(whole))
        above = nn.functional.interpolate(coarse, scale_factor=2.0)
        middle = self.middle(middle + above + self.down(fine))
        raw = self.detect.forward_head([middle, coarse], **self.detect.one2many)
        if "shapes" in self.outputs:
            shapes = zip(self.shape, (middle, coarse), strict=True)
            raw["shapes"] = torch.cat([branch(level).flatten(2) for branch, level in shapes], 2)
        return raw, [fine, middle, coarse]


class YoloDetector(Detector):
    """Any ultralytics detection model, such as the paper's YOLO12."""

    def __init__(self, classes: int, config: dict[str, Any]) -> None:
        super().__init__()
        self.yolo = DetectionModel(copy.deepcopy(config), nc=classes, verbose=False)
        if type(self.yolo.model[-1]) not in (Detect, v10Detect):
            raise ValueError(f"its head is {type(self.yolo.model[-1]).__name__}, not Detect")
        self.head.end2end = False  # Proposals need the dense, one-to-many output.
        self.channels = [branch[0].conv.in_channels for branch in self.head.one2many["box_head"]]

    def forward(self, images: Tensor) -> tuple[dict[str, Any], list[Tensor]]:
        """The levels are those that its head reads."""
        outputs, head = [images], self.head
        layer: Any
        for layer in self.yolo.model:
            sources = [layer.f] if isinstance(layer.f, int) else layer.f
            inputs = [outputs[index if index < 0 else index + 1] for index in sources]
            if layer is not head:
                outputs.append(layer(inputs[0] if isinstance(layer.f, int) else inputs))
        return head.forward_head(inputs, **head.one2many), inputs


def build_detector(architecture: dict[str, Any], classes: int) -> Detector:
    """Build the detector that a manifest's `architecture` describes."""
    options = dict(architecture)
    match options.pop("family"):
        case "mobilenet":
            return PyramidDetector(classes, MobileNet(), **options)
        case "resnet18":
            return PyramidDetector(classes, ResNet18(options.pop("inner_width")), **options)
        case "ultralytics":
            return YoloDetector(classes, **options)
        case family:
            raise ValueError(f"its detector's family is {family}")
