"""Attention-score rerank (Eq. 2)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.geometry import iou, motion_descriptor
from surgatt_ros.attention.network.proposals import Proposals
from surgatt_ros.attention.spec import MIN_SCORE

HEADS = 8  # The paper's.
MASKED = -1e4  # The logit of padding. Float16 can hold it.
_CUES = 22  # The width of what `cues` gives.


class Reference(NamedTuple):
    """What the tracker attended to last."""

    embedding: Tensor
    """(N, D)"""
    box: Tensor
    """(N, 4)"""
    state: Tensor
    """(N, 3): 1 if there is a reference, else 0; its age in seconds; its detector score."""

    @property
    def present(self) -> Tensor:
        """(N, 1): 1 if there is a reference, else 0."""
        return self.state[:, :1]

    def box_or(self, boxes: Tensor) -> Tensor:
        """The reference box beside each of `boxes` (N, K, 4), or the box itself if none."""
        return boxes + (self.box[:, None] - boxes) * self.present[..., None]


def _log(score: Tensor) -> Tensor:
    return (score + MIN_SCORE).log()


def cues(proposals: Proposals, reference: Reference) -> Tensor:
    """What the paper's reranker never sees: confidence, geometry and the reference's age."""
    boxes, scores = proposals.boxes, proposals.scores
    before = reference.box_or(boxes)
    shift = (boxes - before)[..., :2].square().sum(-1).add(1e-6).sqrt()
    present = reference.present.expand_as(scores)
    values = [
        scores,
        _log(scores) / 3,
        (_log(scores) - _log(scores[:, :1])) / 3,
        _log(proposals.passive) / 3,
        _log(proposals.support) / 3,
        iou(boxes, proposals.voted),
        iou(boxes, proposals.voted[:, :1]),
        present,
        present * iou(boxes, before),
        present * (shift + 0.02).log() / 2,
        present * (reference.state[:, 1:2] + 0.04).log() / 2,
        present * _log(reference.state[:, 2:]) / 3,
    ]
    return torch.cat([torch.stack(values, -1), motion_descriptor(boxes, before)], -1)


class Reranker(nn.Module):
    """Scores each proposal against the reference. With no reference, the detector's order holds.

    With `use_cues` it starts from the detector's order, and learns a correction to it.
    """

    def __init__(self, width: int, use_cues: bool) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.cues = None
        if use_cues:
            last = nn.Linear(64, 2)
            self.cues = nn.Sequential(
                nn.Linear(_CUES, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU(), last
            )
            for weight in (last.weight, self.query.weight, self.query.bias):
                nn.init.zeros_(weight)

    def forward(self, embeddings: Tensor, proposals: Proposals, reference: Reference) -> Tensor:
        """The logits (N, K), from the proposals' embeddings (N, K, D)."""
        # The mean of the heads' scaled dot products is one dot product, scaled.
        scale = HEADS * (self.key.out_features / HEADS) ** 0.5
        affinity = (self.query(reference.embedding)[:, None] * self.key(embeddings)).sum(-1) / scale
        logits: Tensor = affinity * reference.present
        if self.cues is None:
            logits = logits + _log(proposals.scores) * (1 - reference.present)
        else:
            correction, trust = self.cues(cues(proposals, reference)).unbind(-1)
            logits = _log(proposals.scores) + correction + logits * trust.sigmoid()
        return logits.masked_fill(~proposals.valid, MASKED)
