"""Pairs of frames for stage two, and what the frozen detector sees in them."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from surgatt_ros.attention.network.model import AttentionNetwork
from surgatt_ros.attention.network.roi import pool
from surgatt_ros.data.frames.images import Pixels, read_image
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.training.attention.augment import View, relight
from surgatt_ros.training.loop import Samples, is_leader

GAPS = (1, 2, 4, 8, 16, 32)  # In frames: the paper's Table 5.
_ARCHER = (0.4, 0.2, 0.1, 0.1, 0.1, 0.1)  # The paper's chance of each.


def draw_gap(rng: np.random.Generator, sampling: str) -> int:
    """Frames from the reference to the target, by one of Table 5's three rules."""
    if sampling == "random":
        return int(rng.integers(1, GAPS[-1] + 1))
    return int(rng.choice(GAPS, p=_ARCHER if sampling == "archer" else None))


class FramePairs(Samples):
    """Two labelled frames about the drawn gap apart.

    Where labels are too sparse for that gap, the second frame is the first one, warped by a
    motion that grows with the gap.
    """

    def __init__(
        self,
        frames: Sequence[LabelledFrame],
        size: tuple[int, int],
        gaps: str,
        fps: float,
        seed: int,
    ) -> None:
        self._frames = [frame for frame in frames if frame.box]
        super().__init__(len(self._frames), seed)
        self._by_number = {(frame.video, frame.frame): frame for frame in self._frames}
        self._size, self._gaps, self._fps = size, gaps, fps

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """Two images, their true boxes, the seconds between them, and whether one was warped."""
        while True:
            target = self._frames[rng.integers(len(self._frames))]
            gap = draw_gap(rng, self._gaps)
            reference = self._earlier(target, gap) or target
            warped = reference is target
            gap = gap if warped else target.frame - reference.frame
            # Strong, because proposals on the detector's own frames are too good to learn from.
            view = View.random(rng, strength=1.3)
            motion = View.random(rng, strength=0.1 * gap**0.5 if warped else 0.05, flip=0)
            pair = ((reference, view), (target, view.then(motion)))
            boxes = [pose.box(frame.box) for frame, pose in pair if frame.box]
            if all(boxes):
                break
        light = int(rng.integers(2**32))
        images = [
            relight(pose.image(read_image(frame.image), self._size), np.random.default_rng(light))
            for frame, pose in pair
        ]
        return {
            "images": np.stack([_hide_a_patch(image, rng) for image in images]),
            "truth": np.array(boxes, np.float32),
            "gap_s": np.float32(gap / self._fps),
            "warped": warped,
        }

    def _earlier(self, frame: LabelledFrame, gap: int) -> LabelledFrame | None:
        near = sorted(range((gap * 3 + 3) // 4, gap * 8 // 5 + 1), key=lambda n: abs(n - gap))
        found = (self._by_number.get((frame.video, frame.frame - n)) for n in near)
        return next(filter(None, found), None)


def _hide_a_patch(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Smear part of one frame of a pair, as tissue, glare or fast motion would."""
    height, width = image.shape[:2]
    top, left = rng.integers(height * 2 // 3), rng.integers(width // 6, width * 2 // 3)
    weight: Any = np.zeros((height, width), np.float32)
    weight[top : top + height // 3, left : left + width // 4] = rng.uniform(0, 1)
    weight = cv2.blur(weight, (width // 16,) * 2)
    return cast(
        Pixels, cv2.blendLinear(cv2.blur(image, (width // 20,) * 2), image, weight, 1 - weight)
    )


@torch.no_grad()
def detect_pairs(
    network: AttentionNetwork, pairs: FramePairs, indices: range, width: int, workers: int
) -> dict[str, Tensor]:
    """Run the frozen detector once over the pairs. Each tensor has one row for each pair."""
    device, found = network.pixel.device, []
    loader = DataLoader(pairs, 8, sampler=indices, num_workers=workers)
    for batch in tqdm(loader, "Detecting", unit="batch", disable=None if is_leader() else True):
        detected = network.detect(batch.pop("images").flatten(0, 1).to(device))
        proposals = network.propose(network.decode(detected))
        pooled = pool(network.levels(detected), proposals.boxes, width)
        seen = {**proposals._asdict(), "pooled": pooled.half()}
        found.append(batch | {name: x.unflatten(0, (-1, 2)).cpu() for name, x in seen.items()})
    return {name: torch.cat([batch[name] for batch in found]) for name in found[0]}
