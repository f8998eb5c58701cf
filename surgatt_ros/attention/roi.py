"""The multi-scale ROI decoder (Eq. 1).

Everything up to its MLP is linear, so the features are pooled first and projected after. That
gives the paper's result for a fraction of the work, and lets training keep only pooled vectors.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_SAMPLES = 6  # ROIAlign with 3 bins a side and 2 samples a bin, then the mean of the bins.


def _axis_weights(centre: Tensor, side: Tensor, cells: int) -> Tensor:
    """Each cell's share (N, K, cells) in the bilinear samples along one axis of a box."""
    steps = (torch.arange(_SAMPLES, device=centre.device) + 0.5) / _SAMPLES - 0.5
    at = (centre[..., None] + side[..., None] * steps) * cells - 0.5
    inside = (at >= -1) & (at <= cells)
    distance = at.clamp(0, cells - 1)[..., None] - torch.arange(cells, device=centre.device)
    return ((1 - distance.abs()).clamp(min=0) * inside[..., None]).mean(2)


def _sine_position(cells: int, width: int, device: torch.device) -> Tensor:
    place = (torch.arange(cells, device=device) + 0.5) / cells * 2 * math.pi
    angle = place[:, None] / 10000 ** (torch.arange(width // 2, device=device) / (width // 2))
    return torch.cat([angle.sin(), angle.cos()], 1)


def pool(levels: Sequence[Tensor], boxes: Tensor, width: int) -> Tensor:
    """For boxes (N, K, 4): each level's mean feature, then their summed position encodings."""
    features, positions = [], []
    for level in levels:
        rows, columns = int(level.shape[2]), int(level.shape[3])
        across = _axis_weights(boxes[..., 0], boxes[..., 2], columns)
        down = _axis_weights(boxes[..., 1], boxes[..., 3], rows)
        weights = (down[..., None] * across[..., None, :]).flatten(2)
        features.append(weights @ level.flatten(2).transpose(1, 2))
        x = across @ _sine_position(columns, width // 2, boxes.device)
        y = down @ _sine_position(rows, width // 2, boxes.device)
        positions.append(torch.cat([y, x], -1))
    return torch.cat([*features, torch.stack(positions).sum(0)], -1)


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
        features, position = pooled[..., : -self.width], pooled[..., -self.width :]
        embedding: Tensor = self.mlp(self.project(features) + position)
        return embedding
