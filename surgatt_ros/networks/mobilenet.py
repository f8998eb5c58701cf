"""MobileNetV4-Conv-Small (Qin et al. 2024), from timm."""

import timm
import torch
from torch import Tensor, nn

from surgatt_ros.networks.resnet import IMAGENET_DEVIATION, IMAGENET_MEAN


class MobileNet(nn.Module):
    """Maps RGB in 0..1 to four stages' outputs, at strides 4, 8, 16 and 32.

    The parameter names are timm's.
    """

    channels = (32, 64, 96, 960)
    hub_model = "timm/mobilenetv4_conv_small.e2400_r224_in1k"

    def __init__(self) -> None:
        super().__init__()
        full = timm.create_model("mobilenetv4_conv_small", features_only=True)
        self.conv_stem, self.bn1, self.blocks = map(
            full.get_submodule, ("conv_stem", "bn1", "blocks")
        )
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1), persistent=False)

    def first_layers(self) -> list[nn.Module]:
        """Those that find edges and colours, which any picture has."""
        return [self.conv_stem, self.bn1, next(self.blocks.children())]

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to each stage's (N, C, H / stride, W / stride)."""
        stages = [self.bn1(self.conv_stem((images - self.mean) / self.deviation)).relu()]
        for block in self.blocks.children():
            stages.append(block(stages[-1]))
        return [*stages[1:4], stages[-1]]
