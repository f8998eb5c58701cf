"""The multi-scale ROI decoder (Eq. 1).

Everything up to its MLP is linear, so the features are pooled first and projected after. That
gives the paper's result for a fraction of the work, and lets training keep only pooled vectors.
"""

import math
from collections.abc import Sequence
from itertools import cycle

import torch
from torch import Tensor, nn

_SAMPLES = 6  # ROIAlign with 3 bins a side and 2 samples a bin, then the mean of the bins.


def _axis_weights(boxes: Tensor, axes: Sequence[int]) -> Tensor:
    """Each cell's share (N, K, cells) in the bilinear samples along one axis of a box.

    `axes` has the number of cells down, then across, for each level. They are laid end to end,
    because an operation this small costs the same whatever its size.
    """
    numbers = [torch.arange(length, device=boxes.device) for length in axes]
    cells = torch.cat([torch.full_like(cell, len(cell)) for cell in numbers])
    is_across = torch.cat([torch.full_like(cell, axis % 2) for axis, cell in enumerate(numbers)])
    steps = (torch.arange(_SAMPLES, device=boxes.device)[:, None] + 0.5) / _SAMPLES - 0.5
    x, y = (boxes[..., None, :2] + boxes[..., None, 2:] * steps).split(1, -1)
    at = x * (cells * is_across) + y * (cells * (1 - is_across)) - 0.5
    inside = (at >= -1) & (at <= cells)
    distance = torch.minimum(at.relu(), cells - 1.0) - torch.cat(numbers)
    return ((1 - distance.abs()).relu() * inside).mean(2)


def _sine_position(cells: int, width: int, device: torch.device) -> Tensor:
    place = (torch.arange(cells, device=device) + 0.5) / cells * 2 * math.pi
    angle = place[:, None] / 10000 ** (torch.arange(width // 2, device=device) / (width // 2))
    return torch.cat([angle.sin(), angle.cos()], 1)


def pool(levels: Sequence[Tensor], boxes: Tensor, width: int) -> Tensor:
    """For boxes (N, K, 4): each level's mean feature, then their summed position encodings."""
    axes = [int(length) for level in levels for length in level.shape[2:]]
    shares = _axis_weights(boxes, axes)
    parts, features = shares.split(axes, -1), []
    for level, down, across in zip(levels, parts[::2], parts[1::2], strict=True):
        weights = (down[..., None] * across[..., None, :]).flatten(2)
        features.append(weights @ level.flatten(2).transpose(1, 2))
    half = width // 2
    encodings = [  # Rows fill the first half, and columns the second.
        nn.functional.pad(_sine_position(length, half, boxes.device), padding)
        for length, padding in zip(axes, cycle([(0, half), (half, 0)]))
    ]
    return torch.cat([*features, shares @ torch.cat(encodings)], -1)


class RoiDecoder(nn.Module):
    """Turns the output of `pool` into an embedding."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.width = width
        # One matrix over the joined levels is the sum of a 1x1 convolution for each.
        self.project = nn.Linear(sum(channels), width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )

    def forward(self, pooled: Tensor) -> Tensor:
        """(N, K, channels + width) to (N, K, width)."""
        features, position = pooled[..., : -self.width], pooled[..., -self.width :]
        embedding: Tensor = self.mlp(self.project(features) + position)
        return embedding
