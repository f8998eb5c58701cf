"""Eight-bit convolutions for OpenVINO, from ranges that training measures for the manifest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor, nn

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


class _Quantised(nn.Module):
    """A convolution between the markers that OpenVINO turns into integer arithmetic."""

    def __init__(self, convolution: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        self.convolution = convolution
        self.step = (high - low) / 255
        self.zero = round(-low / self.step)
        steps = convolution.weight.detach().abs().amax((1, 2, 3)).clamp(min=1e-8) / _WEIGHT_LEVELS
        scale = steps.view(-1, 1, 1, 1)
        convolution.weight.data = round_kernels(convolution.weight.detach() / scale) * scale
        self.weight_steps = nn.Buffer(steps)
        self.weight_zeros = nn.Buffer(torch.zeros(len(steps), dtype=torch.int32))

    def forward(self, features: Tensor) -> Tensor:
        features = torch.fake_quantize_per_tensor_affine(features, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(
            self.convolution.weight, self.weight_steps, self.weight_zeros, 0, -127, 127
        )
        return self.convolution._conv_forward(features, weight, None)


def quantise(network: nn.Module, ranges: Ranges) -> None:
    convolutions = _convolutions(network)
    for name, (low, high) in ranges.items():
        network.set_submodule(name, _Quantised(convolutions[name], low, high))
