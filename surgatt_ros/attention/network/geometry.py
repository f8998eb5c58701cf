"""Box arithmetic on tensors. A box is (x, y, width, height), by its centre, in fractions."""

import torch
from torch import Tensor

_MIN_SIDE = 1e-3  # Of the image: about a pixel.


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of boxes that broadcast against each other."""
    low = torch.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    high = torch.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    sides = (high - low).clamp(min=0)
    overlap = sides[..., 0] * sides[..., 1]
    return overlap / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - overlap + 1e-9)


def log_size(boxes: Tensor) -> Tensor:
    """The logarithms of each box's width and height."""
    return boxes[..., 2:].clamp(min=_MIN_SIDE).log()


def motion_descriptor(boxes: Tensor, reference: Tensor) -> Tensor:
    """The paper's Geo: ten values for each box, against a reference of the same shape."""
    size = log_size(boxes)
    ratio = size - log_size(reference)
    ratios = torch.cat([ratio, ratio[..., :1] - ratio[..., 1:]], -1).clamp(-4, 4)
    shift = boxes[..., :2] - reference[..., :2]
    return torch.cat([boxes, shift, ratios, size.sum(-1, keepdim=True)], -1)


def pick(values: Tensor, index: Tensor) -> Tensor:
    """From (N, K, C), the rows (N, 1, C) that `index` (N,) names."""
    # As a product, because OpenVINO cannot convert a gather from a slice.
    chosen = torch.arange(values.shape[1], device=values.device) == index[:, None]
    return chosen[:, None].to(values.dtype) @ values
