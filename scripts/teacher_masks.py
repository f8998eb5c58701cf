"""Outline the instruments in the frames of a data set that have boxes but no mask.

The teacher is a small head on frozen DINOv2 features, which learns from the masks of Endoscapes
and of colorectal OP1 and OP2. It needs the optional extra `label`.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
import training_set
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoModel

from surgatt_ros.data.frames.images import Pixels, read_image, write_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.labels.attention import UNLISTED_MASK, read_training_set

ACROSS, DOWN, PATCH, DETAIL = 21, 12, 14, 4
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STEPS, BATCH, HELD_BACK = 700, 16, 60


@torch.no_grad()
def features(dino: nn.Module, image: Pixels) -> Tensor:
    rgb = resize(image, (ACROSS * PATCH, DOWN * PATCH))[..., ::-1] / 255
    pixels = torch.from_numpy((rgb - MEAN) / DEVIATION).float().permute(2, 0, 1)
    return dino(pixels[None]).last_hidden_state[0, 1:].T.reshape(-1, DOWN, ACROSS)


def examples(data: Path):
    for path in sorted((data / "endoscapes/images").iterdir()):
        mask = read_image(data / f"endoscapes/masks/{path.stem}.png", cv2.IMREAD_GRAYSCALE)
        yield read_image(path), mask == training_set.ENDOSCAPES_INSTRUMENT
    for path in sorted(data.glob("colorectal/OP[12]/*.jpg")):
        mask = read_image(path.with_name(f"{path.stem}_class.png"), cv2.IMREAD_GRAYSCALE)
        yield read_image(path), mask > 0


def train_head(dino: nn.Module, data: Path) -> nn.Module:
    size = (ACROSS * DETAIL, DOWN * DETAIL)
    pairs = [
        (features(dino, image), cv2.resize(np.float32(mask), size, interpolation=cv2.INTER_AREA))
        for image, mask in tqdm(examples(data), "Reading masks", disable=None)
    ]
    seen = torch.stack([pair[0] for pair in pairs])
    masks = torch.from_numpy(np.stack([pair[1] for pair in pairs]))[:, None]
    torch.manual_seed(0)
    head = nn.Sequential(
        *(nn.Conv2d(seen.shape[1], 64, 1), nn.GELU(), nn.Conv2d(64, 64, 3, padding=1), nn.GELU()),
        *(nn.Conv2d(64, DETAIL**2, 1), nn.PixelShuffle(DETAIL)),
    )
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / STEPS)
        batch = torch.randint(HELD_BACK, len(seen), (BATCH,))
        logits = head(nn.functional.dropout2d(seen[batch], 0.15))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, masks[batch]).backward()
        optimiser.step()
    found, true = head.requires_grad_(False)(seen[:HELD_BACK]) > 0, masks[:HELD_BACK] > 0.5
    print(f"IoU on {HELD_BACK} other frames: {(found & true).sum() / (found | true).sum():.2f}")
    return head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("set", type=Path, help="what training_set.py wrote")
    arguments = parser.parse_args()
    dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    head, frames = train_head(dino, arguments.data), read_training_set(arguments.set, 25)
    for frame in tqdm(frames.train, "Outlining", disable=None):
        if not (frames.mask_of(frame).exists() or frame.video.startswith("rendered")):
            logits = head(features(dino, read_image(frame.image))[None])[0, 0].numpy()
            mask = cv2.resize(logits, (ACROSS * PATCH, DOWN * PATCH)) > 0
            write_image(frames.mask_of(frame), mask * np.uint8(UNLISTED_MASK))


if __name__ == "__main__":
    main()
