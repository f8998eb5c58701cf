"""The detector's top K boxes (section 3.2.1), with shapes that never depend on the data."""

from typing import NamedTuple

import torch
from torch import Tensor

from surgatt_ros.attention.geometry import iou, pick
from surgatt_ros.attention.spec import MIN_SCORE

NMS_IOU = 0.7
_VOTE_IOU = 0.5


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
    anchors = torch.cat([boxes, passive[..., None]], -1)
    remaining, kept, kept_scores = scores, [], []
    for _ in range(count):
        score, index = remaining.max(1)
        kept.append(pick(anchors, index))
        kept_scores.append(score)
        suppressed = (iou(kept[-1][..., :4], boxes) > NMS_IOU) | (remaining >= score[:, None])
        remaining = remaining.masked_fill(suppressed, 0.0)
    chosen = torch.cat(kept, 1)
    votes = (iou(chosen[:, :, None, :4], boxes[:, None]) > _VOTE_IOU) * (scores[:, None] + 1e-6)
    support = votes.sum(2)
    voted = votes @ boxes / support[..., None].clamp(min=1e-6)
    return Proposals(chosen[..., :4], torch.stack(kept_scores, 1), chosen[..., 4], support, voted)
