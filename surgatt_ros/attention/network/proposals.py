"""The detector's top K boxes (section 3.2.1), with shapes that never depend on the data."""

from typing import NamedTuple

import torch
from torch import Tensor

from surgatt_ros.attention.network.geometry import iou
from surgatt_ros.attention.spec import MIN_SCORE

NMS_IOU = 0.7  # ultralytics' default.
_VOTE_IOU = 0.5  # With a proposal, for an anchor to count as agreeing with it.


class Proposals(NamedTuple):
    """K boxes for each image, best first. Those that score under MIN_SCORE are padding."""

    boxes: Tensor
    """(N, K, 4)"""
    scores: Tensor
    """(N, K): the confidence that the box is the working instrument."""
    passive: Tensor
    """(N, K): the confidence that it is some other instrument."""
    support: Tensor
    """(N, K): the summed scores of all anchors that agree with the box."""
    voted: Tensor
    """(N, K, 4): those anchors' mean box, which jitters less than any one of them."""

    @property
    def valid(self) -> Tensor:
        """The first is always valid, so that there is always a best guess."""
        return (self.scores >= MIN_SCORE) | (self.scores >= self.scores[:, :1])


def select_proposals(boxes: Tensor, scores: Tensor, passive: Tensor, count: int) -> Proposals:
    """Class-agnostic NMS over each image's anchors, as `count` pick-and-suppress steps."""
    # A step costs what its number of operations does, so all that can be is worked out before.
    # With the lower corner negated, one `minimum` gives all four edges of an intersection.
    centres, sizes = boxes.transpose(1, 2).split(2, 1)
    edges = torch.cat([sizes / 2 - centres, sizes / 2 + centres], 1)
    shares = sizes.prod(1, keepdim=True) * (NMS_IOU / (1 + NMS_IOU))
    anchors = torch.cat([edges, shares], 1)
    remaining, indices, kept_scores = scores[:, None], [], []
    for _ in range(count):
        score, index = remaining.topk(1)
        indices.append(index)
        kept_scores.append(score)
        its_edges, its_share = anchors.gather(2, index.expand(-1, 5, -1)).split(4, 1)
        left, top, right, bottom = torch.minimum(edges, its_edges).split(1, 1)
        overlaps = (left + right).relu() * (top + bottom).relu() > shares + its_share
        remaining = remaining.masked_fill(overlaps | (remaining >= score), 0.0)
    kept = torch.cat(indices, 1).expand(-1, -1, 5)
    chosen = torch.cat([boxes, passive[..., None]], -1).gather(1, kept)
    votes = (iou(chosen[:, :, None, :4], boxes[:, None]) > _VOTE_IOU) * (scores[:, None] + 1e-6)
    support = votes.sum(2)
    voted = votes @ boxes / support[..., None].clamp(min=1e-6)
    best = torch.cat(kept_scores, 2)[:, 0]
    return Proposals(chosen[..., :4], best, chosen[..., 4], support, voted)
