"""The tracker's losses (Eq. 4-12)."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, smooth_l1_loss

from surgatt_ros.attention.network.geometry import iou, log_size
from surgatt_ros.attention.network.rerank import MASKED
from surgatt_ros.training.presets import LossSettings

LOSS_SIZE = (640.0, 384.0)  # Losses in pixels are at the paper's input size, whatever ours is.
_TEMPERATURE = 0.15  # Eq. 7
_TEACHER_SIGMA_PX = 15.0  # Eq. 8
_GEOMETRIC_WEIGHT = 0.1  # Eq. 9
_RANKING_WEIGHT = 0.5  # Eq. 9


def centre_error_px(boxes: Tensor, truth: Tensor) -> Tensor:
    """Between the boxes' centres, in pixels at LOSS_SIZE."""
    return ((boxes - truth)[..., :2] * boxes.new_tensor(LOSS_SIZE)).norm(dim=-1)


def _huber(values: Tensor, beta: float) -> Tensor:
    return smooth_l1_loss(values, torch.zeros_like(values), beta=beta)


def rerank_losses(
    logits: Tensor, boxes: Tensor, valid: Tensor, truth: Tensor, settings: LossSettings
) -> dict[str, Tensor]:
    """The weighted terms of Eq. 9, for logits (N, K), boxes (N, K, 4) and truth (N, 4)."""
    if settings.overlapping_only:
        overlapping = valid & (iou(boxes, truth[:, None]) > 0)
        valid = torch.where(overlapping.any(1, keepdim=True), overlapping, valid)
    logits = logits.masked_fill(~valid, MASKED)
    errors = centre_error_px(boxes, truth[:, None]).masked_fill(~valid, torch.inf)
    blend = ((logits / _TEMPERATURE).softmax(1)[..., None] * boxes).sum(1)
    losses = {
        "top1": cross_entropy(logits, errors.argmin(1)),  # Eq. 5, 6
        "geometric": _GEOMETRIC_WEIGHT * _huber(centre_error_px(blend, truth), 1.0),  # Eq. 7
    }
    if settings.top_m:
        nearest, index = errors.topk(min(settings.top_m, errors.shape[1]), largest=False)
        teacher = (-nearest / _TEACHER_SIGMA_PX).softmax(1)  # Eq. 8
        losses["ranking"] = _RANKING_WEIGHT * cross_entropy(logits.gather(1, index), teacher)
    return losses


def refine_losses(box: Tensor, truth: Tensor, settings: LossSettings) -> dict[str, Tensor]:
    """The weighted terms of Eq. 12, for boxes (N, 4)."""
    distance = centre_error_px(box, truth) / math.hypot(*LOSS_SIZE)
    return {
        "distance": settings.distance_weight * _huber(distance, 0.02),  # Eq. 10
        "scale": _huber(log_size(box) - log_size(truth), 0.02),  # Eq. 11
    }
