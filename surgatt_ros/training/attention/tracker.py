"""Stage two: the ROI decoder, the reranker and the refiner, on a frozen detector's output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surgatt_ros.attention.network.geometry import iou, pick
from surgatt_ros.attention.network.model import TrackerHead
from surgatt_ros.attention.network.proposals import Proposals
from surgatt_ros.attention.network.rerank import Reference
from surgatt_ros.attention.spec import SAME_OBJECT_IOU
from surgatt_ros.training.attention.losses import centre_error_px, refine_losses, rerank_losses
from surgatt_ros.training.loop import Batch, Samples
from surgatt_ros.training.presets import TrackerRecipe

_FEATURE_DROPOUT = 0.2  # So that the reranker leans on its cues too.


class DetectedPairs(Samples):
    """The pairs of `detect_pairs`, either way round."""

    def __init__(self, detected: dict[str, Tensor], epoch_size: int, seed: int) -> None:
        super().__init__(epoch_size, seed)
        self._detected = {name: values.numpy() for name, values in detected.items()}

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """One pair's row of each tensor."""
        index, order = rng.integers(len(self._detected["truth"])), rng.permutation(2)
        return {k: v[index][order] if v.ndim > 1 else v[index] for k, v in self._detected.items()}


class TrackerTask(nn.Module):
    """The tracker's head under the paper's losses."""

    def __init__(self, head: TrackerHead, recipe: TrackerRecipe) -> None:
        super().__init__()
        self.head, self._recipe = head, recipe

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted losses of a batch of DetectedPairs."""
        # The head is small and works on coordinates, which bfloat16 would round by pixels.
        with torch.autocast(batch["truth"].device.type, enabled=False):
            dropout = _FEATURE_DROPOUT * self._recipe.use_cues
            pooled = nn.functional.dropout(batch["pooled"].float(), dropout, self.training)
            before, now = (Proposals(*(batch[f][:, i] for f in Proposals._fields)) for i in (0, 1))
            reference = self.reference(before, pooled[:, 0], batch["truth"][:, 0], batch["gap_s"])
            choice = self.head(pooled[:, 1], now, reference)
            truth, settings = batch["truth"][:, 1], self._recipe.losses
            return {
                **rerank_losses(choice.logits, now.boxes, now.valid, truth, settings),
                **refine_losses(choice.box[:, 0], truth, settings),
            }

    def reference(self, seen: Proposals, pooled: Tensor, truth: Tensor, gap_s: Tensor) -> Reference:
        """What the tracker might have chosen among the first frame's proposals."""
        errors = centre_error_px(seen.boxes, truth[:, None]).masked_fill(~seen.valid, torch.inf)
        index, present, boxes = errors.argmin(1), torch.ones_like(gap_s), seen.boxes
        if not self._recipe.oracle_reference:
            # In use the reference is the tracker's own last choice: often top-1, at times astray.
            luck = torch.rand_like(gap_s)
            astray = torch.multinomial(seen.scores**0.3 * seen.valid + 1e-9, 1)[:, 0]
            index = torch.where(luck < 0.35, index, torch.where(luck < 0.85, 0, astray))
            present, boxes = (torch.rand_like(gap_s) > 0.15).float(), seen.voted
        box = pick(boxes, index)
        score = (seen.scores * (iou(box, seen.boxes) > SAME_OBJECT_IOU)).amax(1)
        state = torch.stack([present, gap_s, score], 1) * present[:, None]
        return Reference(self.head.roi(pick(pooled, index))[:, 0], box[:, 0], state)
