"""Counts the pictures that a report would show, of real surgery and of faces and other scenes."""

import importlib.util
import sys
from pathlib import Path

import cv2
import numpy as np

from surgatt_ros.evaluation.thumbnails import is_operative_view

STILLS = (
    "attention/images/train/*/*.jpg",
    "endoscapes/images/*",
    "colorectal/OP[124]/*",
    "mixed/s0[125678]/*.jpg",
)
VIDEOS = ("clips/*.mp4", "smoke/*.mp4")
# Photographs that our libraries ship, and each face's x, y and radius in pixels.
PHOTOGRAPHS = {
    "matplotlib/mpl-data/sample_data/grace_hopper.jpg": [(265, 220, 90)],
    "ultralytics/assets/zidane.jpg": [(980, 170, 110), (600, 320, 110)],
    "ultralytics/assets/bus.jpg": [(140, 440, 35), (280, 440, 30)],
    "sklearn/datasets/images/china.jpg": [],
    "sklearn/datasets/images/flower.jpg": [],
}
CASTS = {"no": (1, 1, 1), "a warm": (0.8, 0.95, 1.1), "a magenta": (1, 0.85, 1.1)}


def stills(paths):
    paths = sorted(p for p in paths if not p.stem.endswith(("mask", "_class", "_instrument")))
    return (cv2.imread(str(path)) for path in paths[:: max(1, len(paths) // 60)])


def frames(paths):
    for video in (cv2.VideoCapture(str(path)) for path in paths):
        for number in np.linspace(0, video.get(cv2.CAP_PROP_FRAME_COUNT) - 2, 5):
            video.set(cv2.CAP_PROP_POS_FRAMES, int(number))
            yield video.read()[1]


def photograph(name):
    package, _, path = name.partition("/")
    return cv2.imread(str(Path(importlib.util.find_spec(package).origin).parent / path))


def crops():
    rng = np.random.default_rng(0)
    for image in map(photograph, PHOTOGRAPHS):
        for share in rng.uniform(0.3, 1, 40):
            size = (share * np.array(image.shape[:2])).astype(int)
            top, left = rng.integers(image.shape[:2] - size + 1)
            yield image[top : top + size[0], left : left + size[1]]


def close_ups(cast):
    for name, faces in PHOTOGRAPHS.items():
        image = photograph(name)
        for x, y, radius in faces:
            for reach in (round(radius * zoom) for zoom in (0.7, 1, 1.5, 2.2)):
                part = image[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
                for exposure in (0.6, 1, 1.3):
                    yield (part * np.array(cast) * exposure).clip(0, 255).astype(np.uint8)


def main(data):
    groups = {pattern: stills(data.glob(pattern)) for pattern in STILLS}
    groups |= {pattern: frames(data.glob(pattern)) for pattern in VIDEOS}
    groups["everyday photographs"] = crops()
    groups |= {f"faces, with {name} cast": close_ups(cast) for name, cast in CASTS.items()}
    for name, images in groups.items():
        shown = list(map(is_operative_view, images))
        print(f"{name}: {sum(shown)} of {len(shown)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
