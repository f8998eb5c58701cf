"""A teacher that outlines instruments: a small head on the frozen features of DINOv2."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
import torch
from joblib import Memory
from torch import Tensor, nn
from transformers import AutoModel

from surgatt_ros.data.files.resources import cache_folder
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.networks.resnet import IMAGENET_DEVIATION, IMAGENET_MEAN
from surgatt_ros.training.attention.masks import Mask

ACROSS, DOWN, PATCH = 18, 11, 14
DETAIL = 4  # Cells of the outline along a patch's side.
STEPS, BATCH = 1200, 16


@cache
def _dino() -> nn.Module:
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


@Memory(cache_folder("teacher"), verbose=0).cache
def _features(small: Pixels) -> np.ndarray:
    rgb = (small[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
    with torch.no_grad():
        tokens = _dino()(torch.from_numpy(rgb).float().permute(2, 0, 1)[None]).last_hidden_state
    return tokens[0, 1:].T.reshape(-1, DOWN, ACROSS).half().numpy()


def features(image: Pixels) -> Tensor:
    """Kept on disk, since they take most of the time."""
    return torch.from_numpy(_features(resize(image, (ACROSS * PATCH, DOWN * PATCH)))).float()


class Teacher:
    """It learns from frames with true masks as it is made."""

    def __init__(self, examples: Iterable[tuple[Pixels, Mask]]) -> None:
        size = (ACROSS * DETAIL, DOWN * DETAIL)
        pairs = [
            (features(image), cv2.resize(np.float32(mask), size, interpolation=cv2.INTER_AREA))
            for image, mask in examples
        ]
        seen = torch.stack([pair[0] for pair in pairs])
        masks = torch.from_numpy(np.stack([pair[1] for pair in pairs]))[:, None]
        torch.manual_seed(0)
        self._head = nn.Sequential(
            *(nn.Conv2d(seen.shape[1], 64, 1), nn.GELU()),
            *(nn.Conv2d(64, 64, 3, padding=1), nn.GELU()),
            *(nn.Conv2d(64, DETAIL**2, 1), nn.PixelShuffle(DETAIL)),
        )
        optimiser = torch.optim.AdamW(self._head.parameters(), weight_decay=0.1)
        for step in range(STEPS):
            optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / STEPS)
            batch = torch.randint(len(seen), (BATCH,))
            logits = self._head(nn.functional.dropout2d(seen[batch], 0.15))
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, masks[batch]).backward()
            optimiser.step()

    @torch.no_grad()
    def chances(self, image: Pixels) -> np.ndarray:
        """The chance that each pixel is an instrument's."""
        cells = self._head(features(image)[None])[0, 0].sigmoid().numpy()
        return cv2.resize(cells, image.shape[1::-1])
