"""Eight-bit convolutions for OpenVINO, from ranges that training measures for the manifest.

NNCF 3.4 was measured in its place, on the bundled model with 130 training frames. On 273 unseen
frames it moved the top score from float32's by 0.013 on average, against 0.007 for this module. It
also needs frames when it quantises, and a model folder holds none.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from surgatt_ros.networks.resnet import PixelInput, ResNet18

# Seven bits: processors without VNNI add pairs of products in 16 bits, which eight would overflow.
_WEIGHT_LEVELS = 63
_TAIL = 2e-5  # The share of each input's values that may be clipped.

Ranges = Mapping[str, Sequence[float]]


def _convolutions(network: nn.Module) -> dict[str, nn.Conv2d]:
    """The dense ones inside the network. Those that output boxes and scores have a bias."""
    return {
        name: module
        for name, module in network.named_modules()
        if isinstance(module, nn.Conv2d) and module.groups == 1 and module.bias is None
    }


@torch.no_grad()
def measure_ranges(
    network: nn.Module, run: Callable[[Tensor], object], batches: Iterable[Tensor]
) -> dict[str, list[float]]:
    """The least and greatest input of each convolution that `run` uses."""
    ranges: dict[str, list[float]] = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        high = values.topk(1 + int(_TAIL * len(values))).values[-1].item()
        old = ranges.get(name, [0.0, 1e-3])
        ranges[name] = [round(min(old[0], values.min().item()), 4), round(max(old[1], high), 4)]

    hooks = [
        m.register_forward_pre_hook(partial(note, name))
        for name, m in _convolutions(network).items()
    ]
    for batch in batches:
        run(batch)
    for hook in hooks:
        hook.remove()
    return ranges


def round_kernels(weights: Tensor) -> Tensor:
    """To whole numbers, such that each kernel's sum is rounded too.

    Neighbouring features are alike, so the error of that sum is most of the output's error. The
    weights that were nearest to a tie go the other way.
    """
    rounded = weights.round()
    errors = (rounded - weights).flatten(2)
    excess = errors.sum(2, keepdim=True).round()
    rank = (errors * excess.sign()).argsort(dim=2, descending=True, stable=True).argsort(2)
    return rounded - (excess.sign() * (rank < excess.abs())).view_as(weights)


class _Rounding(nn.Module):
    """The marker at which OpenVINO keeps a feature map in eight bits."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self.step = (high - low) / 255
        self.zero = round(-low / self.step)

    def forward(self, features: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(features, self.step, self.zero, 0, 255)


class _Quantised(nn.Module):
    """A convolution between the markers that OpenVINO turns into integer arithmetic."""

    def __init__(self, convolution: nn.Conv2d, rounding: nn.Module) -> None:
        super().__init__()
        self.convolution, self.rounding = convolution, rounding
        steps = convolution.weight.detach().abs().amax((1, 2, 3)).clamp(min=1e-8) / _WEIGHT_LEVELS
        scale = steps.view(-1, 1, 1, 1)
        self.weight = nn.Buffer(round_kernels(convolution.weight.detach() / scale) * scale)
        self.weight_steps = nn.Buffer(steps)
        self.weight_zeros = nn.Buffer(torch.zeros(len(steps), dtype=torch.int32))

    def forward(self, features: Tensor) -> Tensor:
        weight = torch.fake_quantize_per_channel_affine(
            self.weight, self.weight_steps, self.weight_zeros, 0, -127, 127
        )
        return self.convolution._conv_forward(self.rounding(features), weight, None)


class _Bytes(nn.Module):
    """A frame's own bytes, less a whole mean, which OpenVINO reads without converting them."""

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.rounding, self.mean = _Rounding(0, 255), nn.Buffer(mean.round())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.rounding(pixels.permute(0, 3, 1, 2).float()) - self.mean


class _IntegerResNet(nn.Module):
    """A quantised ResNet18 that stays in eight bits, from BGR (N, H, W, 3) to its last block.

    Its first kernels take over the pixels' order and scale. Each map is rounded as soon as it is
    made, so that the pooling and the shortcuts move a quarter of the memory.
    """

    def __init__(self, resnet: ResNet18) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(resnet.blocks())
        self.roundings = nn.ModuleList(block.conv1.rounding for block in resnet.blocks())
        first = resnet.conv1.convolution
        first.weight.data = (first.weight.detach() / (255 * resnet.deviation)).flip(1)
        self.stem = nn.Sequential(
            _Quantised(first, _Bytes(255 * resnet.mean.flip(1))),
            resnet.bn1,
            nn.ReLU(),
            self.roundings[0],
            nn.MaxPool2d(3, stride=2, padding=1),
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = [self.stem(pixels)]
        for rounding, block in zip(self.roundings, self.blocks, strict=True):
            maps.append(block(rounding(maps[-1])))
        return maps[2::2]


def quantise(network: nn.Module, ranges: Ranges) -> None:
    """Mark `network`, in place, so that OpenVINO runs the convolutions in `ranges` in int8."""
    convolutions = _convolutions(network)
    for name, bounds in ranges.items():
        network.set_submodule(name, _Quantised(convolutions[name], _Rounding(*bounds)))
    names = {type(module): name for name, module in network.named_modules()}
    if ResNet18 in names and PixelInput in names:
        resnet = cast(ResNet18, network.get_submodule(names[ResNet18]))
        network.set_submodule(names[ResNet18], _IntegerResNet(resnet))
        network.set_submodule(names[PixelInput], nn.Identity())
