"""ResNet-18, optionally with narrower blocks."""

import torch
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.resnet import BasicBlock, conv3x3

IMAGENET_MEAN = (0.485, 0.456, 0.406)  # Of red, green and blue in 0..1.
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class ResNet18(nn.Module):
    """Maps RGB in 0..1 to the four stages' outputs, at strides 4, 8, 16 and 32.

    `inner_width` scales the channels between each block's two convolutions, and with them
    nearly all of the cost. The parameter names are torchvision's.
    """

    channels = (64, 128, 256, 512)
    hub_model = "timm/resnet18.a1_in1k"
    mean: Tensor
    deviation: Tensor

    def __init__(self, inner_width: float = 1.0) -> None:
        super().__init__()
        full = resnet18()
        self.conv1, self.bn1 = full.conv1, full.bn1
        self.layer1, self.layer2 = full.layer1, full.layer2
        self.layer3, self.layer4 = full.layer3, full.layer4
        for block in self.blocks():
            inner = round(block.conv1.out_channels * inner_width)
            block.conv1 = conv3x3(block.conv1.in_channels, inner, block.stride)
            block.bn1 = nn.BatchNorm2d(inner)
            block.conv2 = conv3x3(inner, block.conv2.out_channels)
        for name, values in (("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION)):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    def blocks(self) -> list[BasicBlock]:
        """The eight residual blocks, in order."""
        return [*self.layer1, *self.layer2, *self.layer3, *self.layer4]

    def first_layers(self) -> list[nn.Module]:
        """Those that find edges and colours, which any picture has."""
        return [self.conv1, self.bn1]

    def stem(self, images: Tensor) -> Tensor:
        """What comes before the first block, to stride 4."""
        features = self.bn1(self.conv1((images - self.mean) / self.deviation))
        return nn.functional.max_pool2d(features.relu_(), 3, stride=2, padding=1)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to each stage's (N, C, H / stride, W / stride)."""
        stages = [self.stem(images)]
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            stages.append(layer(stages[-1]))
        return stages[1:]


def to_network_input(pixels: Tensor) -> Tensor:
    """(N, H, W, 3) 8-bit BGR to (N, 3, H, W) RGB in 0..1."""
    planes = (pixels.permute(0, 3, 1, 2).float() / 255).split(1, 1)
    return torch.cat(planes[::-1], 1)  # OpenVINO's `flip` is several times slower.


class PixelInput(nn.Module):
    """`to_network_input` as a layer, which quantising can fold into a ResNet's first kernels."""

    def forward(self, pixels: Tensor) -> Tensor:
        """See `to_network_input`."""
        return to_network_input(pixels)
