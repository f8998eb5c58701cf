"""Motion-aware refinement (Eq. 3)."""

import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.geometry import iou, motion_descriptor, pick
from surgatt_ros.attention.network.proposals import Proposals

_STEP_UNIT = 0.05  # Of the image. With the bias below, an untrained step is under a pixel.


def consensus(proposals: Proposals, logits: Tensor) -> Tensor:
    """The mean (N, 1, 4) of the proposals that overlap the best one, weighted by their odds."""
    near = iou(pick(proposals.boxes, logits.argmax(1)), proposals.boxes) > 0.2
    weights = logits.softmax(1) * near + 1e-9
    return (weights / weights.sum(1, keepdim=True))[:, None] @ proposals.voted


class Refiner(nn.Module):
    """A polar step and a change of scale. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width, 4)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width + 10),
            nn.Linear(width + 10, width),
            nn.GELU(),
            nn.Linear(width, width),
            nn.GELU(),
            last,
        )
        with torch.no_grad():
            last.weight.zero_()
            last.bias.copy_(torch.tensor([0.0, -4.0, 0.0, 0.0]))

    def forward(self, embedding: Tensor, box: Tensor, reference_box: Tensor) -> Tensor:
        """The refined box, (N, 1, 4) like `box`."""
        output = self.mlp(torch.cat([embedding, motion_descriptor(box, reference_box)], -1))
        angle, distance = output[..., :1], nn.functional.softplus(output[..., 1:2]) * _STEP_UNIT
        centre = box[..., :2] + distance * torch.cat([angle.cos(), angle.sin()], -1)
        return torch.cat([centre, box[..., 2:] * output[..., 2:].clamp(-2, 2).exp()], -1)
