"""How often a target is valid in views that must not steer, with each of some attention models.

The research data has no frame from outside the body, so parts of everyday photographs stand in.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from attention import LABELS, alone, film, percent, research
from operative_view import PHOTOGRAPHS, photograph

from surgatt_ros.attention.perception import Perception
from surgatt_ros.attention.tracker import TrackerSettings
from surgatt_ros.data.frames.images import IMAGE_SUFFIXES, files_in, read_image
from surgatt_ros.training.attention.augment import distance_from

SIZE = (640, 360)


def through_a_scope(photographs):
    """Twenty parts of each. Every other one is blurred, and in a scope's circle."""
    rng = np.random.default_rng(0)
    for image in photographs:
        for number, share in enumerate(rng.uniform(0.3, 1, 20)):
            size = (share * np.array(image.shape[:2])).astype(int)
            top, left = rng.integers(image.shape[:2] - size + 1)
            part = cv2.resize(image[top : top + size[0], left : left + size[1]], SIZE)
            blurred = cv2.GaussianBlur(part, (0, 0), rng.uniform(1, 5))
            yield blurred * (distance_from(SIZE, 0.5, 0.5) < 0.42) if number % 2 else part


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["bundled"])
    parser.add_argument("--photographs", type=Path, help="a folder (default: our libraries' own)")
    arguments = parser.parse_args()
    photographs = map(photograph, PHOTOGRAPHS)
    if arguments.photographs:
        photographs = map(read_image, files_in(arguments.photographs, IMAGE_SUFFIXES))
    trocars = (LABELS / "trocars.txt").read_text().split()
    groups = {
        "outside the body": list(through_a_scope(photographs)),
        "inside the trocars of unseen surgeries": [read_image(arguments.data / n) for n in trocars],
    }
    for model in arguments.models:
        perception = Perception(TrackerSettings(model=model))
        seen = {name: [alone(perception, one) for one in own] for name, own in groups.items()}
        seen["inside the trained clip's"] = film(perception, arguments.data / research.TROCAR_CLIP)
        for name, own in seen.items():
            reasons = dict(Counter(one.reason for one in own if one.reason))
            print(f"{model}, {name}: valid in {percent([one.valid for one in own])};", reasons)


if __name__ == "__main__":
    main()
