"""Drawn stand-ins for laparoscopy, for the tests that must pass without real data."""

import cv2
import numpy as np

from surgatt_ros.data.boxes import Box
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.video import VideoWriter
from surgatt_ros.data.labels.attention import write_box


def render(tip=(0.7, 0.4), size=(320, 180), circle=(0.5, 0.5, 0.42), seed=0, shift=(0, 0)):
    """Red tissue in a circle, with a white-tipped instrument. `seed` changes only the noise.

    The tissue is moved by `shift`, in widths.
    """
    width, height = size
    texture = cv2.resize(np.random.default_rng(1).uniform(0.5, 1.2, (18, 32)), size)
    texture = np.roll(texture, [round(part * width) for part in shift], (1, 0))
    image = texture[..., None] * (70, 80, 190) + np.random.default_rng(seed).normal(
        0, 2, (height, width, 3)
    )
    if tip:
        point = np.array([tip[0] * width, tip[1] * height])
        cv2.line(
            image,
            (point + np.array([width / 20, 0])).astype(int),
            (width, height // 4),
            (60, 60, 60),
            width // 16,
        )
        cone = point + np.array([[-1, 0.3], [1, -0.9], [1, 0.6]]) * width / 18
        cv2.fillPoly(image, [cone.astype(np.int32)], (235, 240, 240))
    rows, columns = np.ogrid[:height, :width]
    x, y, radius = circle
    image[np.hypot(columns + 0.5 - x * width, rows + 0.5 - y * height) > radius * width] = 0
    return image.clip(0, 255).astype(np.uint8)


def write_video(path, frames):
    with VideoWriter(path, 25) as video:
        for number in range(frames):
            video.write(render((0.7 - 0.003 * number, 0.4), seed=number))
    return path


def write_data_set(root):
    rng = np.random.default_rng(0)
    for split, video, count in (
        ("train", "a", 16),
        ("train", "b", 16),
        ("val", "c", 6),
        ("test", "d", 8),
    ):
        for number in range(count):
            tip = None if number % 8 == 5 else tuple(rng.uniform(0.3, 0.7, 2))
            name = f"{split}/{video}/{video}_frame_{25 * number:06d}"
            write_image(root / f"images/{name}.jpg", render(tip, seed=rng.integers(1000)))
            write_box(root / f"labels/{name}.txt", tip and Box(*tip, 0.14, 0.22))
    return root
